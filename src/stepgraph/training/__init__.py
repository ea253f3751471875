"""What the two tasks share in training."""

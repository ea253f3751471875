"""Which steps must be finished before which."""

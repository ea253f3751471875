"""Our own method: follow each ingredient and vessel from step to step, and give every step its consumer."""

"""The tasks. Each owns its labels, methods, measures and section of the report."""

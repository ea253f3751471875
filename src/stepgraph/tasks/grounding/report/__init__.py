"""The grounding section of the report."""

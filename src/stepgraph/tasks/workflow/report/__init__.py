"""The workflow section of the report."""

"""What a refresh decides: whether a run may replace the last good one, and what changed."""

"""The gate, which decides whether a refresh may replace the last good run."""

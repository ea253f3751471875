"""Task-independent scoring: counts, F1, intervals, paired comparisons and tables of results."""

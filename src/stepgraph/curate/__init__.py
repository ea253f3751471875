"""Filter, split, align and deduplicate procedures."""

"""Labels that stand apart from the text that they describe."""

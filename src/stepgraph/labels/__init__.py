"""Labels that stand apart from the text that they describe, and what several labellers' add up to."""

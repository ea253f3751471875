"""Summaries of a data set and its results."""

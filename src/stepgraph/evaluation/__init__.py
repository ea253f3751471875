"""Counts, F1 and intervals, shared by both tasks."""

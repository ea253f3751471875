"""Runs as git and DVC's lock record them."""

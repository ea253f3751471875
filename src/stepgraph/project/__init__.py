"""A project: its data sets, its stored runs, and the commands that look after it."""

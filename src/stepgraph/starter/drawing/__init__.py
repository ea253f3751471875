"""Draws the starter data set's pictures from their one-line descriptions, and measures their boxes."""

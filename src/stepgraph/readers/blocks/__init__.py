"""Markdown, plain text and HTML, as one small tree of blocks."""

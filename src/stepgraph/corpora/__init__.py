"""Readers for the public labelled corpora."""

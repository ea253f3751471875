"""Turning inputs into a data set: corpora, filtering, splitting, keyframes, alignment and deduplication."""

"""Labelled corpora. A file here adds a public one, with a `Corpus` as its `CORPUS`."""

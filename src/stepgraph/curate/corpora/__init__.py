"""Readers of labelled corpora. To add a public one, add a module with a `Corpus` named `CORPUS`."""

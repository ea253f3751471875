"""Versioned data sets, step dependency graphs and grounded entities from illustrated how-tos."""

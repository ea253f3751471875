"""The papers' tables, figures and claims, as sections of a data set's report."""

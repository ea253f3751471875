"""The synthetic starter data set: its text form, pictures and pages."""

"""The procedure record, and the errors, settings and files that everything else builds on."""

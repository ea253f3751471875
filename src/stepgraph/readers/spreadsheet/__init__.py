"""A spreadsheet with a row for each step, saved as CSV or TSV."""

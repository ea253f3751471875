"""Reading of a user's inputs as procedures: text files, tables, saved pages, URLs and videos."""

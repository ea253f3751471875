"""A data set's report, in Markdown and HTML. Each task supplies its own section."""

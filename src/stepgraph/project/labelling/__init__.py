"""A data set's labelling loop: choosing documents, importing their labels, and listing disputes."""

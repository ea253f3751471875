"""The labelling loop of a data set: choosing documents, and importing their labels."""

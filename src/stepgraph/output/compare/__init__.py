"""The comparison of two runs of a data set, from the reports that git holds."""

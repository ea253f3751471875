"""The files and servers of the labelling tools: BRAT, LabelImg and Label Studio."""

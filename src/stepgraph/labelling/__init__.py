"""The labelling loop: what to label next, and the tools that people label with."""

"""Stand-off labels: their format and store, votes and agreement among labellers, and labelling tools."""

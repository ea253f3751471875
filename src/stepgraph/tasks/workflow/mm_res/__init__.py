"""The inputs, networks and training that MM-ReS's ten methods share (Pan et al., 2020)."""

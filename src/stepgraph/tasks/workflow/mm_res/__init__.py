"""What MM-ReS's ten methods share (Pan et al., 2020)."""

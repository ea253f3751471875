"""The inputs, networks and training that SeqGMPER and its baselines share (Ren et al., 2024)."""

"""What SeqGMPER and its baselines share (Ren et al., 2024)."""

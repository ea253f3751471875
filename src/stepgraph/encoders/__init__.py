"""Frozen pretrained networks, and the features that they compute."""

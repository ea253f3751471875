"""Describe images with pretrained models."""

"""The frames that stand for a video."""

"""Sample videos and keep the frames that differ."""

"""Keyframe extraction: sampling a video, measuring its frames' quality, and the keyframe table."""

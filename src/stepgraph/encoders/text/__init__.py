"""The pretrained text encoders."""

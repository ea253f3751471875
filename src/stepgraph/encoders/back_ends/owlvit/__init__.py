"""OWL-ViT, the default back end."""

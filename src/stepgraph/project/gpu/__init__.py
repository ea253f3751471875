"""Which builds of torch and faiss suit a machine's GPUs, and whether the installed ones work."""

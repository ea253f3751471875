"""VinVL (Zhang et al. 2021): the X152-C4 detector, for inference."""

"""GLIP-T (Li et al. 2022): Swin-T, BERT and their fusion, for inference."""

"""A data set as a folder that Hugging Face `datasets` loads."""

"""A language model as a labeller, through an OpenAI-compatible endpoint or batch files."""

"""Where the networks run, and how they are kept busy."""

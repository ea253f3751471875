"""Our own method: a tagger on frozen encoders, and a ranker over what the detector says of each region."""

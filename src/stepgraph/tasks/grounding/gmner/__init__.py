"""What SeqGMPER's baselines share. They come from grounded multimodal NER, and see one step at a time."""

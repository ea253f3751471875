"""One entry point per DVC stage: read the params, call the library, write the outs."""

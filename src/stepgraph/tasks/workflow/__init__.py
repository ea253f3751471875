"""The workflow task: which steps must be finished before which."""

"""The grounding methods. A file or folder here adds one."""

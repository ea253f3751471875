"""The workflow methods. A file or folder here adds one."""

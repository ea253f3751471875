"""The back ends, which propose and describe an image's regions. A file or folder here adds one."""

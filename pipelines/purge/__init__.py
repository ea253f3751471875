"""The last step of a take-down: deleting excluded pages from earlier runs, in DVC's cache and remote."""

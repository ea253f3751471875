"""The scheduled refresh: a new crawl through the whole pipeline, promoted only if it passes the gate."""

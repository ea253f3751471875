"""The files that stepgraph reads and writes."""

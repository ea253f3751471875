"""Running jobs on a Ray cluster, whose hosts share only a file system and a network with the driver."""

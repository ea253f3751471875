"""Turn saved pages into procedures."""

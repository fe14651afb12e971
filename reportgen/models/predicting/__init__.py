"""Models that are known only by their predictions."""

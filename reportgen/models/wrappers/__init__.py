"""Models that stand around trees: calibrators, thresholds and transformed targets."""

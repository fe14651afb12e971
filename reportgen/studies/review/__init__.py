"""The review of one model on held-out rows."""

"""Rows in the types that the user's own code holds them in."""

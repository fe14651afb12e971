"""One reader per model library."""

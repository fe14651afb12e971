"""The output folder: publishing it, opening it and verifying it."""

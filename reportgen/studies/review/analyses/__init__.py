"""One module for each part of a review. `run.py` calls each once, with what it uses."""

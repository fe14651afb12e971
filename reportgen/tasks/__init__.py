"""Running trials and refits: workers, progress and the cache."""

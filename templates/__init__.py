"""Page templates, styles and the wording in each language."""

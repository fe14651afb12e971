"""Charts, drawn from the record in one style."""

"""Studies: each turns a config into the results of a record."""

"""The measures that experiments and reviews share."""

"""A grid of trials on generated data whose truth is known."""

"""The settings that users write, and reading them."""

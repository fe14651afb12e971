"""The configs that `reportgen init --example` writes."""

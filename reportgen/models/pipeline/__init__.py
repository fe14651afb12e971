"""A Pipeline that ends in trees."""

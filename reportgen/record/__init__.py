"""The record's types, its id, its migrations and the privacy rule."""

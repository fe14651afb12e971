"""The record: its types, and saving, loading and comparing it."""

"""Columns in Arrow's layout, the key encoder, and one file for each operation on them."""

"""Columns as CSV text, with the bytes that Python and pandas would write."""

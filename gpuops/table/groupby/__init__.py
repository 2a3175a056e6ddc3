"""Numbering groups and reducing each to a row."""

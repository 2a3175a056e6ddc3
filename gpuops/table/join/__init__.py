"""Pairing the rows of two tables."""

"""Columns as keys: encoded into words, matched, and told apart."""

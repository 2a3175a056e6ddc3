"""Functions of strings that take a regular expression."""

"""Functions that cut, change and test strings."""

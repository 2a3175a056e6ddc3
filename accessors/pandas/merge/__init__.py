"""The keys, sides and row labels of a merge."""

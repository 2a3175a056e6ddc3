"""A user's function of one group, as one plan over all groups."""

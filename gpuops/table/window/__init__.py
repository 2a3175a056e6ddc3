"""Values that depend on the other rows of a group: ranks, running totals, shifts and windows."""

"""A pandas object as a plan with labels and dtypes, and the way back from a result."""

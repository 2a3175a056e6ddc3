"""Running a plan: operators over batches of rows, the memory budget, and where it all runs."""

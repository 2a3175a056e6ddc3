"""What to compute: typed nodes and expressions, and their optimiser. Nothing here runs a kernel."""

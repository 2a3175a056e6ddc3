"""Running compiled kernels on CPU threads."""

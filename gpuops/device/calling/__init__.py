"""What every public primitive does around its kernels: checks, placement and repeats."""

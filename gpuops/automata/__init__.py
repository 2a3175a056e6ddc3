"""Regular expressions as tables, built on the host. One set of kernels walks any of them."""

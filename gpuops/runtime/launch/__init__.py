"""Launching kernels on either backend, and the GPU's driver."""

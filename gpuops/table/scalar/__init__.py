"""The kernels of functions that compute each row from that row alone."""

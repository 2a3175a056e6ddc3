"""Scalar functions, which compute each row from that row alone: their kernels and their records."""

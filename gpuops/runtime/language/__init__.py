"""The language of kernels: its intrinsics, its arrays, and what identifies compiled code."""

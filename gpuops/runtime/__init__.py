"""Intrinsics, compiling, the kernel cache, launching, memory, transfer, options, placement."""

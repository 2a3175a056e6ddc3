"""Python to machine code and PTX, through Numba's front end and llvmlite.

Everything that leans on Numba's private API is here. It is imported only on a cache miss.
"""

from . import arithmetic, concurrency, containers, intrinsics  # noqa: F401  They register.

"""Python to machine code and PTX, through Numba's front end and llvmlite.

Everything that leans on Numba's private API is here. It is imported only on a cache miss.
"""

# Importing these registers their intrinsics.
from . import arithmetic, calls, concurrency, containers, intrinsics, vectors  # noqa: F401

"""The methods that combine, reshape or sum up whole frames. Importing a file registers them."""

from . import concatenating, dummies, joining, melting, pivoting, resampling, summaries, unstacking

__all__ = [
    "concatenating",
    "dummies",
    "joining",
    "melting",
    "pivoting",
    "resampling",
    "summaries",
    "unstacking",
]

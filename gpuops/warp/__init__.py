"""Collectives over the 32 lanes of a warp. Every lane must make the same call."""

from .match import lanes_below, lanes_up_to, match, match_byte
from .reduce import reduce
from .scan import inclusive_scan
from .sort import sort

__all__ = ["inclusive_scan", "lanes_below", "lanes_up_to", "match", "match_byte", "reduce", "sort"]

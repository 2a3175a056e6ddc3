"""Collectives over the threads of a block. Every thread must make the same call.

A block works on a *tile*, of which each thread holds a few items in a `local_array`. Unless a
collective says otherwise the tile is *warp-striped*: each warp has a run of it, and item j of
lane l is at `32 * j + l` in that run, so that loads and stores are coalesced.

Collectives reserve their own shared memory, and may be called again without a barrier.
"""

from .discontinuity import flag_heads
from .exchange import to_blocked, to_warp_striped
from .histogram import clear, flush, histogram
from .load_store import load, position, prefetch_ahead, store, tile_size
from .radix_rank import radix_rank
from .radix_sort import radix_sort
from .reduce import reduce
from .scan import exclusive_scan, exclusive_sum, inclusive_scan

__all__ = [
    "clear",
    "exclusive_scan",
    "exclusive_sum",
    "flag_heads",
    "flush",
    "histogram",
    "inclusive_scan",
    "load",
    "position",
    "prefetch_ahead",
    "radix_rank",
    "radix_sort",
    "reduce",
    "store",
    "tile_size",
    "to_blocked",
    "to_warp_striped",
]

"""Move a warp-striped tile between memory and registers."""

import numpy as np

from ..runtime.language import simt
from ..runtime.language.core import Items, Scalar, device, prefetch, unrolled

_ITEMS_AHEAD = 1 << 18
_ITEMS_A_FETCH = 8


@device
def tile_size(per_thread: Scalar) -> Scalar:
    """Return the items in a tile, as uint32."""
    return simt.block_threads() * np.uint32(per_thread)


@device
def position(per_thread: Scalar, j: Scalar) -> Scalar:
    """Return the place in the tile of this thread's item `j`, as uint32."""
    return (simt.warp_index() * np.uint32(per_thread) + np.uint32(j)) * 32 + simt.lane_index()


@device
def load(items: Items, source: Items, start: Scalar, valid: Scalar) -> None:
    """Read `valid` items (at least one) from `source[start]` on. The last fills the rest."""
    first = position(len(items), 0)
    if valid >= tile_size(len(items)):
        for j in unrolled(len(items)):
            # In 64 bits, so that each address is the first plus a constant.
            items[j] = source[np.int64(start) + first + 32 * j]
    else:
        for j in unrolled(len(items)):
            items[j] = source[np.int64(start) + min(first + 32 * j, np.uint32(valid - 1))]


@device
def store(items: Items, target: Items, start: Scalar, valid: Scalar) -> None:
    """Write the first `valid` items to `target[start]` and on."""
    first = position(len(items), 0)
    for j in unrolled(len(items)):
        if first + 32 * j < valid:
            target[np.int64(start) + first + 32 * j] = items[j]


@device
def prefetch_ahead(source: Items, start: Scalar, size: Scalar, per_thread: Scalar) -> None:
    """Fetch into the L2 cache a tile that a block will load a few microseconds from now.

    That keeps memory busy while blocks compute or wait for each other.
    """
    tile = tile_size(per_thread)
    if start + _ITEMS_AHEAD + tile <= size:
        for j in unrolled((per_thread + _ITEMS_A_FETCH - 1) // _ITEMS_A_FETCH):
            place = (j * simt.block_threads() + simt.thread_index()) * _ITEMS_A_FETCH
            if place < tile:
                prefetch(source, start + _ITEMS_AHEAD + place)

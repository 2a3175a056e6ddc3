"""What the single-pass kernels share: claiming a tile, and cutting results to their length."""

import numpy as np

from ..block import position, tile_size
from ..block.look_back import LookBack, claim_tile, status_size
from ..runtime.language import simt
from ..runtime.language.core import Items, Scalar, device, struct, unrolled
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import Array, to_host
from .tuning import Tile

_AT_ONCE = 8
_STATUS = np.dtype(np.uint64)
_WORST_WASTE = 16  # A result that fills less of its buffer than one in this many is copied out.


@struct
class Claim:
    """The tile that a block works on: `valid` items from `start` on."""

    look_back: LookBack
    start: Scalar
    valid: Scalar
    is_last: bool


def new_status(gpu: Gpu, shape: Tile, size: int, total: np.dtype) -> Array:
    """Return the zeroed array through which the tiles of one launch pass their totals."""
    return gpu.scratch(status_size(shape.count(size), total), _STATUS)


@device
def claim(status: Items, size: Scalar, per_thread: int) -> Claim:
    """Take the next tile."""
    tile = claim_tile(status)
    start = np.int64(tile) * tile_size(per_thread)
    valid = np.uint32(min(size - start, tile_size(per_thread)))
    return Claim(LookBack(status, tile), start, valid, start + valid == size)


@device
def load_flags(flags: Items, tile: Claim, per_thread: int) -> Scalar:
    """Return a uint32 whose bit j is this thread's flag j. Those past the end are zero."""
    first, bits = position(per_thread, 0), np.uint32(0)
    if tile.valid < tile_size(per_thread):
        for j in range(per_thread):
            place = first + 32 * np.uint32(j)
            if place < tile.valid and flags[tile.start + place]:
                bits |= 1 << np.uint32(j)
        return bits
    # In parts, since a flag may take several registers while its loads are in flight.
    for part in unrolled((per_thread + _AT_ONCE - 1) // _AT_ONCE):
        row = tile.start + simt.opaque(first) + 32 * _AT_ONCE * part
        for j in unrolled(_AT_ONCE):
            if _AT_ONCE * part + j < per_thread:
                bits |= np.uint32(bool(flags[row + 32 * j])) << _AT_ONCE * part + j
    return bits


def trimmed(results: tuple[Array, ...], length: Array) -> tuple[Array, ...]:
    """Wait for a kernel to write its results' length, and cut them to it."""
    count = int(to_host(length)[0])
    is_wasteful = count * _WORST_WASTE < len(results[0])
    return tuple(array[:count].copy() if is_wasteful else array[:count] for array in results)

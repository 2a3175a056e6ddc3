"""What the single-pass kernels share: claiming a tile, and cutting results to their length."""

import numpy as np

from ..block import load, position, tile_size
from ..block.look_back import LookBack, claim_tile, status_size
from ..runtime.gpu import Gpu
from ..runtime.language import Items, Scalar, device, local_array, struct, unrolled
from ..runtime.memory import Array, to_host
from .tuning import Tile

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
    return gpu.zeros(status_size(shape.count(size), total), np.uint64)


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
    loaded, bits = local_array(per_thread, np.bool_), np.uint32(0)
    load(loaded, flags, tile.start, tile.valid)
    for j in unrolled(per_thread):
        bits |= np.uint32(loaded[j] & (position(per_thread, j) < tile.valid)) << j
    return bits


def trimmed(results: tuple[Array, ...], length: Array) -> tuple[Array, ...]:
    """Wait for a kernel to write its results' length, and cut them to it."""
    count = int(to_host(length)[0])
    is_wasteful = count * _WORST_WASTE < len(results[0])
    return tuple(array[:count].copy() if is_wasteful else array[:count] for array in results)

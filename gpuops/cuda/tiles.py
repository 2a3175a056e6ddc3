"""What the single-pass kernels share: claiming tiles, finishing last, and results' lengths."""

from collections.abc import Callable, Sequence

import numpy as np

from ..block import position, tile_size
from ..block.look_back import LookBack, claim_tile, status_size
from ..runtime.language import atomic, simt
from ..runtime.language.core import Items, Scalar, device, struct, unrolled
from ..runtime.memory.gpu import Gpu, cut
from ..runtime.memory.spaces import Array, DeviceArray, Targets, empty_or_given

_AT_ONCE = 8
STATUS, COUNT = np.dtype(np.uint64), np.dtype(np.int64)


@struct
class Claim:
    """The tile that a block works on: `valid` items from `start` on."""

    look_back: LookBack
    start: Scalar
    valid: Scalar
    is_last: bool


def new_status(gpu: Gpu, tiles: int, total: np.dtype) -> Array:
    """Return the zeroed array through which the tiles of one launch pass their totals."""
    return gpu.scratch(status_size(tiles, total), STATUS)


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


@device
def is_last_to_finish(counter: Items) -> bool:
    """Tell the one block that now sees all that the others wrote. The counter starts at 0."""
    simt.barrier()
    if simt.block_count() == 1:
        return True
    finished = simt.shared_array(1, np.uint32)
    if simt.thread_index() == 0:
        atomic.fence()
        finished[0] = atomic.add(counter, 0, 1) + 1
        atomic.fence()
    simt.barrier()
    return finished[0] == simt.block_count()


def room_for(
    gpu: Gpu, size: int, dtypes: Sequence[np.dtype], out: Targets
) -> tuple[DeviceArray, ...]:
    """Return an array of each dtype, which is new unless `out` has one that suits."""
    if not out:
        return tuple([gpu.empty(size, dtype) for dtype in dtypes])
    return tuple([empty_or_given(gpu, size, *pair) for pair in zip(dtypes, out, strict=True)])


def trimmed(
    gpu: Gpu, results: tuple[DeviceArray, ...], out: Targets, fill: Callable[[Array], None]
) -> tuple[Array, ...]:
    """Call `fill(length)` to queue a kernel, and cut its results to the length that it writes."""
    count = gpu.receive_length(len(results[0]), fill)
    if not out:
        return tuple([cut(array, count) for array in results])
    pairs = zip(results, out, strict=True)
    return tuple([cut(array, count) if given is None else array[:count] for array, given in pairs])

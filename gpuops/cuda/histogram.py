"""Count into bins in shared memory, and add each block's counts to the result at its end.

More bins than fit are cut into a few windows, for each of which other blocks read the input.
With still more, shared memory only holds the bins that come first, which the hot ones do.
"""

import numpy as np

from .. import block
from ..block import clear, flush
from ..runtime.language import atomic, simt
from ..runtime.language.core import (
    Function,
    Items,
    Scalar,
    advance,
    choose,
    device,
    item_type,
    local_array,
    static,
    struct,
    unrolled,
)
from ..runtime.launch.kernels import gpu_of, launch
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import Array
from ..thread.iterators import Transform
from . import tuning

_FEW_BINS = static(4096)
_MOST_WINDOWS = 4
_MOST_TILES_A_BLOCK = 1 << 17  # Keeps a block's uint32 counts from overflowing.


def histogram(ids: Items, size: int, bins: int) -> Array:
    """Return how often each id below `bins` occurs. Negative ones are skipped."""
    gpu = gpu_of(ids)
    counts = gpu.zeros(bins, np.int64)
    # A branch in the function would keep the next item's load waiting, so load them all first.
    source, bin_of = (ids.source, ids.function) if isinstance(ids, Transform) else (ids, _as_is)
    widest = static((gpu.shared_bytes - 1024) // 4)
    if bins <= _FEW_BINS or bins > _MOST_WINDOWS * widest:
        shape, window, windows = tuning.HISTOGRAM, _FEW_BINS, 1
    else:
        shape, window, windows = tuning.WIDE_HISTOGRAM, widest, -(-bins // widest)
    kernel = _count_window if bins <= window * windows else _count_sparse
    blocks = windows * _blocks(gpu, shape, size, windows)
    arguments = source, bin_of, size, counts, bins, window, shape.per_thread
    launch(gpu, kernel, blocks, shape.block, *arguments)
    return counts


def _blocks(gpu: Gpu, shape: tuning.Tile, size: int, windows: int) -> int:
    tiles, at_once = shape.count(size), gpu.multiprocessors * shape.block.resident // windows
    return min(tiles, max(at_once, 1 + tiles // _MOST_TILES_A_BLOCK))


@device
def _as_is(item: Scalar) -> Scalar:
    return item


@struct
class _InWindow:
    bin_of: Function
    first: Scalar

    def __call__(self, item: Scalar) -> Scalar:
        return np.int32(self.bin_of(item)) - self.first


@device
def _count_window(
    source: Items, bin_of: Function, size: int, out: Items, bins: int, window: int, per_thread: int
) -> None:
    windows = np.uint32((bins + window - 1) // window)
    first = np.int32(simt.block_index() % windows * window)
    width = np.uint32(min(int(bins - first), window))
    counts, items = simt.shared_array(window, np.uint32), local_array(per_thread, item_type(source))
    clear(counts, width)
    tile = np.int64(block.tile_size(per_thread))
    start = simt.block_index() // windows * tile
    while start < size:
        valid = np.uint32(min(size - start, tile))
        block.load(items, source, start, valid)
        block.histogram(counts, width, items, _InWindow(bin_of, first), valid)
        start += simt.block_count() // windows * tile
    flush(counts, width, advance(out, first))


@device
def _count_sparse(
    source: Items, bin_of: Function, size: int, out: Items, bins: int, slots: int, per_thread: int
) -> None:
    counts, owners = simt.shared_array(slots, np.uint32), simt.shared_array(slots, np.uint32)
    items = local_array(per_thread, item_type(source))
    clear(counts, slots)
    clear(owners, slots)
    tile = np.int64(block.tile_size(per_thread))
    start = simt.block_index() * tile
    while start < size:
        valid = np.uint32(min(size - start, tile))
        block.load(items, source, start, valid)
        for j in unrolled(per_thread):
            chosen = np.int64(bin_of(items[j]))
            if block.position(per_thread, j) < valid and chosen >= 0:
                slot, tag = np.uint32(chosen % slots), np.uint32(chosen // slots + 1)
                owner = atomic.load(owners, slot) or atomic.compare_and_swap(owners, slot, 0, tag)
                if choose(owner == 0, tag, owner) == tag:
                    atomic.add(counts, slot, 1)
                else:
                    atomic.add(out, chosen, 1)
        start += simt.block_count() * tile
    simt.barrier()
    for part in unrolled(slots // simt.block_threads()):
        i = part * simt.block_threads() + simt.thread_index()
        if owners[i]:
            atomic.add(out, np.int64(owners[i] - 1) * slots + i, counts[i])

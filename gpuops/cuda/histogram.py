"""Count into bins in shared memory, and add each block's counts to the result at its end.

More bins than fit are cut into a few windows, for each of which other blocks read the input.
With still more, shared memory only holds the bins that come first, which the hot ones do.
"""

from typing import Any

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
from ..runtime.launch.kernels import for_each, gpu_of, launch
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import Array
from ..thread.bins import EvenEdges
from ..thread.iterators import Transform, copy_item
from . import tuning
from .tiles import COUNT, is_last_to_finish

_FEW_BINS = 4096
_MOST_WINDOWS = 4
_MOST_TILES_A_BLOCK = 1 << 17  # Keeps a block's uint32 counts from overflowing.


def histogram(ids: Items, size: int, bins: int, edges: Items = None) -> Array:
    """Return how often each id below `bins` occurs. Negative ones are skipped.

    If the ids are a transform by `EvenBins`, it can fill `edges` too, which saves a launch.
    """
    # A branch in the function would keep the next item's load waiting, so load them all first.
    source: Items
    bin_of: Any
    source, bin_of = (ids.source, ids.function) if isinstance(ids, Transform) else (ids, _as_is)
    gpu = gpu_of(source, bin_of)
    if bins <= _FEW_BINS:
        shape, counts = tuning.HISTOGRAM, gpu.empty(bins, COUNT)
        totals, blocks = gpu.scratch(bins + 1, COUNT), _blocks(gpu, shape, size, 1)
        arguments = source, bin_of, size, totals, bins, shape.per_thread, counts, edges
        launch(gpu, _count_few, blocks, shape.block, *arguments)
        return counts
    counts, widest = gpu.zeros(bins, COUNT), static((gpu.shared_bytes - 1024) // 4)
    kernel: Function
    if bins > _MOST_WINDOWS * widest:
        kernel, shape, window, windows = (
            _count_sparse,
            tuning.SPARSE_HISTOGRAM,
            static(_FEW_BINS),
            1,
        )
    else:
        kernel, shape, window = _count_window, tuning.WIDE_HISTOGRAM, widest
        windows = -(-bins // widest)
    blocks = windows * _blocks(gpu, shape, size, windows)
    launch(
        gpu,
        kernel,
        blocks,
        shape.block,
        source,
        bin_of,
        size,
        counts,
        bins,
        window,
        shape.per_thread,
    )
    if edges is not None:
        for_each(copy_item, bins + 1, EvenEdges(bin_of), edges)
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
def _count_few(
    source: Items,
    bin_of: Any,
    size: int,
    totals: Items,
    bins: int,
    per_thread: int,
    out: Items,
    edges: Items,
) -> None:
    """The zeroed `totals` end with a count of finished blocks. So `out` need not be cleared."""
    counts, items = (
        simt.shared_array(_FEW_BINS, np.uint32),
        local_array(per_thread, item_type(source)),
    )
    _count_tiles(source, bin_of, size, totals, np.uint32(bins), counts, items, np.uint32(1))
    if is_last_to_finish(advance(totals, bins)):
        _copy_in_block(totals, out, bins)
    if edges is not None and simt.block_index() == 0:
        _copy_in_block(EvenEdges(bin_of), edges, bins + 1)


@device
def _copy_in_block(source: Items, target: Items, size: int) -> None:
    i = np.int64(simt.thread_index())
    while i < size:
        target[i] = source[i]
        i += simt.block_threads()


@device
def _count_window(
    source: Items, bin_of: Function, size: int, out: Items, bins: int, window: int, per_thread: int
) -> None:
    windows = np.uint32((bins + window - 1) // window)
    first = np.int32(simt.block_index() % windows * window)
    width = np.uint32(min(int(bins - first), window))
    counts, items = simt.shared_array(window, np.uint32), local_array(per_thread, item_type(source))
    in_window = _InWindow(bin_of, first)
    _count_tiles(source, in_window, size, advance(out, first), width, counts, items, windows)


@device
def _count_tiles(
    source: Items,
    bin_of: Function,
    size: int,
    out: Items,
    bins: Scalar,
    counts: Items,
    items: Items,
    windows: Scalar,
) -> None:
    """Add this block's share of the tiles to `out`. So many neighbouring blocks read the same."""
    clear(counts, bins)
    tile = np.int64(block.tile_size(len(items)))
    start = simt.block_index() // windows * tile
    while start < size:
        valid = np.uint32(min(size - start, tile))
        block.load(items, source, start, valid)
        block.histogram(counts, bins, items, bin_of, valid)
        start += simt.block_count() // windows * tile
    flush(counts, bins, out)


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

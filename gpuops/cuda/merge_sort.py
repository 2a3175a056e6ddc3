"""Merge sort: sort each tile in shared memory, then merge pairs of runs until one is left."""

import numpy as np

from .. import block
from ..runtime.language import simt
from ..runtime.language.core import (
    Items,
    Scalar,
    choose,
    device,
    item_type,
    local_array,
    struct,
    unrolled,
)
from ..runtime.launch.kernels import gpu_of, item_dtype, launch
from ..runtime.memory.spaces import Array, empty_or_given
from ..thread.merging import Run, runs_around
from ..thread.operators import Less
from . import tuning
from .merge import merge_share, merge_tiles, stage, staging_for, store_shared


def merge_sort(items: Items, size: int, less: Less, out: Array | None = None) -> Array:
    """Return the items sorted stably by `less`, in `out` if that suits."""
    gpu, dtype = gpu_of(items, less), item_dtype(items)
    first = tuning.merge_sort(dtype.itemsize, gpu.shared_bytes)
    merges = (first.count(size) - 1).bit_length()
    runs, length = empty_or_given(gpu, size, dtype, None if merges % 2 else out), first.size
    launch(
        gpu, _sort_tile, first.count(size), first.block, items, runs, size, less, first.per_thread
    )
    if not merges:
        return runs
    shape = tuning.merge(dtype.itemsize, gpu.shared_bytes)
    spare = empty_or_given(gpu, size, dtype, out if merges % 2 else None)
    for _ in range(merges):
        merge_tiles(gpu, shape, _Neighbours(runs, size, length), spare, size, less)
        runs, spare, length = spare, runs, 2 * length
    return runs


@struct
class _Neighbours:
    items: Items
    size: int
    length: int

    def __call__(self, position: Scalar) -> tuple[Run, Run]:
        return runs_around(self.items, self.size, self.length, position)


@device
def _sort_tile(source: Items, out: Items, size: int, less: Less, per_thread: int) -> None:
    start = np.int64(simt.block_index()) * block.tile_size(per_thread)
    valid = np.int32(min(size - start, block.tile_size(per_thread)))
    items = local_array(per_thread, item_type(source))
    block.load(items, source, start, valid)
    staged = staging_for(items)
    block.store(items, staged, 0, block.tile_size(per_thread))
    simt.sync_warp()
    first, length = np.int32(simt.thread_index() * per_thread), np.int32(per_thread)
    for j in unrolled(per_thread):
        items[j] = staged[first + np.int32(j)]
    _sort_own(items, valid - first, less)
    stage(items, staged)
    threads = np.uint32(2)  # That share a merge.
    while length < valid:
        begin = np.int32((simt.thread_index() & ~(threads - 1)) * per_thread)
        middle, end = min(begin + length, valid), min(begin + 2 * length, valid)
        merge_share(Run(staged, begin, middle), Run(staged, middle, end), items, less)
        stage(items, staged)
        length, threads = 2 * length, 2 * threads
    store_shared(staged, out, start, valid, per_thread)


@device
def _sort_own(items: Items, valid: Scalar, less: Less) -> None:
    """Sort a thread's first `valid` items. Swapping only neighbours keeps the sort stable."""
    for step in unrolled(len(items)):
        for pair in unrolled(len(items) // 2):
            j = 2 * pair + (step & 1)
            if j + 1 < len(items):
                a, b = items[j], items[j + 1]
                swaps = (np.int32(j + 1) < valid) & bool(less(b, a))
                items[j], items[j + 1] = choose(swaps, (b, a), (a, b))

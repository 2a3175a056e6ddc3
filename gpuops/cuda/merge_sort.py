"""Merge sort: sort each tile in shared memory, then merge pairs of runs until one is left."""

import numpy as np

from .. import block
from ..runtime.language import simt
from ..runtime.language.core import Items, Scalar, device, item_type, local_array, struct
from ..runtime.launch.kernels import gpu_of, item_dtype, launch
from ..runtime.memory.spaces import Array
from ..thread.merging import Run, insertion_sort, runs_around
from ..thread.operators import Less
from . import tuning
from .merge import merge_share, merge_tiles, store_shared, two_buffers


def merge_sort(items: Items, size: int, less: Less) -> Array:
    """Return the items sorted stably by `less`."""
    gpu, dtype = gpu_of(items, less), item_dtype(items)
    shape = tuning.merge(dtype.itemsize, gpu.shared_bytes)
    runs, spare = gpu.empty(size, dtype), gpu.empty(size, dtype)
    launch(
        gpu, _sort_tile, shape.count(size), shape.block, items, runs, size, less, shape.per_thread
    )
    length = shape.size
    while length < size:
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
    runs, spare = two_buffers(items)
    block.store(items, runs, 0, valid)
    simt.sync_warp()
    first, length = np.int32(simt.thread_index() * per_thread), np.int32(per_thread)
    insertion_sort(runs, runs, first, min(first + per_thread, valid), less)
    simt.barrier()
    while length < valid:
        a, b = runs_around(runs, valid, length, first)
        merge_share(a, b, spare, less, per_thread)
        runs, spare, length = spare, runs, 2 * length
    store_shared(runs, out, start, valid, per_thread)

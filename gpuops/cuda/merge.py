"""Merge: find where each tile of the output starts in both runs, then merge it in shared memory."""

import numpy as np

from .. import block
from ..runtime.language import simt
from ..runtime.language.core import (
    Function,
    Items,
    Scalar,
    device,
    item_type,
    local_array,
    struct,
    unrolled,
)
from ..runtime.launch.kernels import for_each, gpu_of, item_dtype, launch
from ..runtime.memory.gpu import Gpu
from ..thread.merging import Run, merge_part, taken_from_first
from ..thread.operators import Less
from . import tuning


def merge(a: Items, a_size: int, b: Items, b_size: int, out: Items, less: Less) -> None:
    """Merge two sorted sequences; among equal items, those of `a` come first."""
    runs_at = _OnePair(Run(a, 0, a_size), Run(b, 0, b_size))
    gpu = gpu_of(out, a, b)
    shape = tuning.merge(item_dtype(a).itemsize, gpu.shared_bytes)
    merge_tiles(gpu, shape, runs_at, out, a_size + b_size, less)


@struct
class _OnePair:
    a: Run
    b: Run

    def __call__(self, position: Scalar) -> tuple[Run, Run]:
        return self.a, self.b


def merge_tiles(
    gpu: Gpu, shape: tuning.Tile, runs_at: Function, out: Items, size: int, less: Less
) -> None:
    """Fill each tile of `out` from the runs `runs_at(its start)`, which merge to `a.start` on."""
    splits = gpu.empty(shape.count(size), np.int64)
    for_each(_find_split, len(splits), runs_at, shape.size, less, splits)
    launch(gpu, _merge_tile, len(splits), shape.block, runs_at, splits, out, less, shape.per_thread)


@device
def _find_split(tile: int, runs_at: Function, tile_size: int, less: Less, splits: Items) -> None:
    a, b = runs_at(tile * tile_size)
    splits[tile] = taken_from_first(a, b, tile * tile_size - a.start, less)


@struct
class _Joined:
    a: Run
    b: Run

    def __getitem__(self, i: Scalar) -> Scalar:
        in_b = i - (self.a.stop - self.a.start)
        return self.a.items[self.a.start + i] if in_b < 0 else self.b.items[self.b.start + in_b]


@device
def _merge_tile(runs_at: Function, splits: Items, out: Items, less: Less, per_thread: int) -> None:
    tile, tile_size = simt.block_index(), np.int64(block.tile_size(per_thread))
    a, b = runs_at(tile * tile_size)
    skip = tile * tile_size - a.start
    left = a.stop - a.start + b.stop - b.start - skip
    valid, i, j = min(left, tile_size), a.start + splits[tile], b.start + skip - splits[tile]
    a_stop = a.start + splits[tile + 1] if left > tile_size else a.stop
    a_stop = max(min(a_stop, i + valid), i)  # Only a faulty `less` needs this.

    items = local_array(per_thread, item_type(a.items))
    block.load(items, _Joined(Run(a.items, i, a_stop), Run(b.items, j, b.stop)), 0, valid)
    unmerged, merged = two_buffers(items)
    block.store(items, unmerged, 0, valid)
    simt.barrier()
    middle, stop = np.int32(a_stop - i), np.int32(valid)
    merge_share(
        Run(unmerged, np.int32(0), middle), Run(unmerged, middle, stop), merged, less, per_thread
    )
    store_shared(merged, out, tile * tile_size, valid, per_thread)


@device
def two_buffers(items: Items) -> tuple[Items, Items]:
    """Reserve shared memory for two tiles."""
    size, kind = 32 * len(items), item_type(items)
    return simt.shared_per_warp(size, kind), simt.shared_per_warp(size, kind)


@device
def merge_share(a: Run, b: Run, out: Items, less: Less, per_thread: int) -> None:
    """Merge this thread's consecutive items of the result, and wait for the block."""
    start = np.int32(simt.thread_index() * per_thread)
    if start < b.stop:
        merge_part(a, b, start - a.start, out, start, min(start + per_thread, b.stop), less)
    simt.barrier()


@device
def store_shared(tile: Items, out: Items, start: Scalar, valid: Scalar, per_thread: int) -> None:
    """Copy a tile from shared memory to `out[start]` and on."""
    for j in unrolled(per_thread):
        i = j * simt.block_threads() + simt.thread_index()
        if i < valid:
            out[start + i] = tile[i]

"""Merge: find where each tile of the output starts in both runs, then merge it in shared memory."""

import numpy as np

from .. import block
from ..runtime.language import simt
from ..runtime.language.core import (
    Function,
    Items,
    Scalar,
    choose,
    device,
    item_type,
    local_array,
    struct,
    unrolled,
)
from ..runtime.launch.kernels import for_each, gpu_of, item_dtype, launch
from ..runtime.memory.gpu import Gpu
from ..thread.iterators import copy_item
from ..thread.merging import Run, taken_from_first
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
    tiles = shape.count(size)
    splits: Items = _OwnSplits(runs_at, shape.size, less)
    if tiles > shape.block.resident * gpu.multiprocessors:
        found = gpu.empty(tiles, np.int64)
        for_each(copy_item, tiles, splits, found)
        splits = _FoundSplits(found)
    launch(gpu, _merge_tile, tiles, shape.block, runs_at, splits, out, less, shape.per_thread)


@struct
class _OwnSplits:
    """How many items of its first run come before each tile.

    If all blocks run at once, each searches for its own, which takes no longer and saves a launch.
    """

    runs_at: Function
    tile_size: int
    less: Less

    def __getitem__(self, tile: Scalar) -> Scalar:
        a, b = self.runs_at(tile * self.tile_size)
        return np.int64(taken_from_first(a, b, tile * self.tile_size - a.start, self.less))

    def around(self, tile: Scalar, has_next: bool) -> tuple[Scalar, Scalar]:
        found = simt.shared_array(2, np.int64)
        if simt.thread_index() < 2:
            found[simt.thread_index()] = self[tile + np.int64(has_next) * simt.thread_index()]
        simt.barrier()
        return found[0], found[1]


@struct
class _FoundSplits:
    splits: Items

    def around(self, tile: Scalar, has_next: bool) -> tuple[Scalar, Scalar]:
        return self.splits[tile], self.splits[tile + np.int64(has_next)]


@device
def _merge_tile(runs_at: Function, splits: Items, out: Items, less: Less, per_thread: int) -> None:
    tile, tile_size = np.int64(simt.block_index()), np.int64(block.tile_size(per_thread))
    a, b = runs_at(tile * tile_size)
    skip = tile * tile_size - a.start
    left = a.stop - a.start + b.stop - b.start - skip
    split, next_split = splits.around(tile, left > tile_size)
    valid, i, j = min(left, tile_size), a.start + split, b.start + skip - split
    a_stop = a.start + next_split if left > tile_size else a.stop
    a_stop = max(min(a_stop, i + valid), i)  # Only a faulty `less` needs this.

    items = local_array(per_thread, item_type(a.items))
    middle, stop = np.int32(a_stop - i), np.int32(valid)
    thread, threads = np.int32(simt.thread_index()), np.int32(simt.block_threads())
    in_a, in_b, staged = i + thread, j - middle + thread, staging_for(items)
    for k in unrolled(per_thread):
        ahead = np.int32(k) * threads
        if thread + ahead < middle:
            items[k] = a.items[in_a + ahead]
        if (thread + ahead >= middle) & (thread + ahead < stop):
            items[k] = b.items[in_b + ahead]
    for k in unrolled(per_thread):
        staged[thread + np.int32(k) * threads] = items[k]
    simt.barrier()
    merge_share(Run(staged, np.int32(0), middle), Run(staged, middle, stop), items, less)
    stage(items, staged)
    store_shared(staged, out, tile * tile_size, valid, per_thread)


@device
def staging_for(items: Items) -> Items:
    """Reserve shared memory for a tile."""
    return simt.shared_per_warp(32 * len(items), item_type(items))


@device
def stage(items: Items, staged: Items) -> None:
    """Replace the staged tile by each thread's consecutive items, once all have read it."""
    simt.barrier()
    for j in unrolled(len(items)):
        staged[simt.thread_index() * len(items) + j] = items[j]
    simt.barrier()


@device
def merge_share(a: Run, b: Run, items: Items, less: Less) -> None:
    """Merge this thread's consecutive items of two neighbouring runs into its registers.

    The head of each run stays in a register, so that a step reads shared memory once.
    """
    start, staged, last = np.int32(simt.thread_index() * len(items)), a.items, b.stop - 1
    if start <= last:
        i = a.start + taken_from_first(a, b, start - a.start, less)
        j = b.start + start - i
        left, right = staged[min(i, last)], staged[min(j, last)]
        for k in unrolled(len(items)):
            from_b = (j <= last) & ((i >= a.stop) | bool(less(right, left)))
            items[k] = choose(from_b, right, left)
            taken = choose(from_b, j, i) + 1
            following = staged[min(taken, last)]
            i, left = choose(from_b, (i, left), (taken, following))
            j, right = choose(from_b, (taken, following), (j, right))


@device
def store_shared(tile: Items, out: Items, start: Scalar, valid: Scalar, per_thread: int) -> None:
    """Copy a tile from shared memory to `out[start]` and on."""
    for j in unrolled(per_thread):
        i = j * simt.block_threads() + simt.thread_index()
        if i < np.uint32(valid):
            # In 64 bits, so that each address is the first plus a constant.
            out[start + simt.thread_index() + j * simt.block_threads()] = tile[i]

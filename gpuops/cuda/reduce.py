"""Reduce in two launches: each block reduces a run of the input, then one block their totals."""

import numpy as np

from .. import block
from ..runtime.language import simt
from ..runtime.language.core import Items, device, item_type, local_array, unrolled
from ..runtime.launch.kernels import gpu_of, item_dtype, launch
from ..runtime.memory.spaces import Array
from ..thread.operators import Op
from . import tuning

_RUNS_A_MULTIPROCESSOR = 16


def reduce(items: Items, size: int, op: Op) -> Array:
    """Return an array that holds the total. `op` is commutative."""
    tile = tuning.reduce(item_dtype(items).itemsize).size
    most_runs = _RUNS_A_MULTIPROCESSOR * gpu_of(items, op).multiprocessors
    totals = reduce_runs(items, size, -(-size // (most_runs * tile)) * tile, op)
    return totals if len(totals) == 1 else reduce_runs(totals, len(totals), len(totals), op)


def reduce_runs(items: Items, size: int, length: int, op: Op) -> Array:
    """Return the total of each `length` consecutive items."""
    gpu, dtype = gpu_of(items, op), item_dtype(items)
    shape, totals = tuning.reduce(dtype.itemsize), gpu.empty(-(-size // length), dtype)
    arguments = items, totals, size, length, op, shape.per_thread
    launch(gpu, _reduce_run, len(totals), shape.block, *arguments)
    return totals


@device
def _reduce_run(
    source: Items, totals: Items, size: int, length: int, op: Op, per_thread: int
) -> None:
    start, threads = simt.block_index() * length, np.int64(simt.block_threads())
    stop, kind = min(start + length, size), item_type(source)
    items = local_array(per_thread, kind)
    i = start + simt.thread_index()
    total = source[min(i, stop - 1)]
    i += threads
    while i + (per_thread - 1) * threads < stop:
        for j in unrolled(per_thread):
            items[j] = source[i + j * threads]
        for j in unrolled(per_thread):
            total = kind(op(total, items[j]))
        i += per_thread * threads
    while i < stop:
        total = kind(op(total, source[i]))
        i += threads
    total = block.reduce(total, op, min(stop - start, threads))
    if simt.thread_index() == 0:
        totals[simt.block_index()] = total

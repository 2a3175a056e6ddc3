"""Reduce in one launch: each block reduces a run of the input, and the last one their totals."""

from functools import partial

import numpy as np

from .. import block
from ..runtime.language import simt
from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    device,
    item_type,
    local_array,
    reinterpret,
    unrolled,
)
from ..runtime.launch.kernels import gpu_of, item_dtype, launch
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import Array, DeviceArray
from ..thread.operators import Op
from . import tuning
from .tiles import STATUS, is_last_to_finish

_RUNS_A_MULTIPROCESSOR = 16


def reduce(items: Items, size: int, op: Op) -> Array:
    """Return an array on the GPU that holds the total. `op` is commutative."""
    gpu = gpu_of(items, op)
    out = gpu.empty(1, item_dtype(items))
    reduce_into(gpu, items, size, op, out)
    return out


def reduce_to_host(gpu: Gpu, items: Items, size: int, op: Op) -> np.ndarray:
    """Wait for the total, and return a host array that holds it."""
    return gpu.receive(1, item_dtype(items), partial(reduce_into, gpu, items, size, op))


def reduce_into(gpu: Gpu, items: Items, size: int, op: Op, out: DeviceArray) -> None:
    """Queue the writing of the total to `out`."""
    item_bytes = out.dtype.itemsize
    shape = tuning.reduce(item_bytes)
    tile, most_runs = shape.size, _RUNS_A_MULTIPROCESSOR * gpu.multiprocessors
    length = -(-size // (most_runs * tile)) * tile
    runs = -(-size // length)
    status = gpu.scratch(2 + runs * item_bytes // 8, STATUS)
    launch(
        gpu, _reduce_all, runs, shape.block, items, size, length, op, shape.per_thread, status, out
    )


def reduce_runs(items: Items, size: int, length: int, op: Op) -> Array:
    """Return the total of each `length` consecutive items."""
    gpu, dtype = gpu_of(items, op), item_dtype(items)
    shape, totals = tuning.reduce(dtype.itemsize), gpu.empty(-(-size // length), dtype)
    arguments = items, size, length, op, shape.per_thread, totals
    launch(gpu, _reduce_run, len(totals), shape.block, *arguments)
    return totals


@device
def _reduce_all(
    source: Items, size: int, length: int, op: Op, per_thread: int, status: Items, out: Items
) -> None:
    """`status` holds the count of finished blocks, and then their totals."""
    totals = reinterpret(advance(status, 1), item_type(out))
    _reduce_run(source, size, length, op, per_thread, totals)
    if is_last_to_finish(status):
        total = _total(totals, np.int64(0), np.int64(simt.block_count()), op, per_thread)
        if simt.thread_index() == 0:
            out[0] = total


@device
def _reduce_run(
    source: Items, size: int, length: int, op: Op, per_thread: int, totals: Items
) -> None:
    start = simt.block_index() * length
    total = _total(source, start, min(start + length, size), op, per_thread)
    if simt.thread_index() == 0:
        totals[simt.block_index()] = total


@device
def _total(source: Items, start: Scalar, stop: Scalar, op: Op, per_thread: int) -> Scalar:
    threads, kind = np.int64(simt.block_threads()), item_type(source)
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
    # The rest is loaded at once too. One by one, it would take as long as many whole rounds.
    for j in unrolled(per_thread - 1):
        if i + j * threads < stop:
            items[j] = source[i + j * threads]
    for j in unrolled(per_thread - 1):
        if i + j * threads < stop:
            total = kind(op(total, items[j]))
    return block.reduce(total, op, min(stop - start, threads))

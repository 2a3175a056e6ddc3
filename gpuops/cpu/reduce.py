"""Reduce: each chunk is folded by one task, and the chunks' totals by another."""

import numpy as np

from ..runtime.language.core import Function, Items, Scalar, device
from ..runtime.launch.kernels import item_dtype
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.operators import Op

_GRAIN = 1 << 15
_BLOCK = 1024


def reduce(items: Items, size: int, op: Op) -> np.ndarray:
    """Combine the items with a commutative `op`, into an array of one."""
    chunks = split(size, _GRAIN)
    totals = HOST.empty(chunks.count, item_dtype(items))
    block = _in_four_chains if _has_floats(totals.dtype) else _in_one_chain
    run_tasks(_reduce_chunk, chunks.count, chunks, block, items, op, totals)
    return totals if chunks.count == 1 else reduce(totals, chunks.count, op)


def _has_floats(dtype: np.dtype) -> bool:
    return dtype.kind == "f" or any(_has_floats(dtype[name]) for name in dtype.names or ())


@device
def _reduce_chunk(
    task: int, chunks: Chunks, reduce_block: Function, items: Items, op: Op, totals: Items
) -> None:
    # Summing block by block keeps the rounding error of a long float sum small.
    start, stop = chunks.bounds(task)
    total = reduce_block(items, start, min(start + _BLOCK, stop), op)
    for block in range(start + _BLOCK, stop, _BLOCK):
        total = op(total, reduce_block(items, block, min(block + _BLOCK, stop), op))
    totals[task] = total


@device
def _in_one_chain(items: Items, start: int, stop: int, op: Op) -> Scalar:
    """The compiler may reorder integer operations, so it vectorises this."""
    return fold(items[start], items, start + 1, stop, op)


@device
def _in_four_chains(items: Items, start: int, stop: int, op: Op) -> Scalar:
    """Keep four independent totals, so that no step waits for the one before."""
    total = items[start]
    i = start + 1
    if stop - start >= 4:
        b, c, d = items[i], items[i + 1], items[i + 2]
        i += 3
        while i + 4 <= stop:
            total, b = op(total, items[i]), op(b, items[i + 1])
            c, d = op(c, items[i + 2]), op(d, items[i + 3])
            i += 4
        total = op(op(total, b), op(c, d))
    return fold(total, items, i, stop, op)


@device
def fold(total: Scalar, items: Items, start: Scalar, stop: Scalar, op: Op) -> Scalar:
    """Combine `total` with the items from `start` to `stop`, in order."""
    for i in range(start, stop):
        total = op(total, items[i])
    return total

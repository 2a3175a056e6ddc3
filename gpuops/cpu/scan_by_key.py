"""Scan by key: total each chunk's last run, then scan each chunk from what precedes it."""

import numpy as np

from ..runtime.language.core import Items, Scalar, choose, device
from ..runtime.launch.kernels import item_dtype
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.operators import Op
from .reduce import fold

_GRAIN = 1 << 15


def scan_by_key(
    heads: Items, items: Items, out: Items, size: int, op: Op, initial: Scalar = None
) -> None:
    """Write running totals that restart at each head: inclusive, or exclusive from `initial`."""
    chunks = split(size, _GRAIN)
    tails = HOST.empty(chunks.count, item_dtype(items))
    restarts = HOST.empty(chunks.count, np.bool_)
    if chunks.count > 1:
        run_tasks(_total_last_run, chunks.count - 1, chunks, heads, items, op, tails, restarts)
    run_tasks(_scan_chunk, chunks.count, chunks, heads, items, out, op, initial, tails, restarts)


@device
def _total_last_run(
    task: int, chunks: Chunks, heads: Items, items: Items, op: Op, tails: Items, restarts: Items
) -> None:
    start, stop = chunks.bounds(task)
    first = stop - 1
    while first > start and not heads[first]:
        first -= 1
    tails[task] = fold(items[first], items, first + 1, stop, op)
    restarts[task] = first == 0 or heads[first]


@device
def _scan_chunk(
    task: int,
    chunks: Chunks,
    heads: Items,
    items: Items,
    out: Items,
    op: Op,
    initial: Scalar,
    tails: Items,
    restarts: Items,
) -> None:
    start, stop = chunks.bounds(task)
    if task == 0:
        total = _begin(items[0], op, initial)
        out[0] = _written(total, total, True, initial)
        start = 1
    else:
        first = task - 1
        while not restarts[first]:
            first -= 1
        total = fold(_begin(tails[first], op, initial), tails, first + 1, task, op)
    for i in range(start, stop):
        before, item, head = total, items[i], heads[i]
        total = _begin(item, op, initial) if head else op(before, item)
        out[i] = _written(before, total, head, initial)


@device
def _begin(item: Scalar, op: Op, initial: Scalar) -> Scalar:
    if initial is None:
        return item
    return op(initial, item)


@device
def _written(before: Scalar, after: Scalar, head: bool, initial: Scalar) -> Scalar:
    if initial is None:
        return after
    return choose(head, initial, before)

"""Reduce by key: each chunk totals the runs that start in it; what spills over is added after."""

import numpy as np

from ..runtime.language.core import Items, device, trailing_zeros
from ..runtime.launch.kernels import item_dtype
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import run_tasks
from ..thread.iterators import WithFirst
from ..thread.operators import Op
from .reduce import fold
from .select import WORD_ROWS, Marks, compact, mark


def reduce_by_key(
    heads: Items, labels: Items, items: Items, size: int, op: Op
) -> tuple[np.ndarray, np.ndarray]:
    """Return each run's first label and its total."""
    marks = mark(WithFirst(heads), size)
    count, dtype = marks.chunks.count, item_dtype(items)
    totals, spills = HOST.empty(int(marks.before[-1]), dtype), HOST.empty(count, dtype)
    run_tasks(_total_runs, count, marks, items, size, op, totals, spills)
    if count > 1:
        run_tasks(_add_spills, 1, marks, op, totals, spills)
    return compact(labels, marks), totals


@device
def _total_runs(
    task: int, marks: Marks, items: Items, size: int, op: Op, totals: Items, spills: Items
) -> None:
    """Rows before the chunk's first head belong to an earlier chunk's run, and go to `spills`."""
    start, stop = marks.chunks.bounds(task)
    target, slot = spills, task
    run, first = marks.before[task], start * WORD_ROWS
    for at in range(start, stop):
        word = marks.words[at]
        while word != 0:
            head = at * WORD_ROWS + np.int64(trailing_zeros(word))
            if head > first:
                target[slot] = fold(items[first], items, first + 1, head, op)
            target, slot, first = totals, run, head
            run += 1
            word &= word - 1
    target[slot] = fold(items[first], items, first + 1, min(stop * WORD_ROWS, size), op)


@device
def _add_spills(_: int, marks: Marks, op: Op, totals: Items, spills: Items) -> None:
    for chunk in range(1, marks.chunks.count):
        if marks.words[marks.chunks.bounds(chunk)[0]] & 1 == 0:
            run = marks.before[chunk] - 1
            totals[run] = op(totals[run], spills[chunk])

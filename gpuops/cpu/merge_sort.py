"""Merge sort: sort short runs by insertion, then merge pairs of runs until one is left."""

import numpy as np

from ..runtime.language.core import Items, device
from ..runtime.launch.kernels import for_each, item_dtype
from ..runtime.memory.spaces import HOST
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.merging import insertion_sort, runs_around
from ..thread.operators import Less
from .merge import GRAIN, merge_range

_FIRST_RUN = 8


def merge_sort(items: Items, size: int, less: Less) -> np.ndarray:
    """Return the items sorted stably by `less`."""
    runs, spare = (HOST.empty(size, item_dtype(items)) for _ in range(2))
    for_each(_sort_first_run, -(-size // _FIRST_RUN), items, size, runs, less, cost=100)
    chunks = split(size, GRAIN)
    length = _FIRST_RUN
    while length < size:
        run_tasks(_merge_pairs, chunks.count, chunks, runs, size, length, spare, less)
        runs, spare, length = spare, runs, 2 * length
    return runs


@device
def _sort_first_run(run: int, items: Items, size: int, out: Items, less: Less) -> None:
    start = run * _FIRST_RUN
    insertion_sort(items, out, start, min(start + _FIRST_RUN, size), less)


@device
def _merge_pairs(
    task: int, chunks: Chunks, runs: Items, size: int, length: int, out: Items, less: Less
) -> None:
    start, stop = chunks.bounds(task)
    while start < stop:
        a, b = runs_around(runs, size, length, start)
        merge_range(a, b, start - a.start, out, start, min(b.stop, stop), less)
        start = b.stop

"""Gather, scatter and search, each with many cache misses under way at once."""

import numpy as np

from ..runtime.language.core import (
    Function,
    Items,
    choose,
    device,
    item_type,
    local_array,
    prefetch,
)
from ..runtime.threads.pool import Chunks, run_tasks, split
from ..thread.operators import Less
from .owners import for_each_place

_GATHER_GRAIN, _SEARCH_GRAIN = 1 << 13, 1 << 10
_CACHED_BYTES = 1 << 18
_BATCH_ROWS = 64
_ROWS_AHEAD = 128


def gather(source: np.ndarray, rows: Items, out: np.ndarray) -> None:
    """Fill `out` with `source[rows]`."""
    chunks = split(len(out), _GATHER_GRAIN)
    run_tasks(_gather_chunk, chunks.count, chunks, source, source.nbytes > _CACHED_BYTES, rows, out)


def scatter(values: Items, rows: Items, size: int, out: np.ndarray) -> None:
    """Put `size` values at their rows of `out`. Of those with one row, the last stays."""
    for_each_place(_put, rows, size, out, values)


def search(
    precedes: Function, items: Items, size: int, values: Items, less: Less, out: np.ndarray
) -> None:
    """Fill `out` with the number of sorted items for which `precedes(item, value, less)`."""
    chunks = split(len(out), _SEARCH_GRAIN)
    run_tasks(_search_chunk, chunks.count, chunks, precedes, items, size, values, less, out)


@device
def _gather_chunk(
    task: int, chunks: Chunks, source: Items, is_far: bool, rows: Items, out: Items
) -> None:
    start, stop = chunks.bounds(task)
    batch = local_array(_BATCH_ROWS, item_type(source))
    while start + _ROWS_AHEAD + _BATCH_ROWS <= stop:
        if is_far:
            for i in range(_BATCH_ROWS):
                prefetch(source, rows[start + _ROWS_AHEAD + i])
        for i in range(_BATCH_ROWS):  # This vectorises, as `source` cannot overlap the batch.
            batch[i] = source[rows[start + i]]
        for i in range(_BATCH_ROWS):
            out[start + i] = batch[i]
        start += _BATCH_ROWS
    for row in range(start, stop):
        out[row] = source[rows[row]]


@device
def _put(i: int, row: int, out: Items, values: Items) -> None:
    out[row] = values[i]


@device
def _search_chunk(
    task: int,
    chunks: Chunks,
    precedes: Function,
    items: Items,
    size: int,
    values: Items,
    less: Less,
    out: Items,
) -> None:
    """A batch of searches halves in step, so that none waits for its own last read."""
    start, stop = chunks.bounds(task)
    wanted, found = local_array(_BATCH_ROWS, item_type(values)), local_array(_BATCH_ROWS, np.int64)
    probed = local_array(_BATCH_ROWS, item_type(items))
    for first in range(start, stop, _BATCH_ROWS):
        count, left = min(_BATCH_ROWS, stop - first), size
        for i in range(count):
            wanted[i], found[i] = values[first + i], 0
        while left > 0:
            half = left >> 1
            for i in range(count):
                probed[i] = items[found[i] + half]
            for i in range(count):
                found[i] += choose(precedes(probed[i], wanted[i], less), left - half, 0)
            left = half
        for i in range(count):
            out[first + i] = found[i]

"""Grouped reduce: each task updates states of its own, which are then merged in task order."""

import numpy as np

from ..runtime.language import Items, advance, device, prefetch
from ..runtime.launch import for_each, item_dtype
from ..runtime.memory import HOST
from ..runtime.pool import Chunks, run_tasks, split, thread_count
from ..thread.iterators import Counting
from ..thread.records import Record, RowStates

_GRAIN = 1 << 14
_PADDING = 16  # keeps two tasks' states off one cache line
_CACHED_BYTES = 1 << 19
_ROWS_AHEAD = 24
_STATE_BYTES_A_ROW = 16


def most_groups(size: int, state_bytes: int) -> int:
    """Return the number of groups above which sorting beats a copy of the states a thread."""
    return max(_GRAIN, size * _STATE_BYTES_A_ROW // (thread_count() * state_bytes))


def grouped_reduce(ids: Items, size: int, groups: int, record: Record) -> np.ndarray:
    """Return the state of each group. Rows with a negative id are skipped."""
    dtype = item_dtype(RowStates(record, Counting(0)))
    cached = groups * dtype.itemsize <= _CACHED_BYTES
    # Small tables are cheap enough to have several a thread, which evens out the threads' load.
    tasks = thread_count() * (4 if cached else 1)
    chunks = split(size, max(_GRAIN, 2 * groups, size // tasks))
    stride = groups + _PADDING
    states = HOST.empty(chunks.count * stride, dtype)
    run_tasks(_reduce_chunk, chunks.count, chunks, ids, record, states, stride, cached)
    if chunks.count > 1:
        for_each(_merge_chunks, groups, record, states, stride, chunks.count, cost=4 * chunks.count)
    return states[:groups]


@device
def _reduce_chunk(
    task: int, chunks: Chunks, ids: Items, record: Record, tables: Items, stride: int, cached: bool
) -> None:
    states = advance(tables, task * stride)
    for at in range(stride):
        states[at] = record.start()
    start, stop = chunks.bounds(task)
    prefetch_until = start if cached else stop - _ROWS_AHEAD
    for row in range(start, stop):
        if row < prefetch_until:
            prefetch(states, np.int64(ids[row + _ROWS_AHEAD]))
        group = np.int64(ids[row])
        if group >= 0:
            states[group] = record.update(states[group], row)


@device
def _merge_chunks(group: int, record: Record, tables: Items, stride: int, count: int) -> None:
    state = tables[group]
    for task in range(1, count):
        state = record.merge(state, tables[task * stride + group])
    tables[group] = state

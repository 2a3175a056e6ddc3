"""Grouped reduce: each task updates states of its own, which are then merged in task order."""

import numpy as np

from ..runtime.language import Items, advance, device, prefetch, struct
from ..runtime.launch import for_each, item_dtype
from ..runtime.memory import HOST
from ..runtime.pool import Chunks, run_tasks, split, thread_count
from ..thread.iterators import Counting, Discard
from ..thread.records import Record, RowStates

_GRAIN = 1 << 14
_PADDING = 16  # keeps two tasks' states off one cache line
_CACHED_BYTES = 1 << 19
_ROWS_AHEAD = 24
_STATE_BYTES_A_ROW = 16


def most_groups(size: int, state_bytes: int) -> int:
    """Return the number of groups above which sorting beats a copy of the states a thread."""
    return max(_GRAIN, size * _STATE_BYTES_A_ROW // (thread_count() * state_bytes))


@struct
class Tables:
    """A state for each group, for each of the chunks of rows, and whether those fit in a cache."""

    chunks: Chunks
    states: Items
    stride: int
    cached: bool

    def of(self, task: int) -> Items:
        """Return the states of one task."""
        return advance(self.states, task * self.stride)


def tables_for(size: int, groups: int, record: Record) -> Tables:
    """Split the rows into chunks, and reserve the states of each."""
    dtype = item_dtype(RowStates(record, Counting(0)))
    cached = groups * dtype.itemsize <= _CACHED_BYTES
    # Small tables are cheap enough to have several a thread, which evens out the threads' load.
    tasks = thread_count() * (4 if cached else 1)
    chunks = split(size, max(_GRAIN, 2 * groups, size // tasks))
    stride = groups + _PADDING
    return Tables(chunks, HOST.empty(chunks.count * stride, dtype), stride, cached)


def grouped_reduce(ids: Items, size: int, groups: int, record: Record) -> np.ndarray:
    """Return the state of each group. Rows with a negative id are skipped."""
    tables = tables_for(size, groups, record)
    count = tables.chunks.count
    run_tasks(reduce_chunk, count, tables, ids, record)
    if count > 1:
        for_each(_merge_chunks, groups, record, tables, count, cost=4 * count)
    return tables.states[:groups]


@device
def reduce_chunk(task: int, tables: Tables, ids: Items, record: Record) -> None:
    """Set a task's states to those of its rows."""
    states = tables.of(task)
    for at in range(tables.stride):
        states[at] = record.start()
    update_chunk(task, tables, ids, record, Discard())


@device
def update_chunk(task: int, tables: Tables, ids: Items, record: Record, out: Items) -> None:
    """Add a task's rows to its states, and write the state after each row to `out`."""
    states = tables.of(task)
    start, stop = tables.chunks.bounds(task)
    prefetch_until = start if tables.cached else stop - _ROWS_AHEAD
    for row in range(start, stop):
        if row < prefetch_until:
            prefetch(states, np.int64(ids[row + _ROWS_AHEAD]))
        group = np.int64(ids[row])
        if group >= 0:
            states[group] = out[row] = record.update(states[group], row)


@device
def _merge_chunks(group: int, record: Record, tables: Tables, count: int) -> None:
    state = tables.states[group]
    for task in range(1, count):
        state = record.merge(state, tables.of(task)[group])
    tables.states[group] = state

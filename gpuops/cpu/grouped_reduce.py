"""Grouped reduce: each task updates states of its own, which are then merged in task order."""

import numpy as np

from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    device,
    item_type,
    local_array,
    map_pairs,
    prefetch,
    reinterpret,
    static,
    struct,
    type_of,
)
from ..runtime.launch.kernels import for_each, item_dtype
from ..runtime.memory.spaces import HOST, Space
from ..runtime.threads.pool import Chunks, run_tasks, split, thread_count
from ..thread.iterators import Counting, Discard
from ..thread.operators import less
from ..thread.records import Record, RowStates, State, Together
from ..thread.search import lower_bound

_GRAIN = 1 << 14
_PADDING = 16  # keeps two tasks' states off one cache line
_CACHED_BYTES = 1 << 19
_ROWS_AHEAD = 24
_STATE_BYTES_A_ROW = 32  # the most that all copies of the states take, unless there is only one
_LANES, _RUN_LANES = 64, 16


def most_groups(size: int, state_bytes: int, is_tallied: bool) -> int:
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
    least_rows = groups * max(2, -(-dtype.itemsize // _STATE_BYTES_A_ROW))
    chunks = split(size, max(_GRAIN, least_rows, size // tasks))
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


def reduce_all(size: int, record: Record, space: Space) -> np.ndarray:
    """Return the state of all rows."""
    tables = tables_for(size, 1, record)
    count = tables.chunks.count
    run_tasks(_reduce_in_lanes, count, tables, (record, _fields_of(record)))
    if count > 1:
        for_each(_merge_chunks, 1, record, tables, count)
    return tables.states[:1]


def reduce_runs(offsets: np.ndarray, record: Record) -> np.ndarray:
    """Return the state of each run of rows between the offsets. A run is one task's work."""
    count, is_several = len(offsets) - 1, isinstance(record, Together)
    together = record if is_several else Together((record,))
    states = HOST.empty(count, item_dtype(RowStates(together, Counting(0))))
    parts = tuple((each, _fields_of(each)) for each in together.records)
    chunks = split(int(offsets[-1]), _GRAIN)
    run_tasks(_reduce_runs, chunks.count, chunks, offsets, count, together, parts, states)
    return states if is_several else states.view(item_dtype(RowStates(record, Counting(0))))


def _fields_of(record: Record) -> tuple[static, ...]:
    return tuple(map(static, range(item_dtype(RowStates(record, Counting(0))).itemsize // 8)))


@struct
class _Lanes:
    """`_LANES` states that are stored field by field, so that a loop over them is vectorised."""

    words: Items
    fields: tuple[static, ...]
    like: State

    def __getitem__(self, lane: int) -> State:
        return map_pairs(_read_field, self.fields, self.like, self.words, lane)

    def __setitem__(self, lane: int, state: State) -> None:
        map_pairs(_write_field, self.fields, state, self.words, lane)


@device
def _read_field(field: int, like: Scalar, words: Items, lane: int) -> Scalar:
    return reinterpret(words, type_of(like))[field * _LANES + lane]


@device
def _write_field(field: int, value: Scalar, words: Items, lane: int) -> None:
    reinterpret(words, type_of(value))[field * _LANES + lane] = value


@device
def _fold_in_lanes(part: tuple, state: State, row: int, stop: int, width: int) -> State:
    """Return the state of some rows. `part` is a record and its fields, `state` that of no rows."""
    record, fields = part
    lanes = _Lanes(local_array(len(fields) * _LANES, np.uint64), fields, state)
    for lane in range(width):
        lanes[lane] = state
    while row + width <= stop:
        for lane in range(width):
            lanes[lane] = record.update(lanes[lane], row + lane)
        row += width
    for lane in range(width):
        state = record.merge(state, lanes[lane])
    for rest in range(row, stop):
        state = record.update(state, rest)
    return state


@device
def _reduce_in_lanes(task: int, tables: Tables, part: tuple) -> None:
    start, stop = tables.chunks.bounds(task)
    empty = item_type(tables.states)(part[0].start())
    tables.of(task)[0] = _fold_in_lanes(part, empty, start, stop, _LANES)


@device
def _reduce_runs(
    task: int,
    chunks: Chunks,
    offsets: Items,
    count: int,
    whole: Record,
    parts: tuple,
    states: Items,
) -> None:
    """Each record goes through a run by itself, while that is in the cache."""
    start, stop = chunks.bounds(task)
    empty = item_type(states)(whole.start())
    for run in range(
        lower_bound(offsets, count, start, less), lower_bound(offsets, count, stop, less)
    ):
        states[run] = map_pairs(
            _fold_in_lanes, parts, empty, offsets[run], offsets[run + 1], _RUN_LANES
        )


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
    prefetch_until = start if tables.cached else max(start, stop - _ROWS_AHEAD)
    for row in range(start, prefetch_until):
        prefetch(states, np.int64(ids[row + _ROWS_AHEAD]))
        _update(row, states, ids, record, out)
    for row in range(prefetch_until, stop):
        _update(row, states, ids, record, out)


@device
def _update(row: int, states: Items, ids: Items, record: Record, out: Items) -> None:
    group = np.int64(ids[row])
    if group >= 0:
        states[group] = out[row] = record.update(states[group], row)


@device
def _merge_chunks(group: int, record: Record, tables: Tables, count: int) -> None:
    state = tables.states[group]
    for task in range(1, count):
        state = record.merge(state, tables.of(task)[group])
    tables.states[group] = state

"""Groups as runs of sorted rows: the layout for many groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...device.hash_table import id_dtype
from ...device.unchecked import backend, materialize, reduce, reduce_by_key, rows_where, scan
from ...runtime.language.core import (
    STRUCT_FIELDS,
    Items,
    device,
    item_type,
    map_tuple,
    prefetch,
    struct,
)
from ...runtime.launch.kernels import for_each, item_dtype
from ...runtime.memory.spaces import Array, DeviceArray, space_of
from ...runtime.threads.pool import thread_count
from ...thread.iterators import Cast, Counting, Permutation, RunLengths
from ...thread.operators import add, maximum
from ...thread.records import Merge, Record, RowStates

_ROWS_AHEAD = 32
_LONG_RUN = 100
_SHORT_MEAN, _SHORT_RUN = 24, 256


@dataclass(frozen=True)
class Runs:
    """Rows in the order of their keys, and `heads`, true at the first row of each key."""

    rows: Items
    heads: Array

    @cached_property
    def starts(self) -> Array:
        """Where each run starts in `rows`."""
        return rows_where(self.heads, len(self.heads))

    @property
    def are_in_place(self) -> bool:
        """Whether the rows were in the order of their keys already."""
        return isinstance(self.rows, Counting)

    @property
    def count(self) -> int:
        """The number of groups."""
        return len(self.starts)

    @cached_property
    def ids(self) -> Array:
        """The group of each row."""
        size = len(self.heads)
        ids = space_of(self.heads).empty(size, id_dtype(size))
        rows = prefetching(self.rows, size, ids)
        for_each(_scatter_id, size, rows, run_numbers(self.heads), ids, cost=4)
        return ids

    @cached_property
    def offsets(self) -> Array:
        """`starts`, and then the number of rows."""
        return space_of(self.heads).concatenate([self.starts, np.array([len(self.heads)])])

    def reduce(self, record: Record) -> Array:
        """Return the record's state for each group."""
        if self._are_long_stretches:
            return backend("grouped_reduce", self.heads).reduce_runs(self.offsets, record)
        size, space = len(self.heads), space_of(self.heads)
        if self._are_all_short:
            states = space.empty(self.count, item_dtype(RowStates(record, Counting(0))))
            for_each(_reduce_run, self.count, self._lengths, self.rows, record, states)
            return states
        items = RowStates(record, prefetching(self.rows, size, record))
        return reduce_by_key(self.heads, self.heads, items, size, Merge(record))[1]

    @property
    def _lengths(self) -> RunLengths:
        return RunLengths(self.starts, self.count - 1, len(self.heads))

    @cached_property
    def _are_all_short(self) -> bool:
        """Whether a GPU can give each run to a thread, which spares it passing states around."""
        size = len(self.heads)
        if not space_of(self.heads).on_gpu or not 0 < size <= _SHORT_MEAN * self.count:
            return False
        return bool(reduce(self._lengths, self.count, maximum) <= _SHORT_RUN)

    @cached_property
    def _are_long_stretches(self) -> bool:
        """Whether a CPU can take each run as a vector, and still keep all its threads busy."""
        size = len(self.heads)
        if not self.are_in_place or space_of(self.heads).on_gpu:
            return False
        if np.count_nonzero(self.heads) * _LONG_RUN > size:
            return False
        return np.diff(np.asarray(self.offsets)).max() * thread_count() <= 2 * size

    def id_array(self) -> Array:
        """Return the group of each row."""
        return self.ids

    def arrange(self, items: Items) -> Array:
        """Return the items group after group."""
        return materialize(Permutation(items, self.rows), len(self.heads), cost=4)


def run_numbers(heads: Array) -> Array:
    """Return the run that each position is in, counted from 1."""
    return scan(Cast(heads, np.int64), len(heads), add)


def prefetching(rows: Items, size: int, *readers: object) -> Items:
    """Return `rows`, and while they are read fetch the coming ones of each array in `readers`."""
    return _Prefetching(rows, size - 1, _arrays_in(readers))


@struct
class _Prefetching:
    """Short runs of scattered rows stop a CPU from looking ahead by itself."""

    rows: Items
    last: int
    columns: tuple[Items, ...]

    def __getitem__(self, i: int) -> int:
        map_tuple(prefetch, self.columns, self.rows[min(i + _ROWS_AHEAD, self.last)])
        return self.rows[i]


def _arrays_in(value: object) -> tuple[Array, ...]:
    if isinstance(value, np.ndarray | DeviceArray):
        return (value,)
    fields = getattr(value, STRUCT_FIELDS, ())
    parts = value if isinstance(value, tuple) else [getattr(value, name) for name in fields]
    return tuple(array for part in parts for array in _arrays_in(part))


@device
def _reduce_run(run: int, lengths: RunLengths, rows: Items, record: Record, states: Items) -> None:
    kind, start = item_type(states), lengths.starts[run]
    state = kind(record.start())
    for position in range(start, start + lengths[run]):
        state = kind(record.update(state, rows[position]))
    states[run] = state


@device
def _scatter_id(i: int, rows: Items, numbers: Items, ids: Items) -> None:
    ids[rows[i]] = numbers[i] - 1

"""`Table.group_by`, with the groups always in order of first appearance."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...execute.apply import apply
from ...execute.costs import SORT_KEY_BYTE
from ...io.arrow_columns import from_arrow, has_column
from ...runtime.errors import UnsupportedError
from ...table.columns.layouts import FixedColumn, Loaded
from ...table.keys.distinct import is_kept
from ...table.lists import group_lists
from ...table.scalar import logic
from ...table.specs import Equality, Keep
from ..dispatch.dispatcher import dispatch
from ..dispatch.samples import has_short_chunks
from . import gains
from .calls import arrow_call, settings_of
from .encoding import BY_FIRST_APPEARANCE
from .inputs import Values, as_array, as_table, has_views, position_of, sample_of
from .layouts import stored
from .payload import lists_of, taken
from .reductions import ALL, FUNCTIONS, LISTING, ONLY_NULL, ONLY_VALID, ArrowAggregate, aggregate

Aggregation = tuple[Any, ...]  # (column or columns, function) and perhaps its options

_ROW = "\0row"
_BY_ROW_ORDER = ("first", "last", "first_last", "one", *LISTING)
_THREADED_ROWS = 1 << 16
_MANY_COLUMNS = 12
_TASK_ROWS = 1 << 20  # pyarrow gives this many rows of a chunk to one thread.


class TableGroupBy:
    """A table and its keys, waiting for `aggregate`."""

    def __init__(self, table: pa.Table, keys: str | Sequence[str], use_threads: bool):
        self._table, self._use_threads = table, use_threads
        self.keys = [keys] if isinstance(keys, str) else keys

    def aggregate(self, aggregations: Sequence[Aggregation]) -> pa.Table:
        """Return the keys of each group, then its aggregates, as pyarrow names and types them.

        Args:
            aggregations: `(column, function)` or `(column, function, options)` for each result.
        """
        asked = list(aggregations)
        native, original = (functools.partial(f, asked) for f in (self._native, self._original))
        fails = functools.partial(_has_refused_views, self.keys, asked)
        return dispatch(
            arrow_call(
                "group_by",
                [self._table],
                gains.GROUPING,
                native,
                original,
                args=[self.keys],
                sample=None,
                pyarrow_fails=fails,
            )
        )

    def _is_threaded(self, asked: list[Aggregation]) -> bool:
        """Whether pyarrow's threads have several parts to share, if it gets the call."""
        table = self._table
        if len(table) <= _THREADED_ROWS or not self._use_threads or not table.num_columns:
            return False
        if any(each[1].removeprefix("hash_") in _BY_ROW_ORDER for each in asked):
            return False
        has_chunks = table.column(0).num_chunks > 1 and not _has_short_chunks(table)
        return has_chunks or len(table) > _TASK_ROWS

    def _original(self, asked: list[Aggregation], table: pa.Table) -> pa.Table:
        if len(table) < 2 or not self.keys:
            return table.group_by(self.keys, use_threads=False).aggregate(asked)
        # pyarrow's order is that of its hash table, so it also finds each group's first row.
        table = _without_idle_columns(table, self.keys, asked)
        if _has_short_chunks(table) and all(map(has_column, table.schema.types)):
            table = table.combine_chunks()  # which pays for putting the groups in order
        use_threads = self._is_threaded(asked)
        # On one thread, `one` keeps the first value that it sees, at half the cost of `min`.
        first_row = _ROW, "min" if use_threads else "one"
        numbered = table.append_column(_ROW, _row_numbers(len(table)))
        groups = numbered.group_by(self.keys, use_threads).aggregate([*asked, first_row])
        last = groups.num_columns - 1
        rows, groups = as_array(groups.column(last)).to_numpy(), groups.remove_column(last)
        if not np.count_nonzero(rows[1:] < rows[:-1]):
            return groups
        order = pa.array(rows.argsort(kind="stable"))  # which is quick on nearly sorted numbers
        return taken(groups, from_arrow(order)) if has_views(groups) else groups.take(order)

    def _native(self, asked: list[Aggregation], no_sample: None, table: pa.Table) -> pa.Table:
        # First of all, since some of the others would refuse a sample of nulls.
        for name in (each[1].removeprefix("hash_") for each in asked):
            if name not in FUNCTIONS and name not in LISTING:
                pc.get_function(f"hash_{name}" if self.keys else name)
                raise UnsupportedError(f"the aggregate function {name!r}")
        table = _without_idle_columns(table, self.keys, asked) if self.keys else table
        nulls = sample_of(table)
        if self.keys and any(map(pa.types.is_decimal, table.schema.types)):
            nulls = nulls[:0]  # pyarrow's mean of a group of null decimals can divide by zero.
        sample = self._original(asked, nulls)
        columns = table.columns
        keys = [columns[position_of(table, key)] for key in self.keys]
        requests = []
        for each, kind in zip(asked, sample.schema.types[len(keys) :], strict=True):
            names, (_, function, *options) = _targets(each), each
            if len(names) > 1:
                raise UnsupportedError(f"{function} of several columns")
            values = columns[position_of(table, names[0])] if names else None
            settings = settings_of(*options or [None])
            requests.append(ArrowAggregate(function.removeprefix("hash_"), values, settings, kind))
        if not keys and not requests:
            raise UnsupportedError("neither keys nor aggregates")
        lists = {at: _lists(keys, r) for at, r in enumerate(requests) if r.function in LISTING}
        if lists and len(lists) == len(requests):  # which spares finding the groups once more
            found = [taken(key, lists[0][1]) for key in keys]
        else:
            found = aggregate(keys, [r for r in requests if r.function not in LISTING], len(table))
        for at, (column, _) in lists.items():
            found.insert(len(keys) + at, column)
        fields = [
            field.with_type(new.type) for field, new in zip(sample.schema, found, strict=True)
        ]
        return pa.Table.from_arrays(found, schema=pa.schema(fields))


def group_by(table: Any, keys: str | Sequence[str], use_threads: bool = True) -> TableGroupBy:
    """Return `table.group_by(keys)`, for a table, a record batch or a PyCapsule object.

    The result is always that of `use_threads=False`, so `first`, `last` and `list` follow the rows.
    """
    return TableGroupBy(as_table(table), keys, use_threads)


def _without_idle_columns(
    table: pa.Table, keys: Sequence[Any], asked: list[Aggregation]
) -> pa.Table:
    """Leave out what no one reads, where each column or its chunks would cost."""
    if table.num_columns < _MANY_COLUMNS and not _has_short_chunks(table):
        return table
    names, schema = [*keys, *(name for each in asked for name in _targets(each))], table.schema
    positions = {schema.get_field_index(name) if isinstance(name, str) else -1 for name in names}
    return table if -1 in positions else table.select(list(positions))


def _has_short_chunks(table: pa.Table) -> bool:
    return table.num_columns > 0 and has_short_chunks(table.column(0))


def _targets(aggregation: Aggregation) -> Sequence[Any]:
    return aggregation[0] if isinstance(aggregation[0], list | tuple) else aggregation[:1]


def _row_numbers(size: int) -> pa.Array:
    if size > _TASK_ROWS:
        return pa.array(np.arange(size))
    return _numbers_below(1 << size.bit_length()).slice(0, size)


@functools.cache
def _numbers_below(stop: int) -> pa.Array:
    return pa.array(np.arange(stop, dtype=np.int32))


def _has_refused_views(keys: Sequence[Any], asked: list[Aggregation], table: pa.Table) -> bool:
    """pyarrow aggregates no string views, and only its later versions group by them."""
    if not has_views(table):
        return False
    names = [name for each in asked for name in _targets(each)]
    names += [] if _groups_by_views() else keys
    positions = (table.schema.get_field_index(name) for name in names if isinstance(name, str))
    return any(at >= 0 and has_views(table.column(at)) for at in positions)


@functools.cache
def _groups_by_views() -> bool:
    try:
        pa.table({"key": pa.array([""], pa.string_view())}).group_by("key").aggregate([])
    except pa.ArrowNotImplementedError:
        return False
    return True


def _lists(keys: list[Values], request: ArrowAggregate) -> tuple[pa.Array, FixedColumn]:
    """Return each group's values, or its distinct ones, in row order, and its first row."""
    function, values, settings, _ = request
    assert values is not None
    columns = [stored(key, unify=False).column for key in keys]
    mode = settings.get("mode", ONLY_VALID)

    def arrange(*loaded: Loaded) -> tuple[Any, ...]:
        if function == "list":
            return group_lists(loaded, BY_FIRST_APPEARANCE)
        kept = FixedColumn(is_kept(loaded, Keep.FIRST, Equality.BITS))
        if mode != ALL:
            missing = logic.is_missing(loaded[-1])
            kept = logic.combine("&", kept, missing if mode == ONLY_NULL else logic.invert(missing))
        return group_lists(loaded[:-1], BY_FIRST_APPEARANCE, kept.values)

    if function == "distinct":
        columns.append(stored(values, unify=False).column)
    offsets, rows, firsts = apply(arrange, columns, 8 * len(values), SORT_KEY_BYTE)
    items = taken(values, FixedColumn(rows))
    return lists_of(pa.list_(values.type), offsets, items), FixedColumn(firsts)

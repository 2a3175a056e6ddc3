"""Sorts, top-k and ranks. NaN lies between the values and the nulls, in both directions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...io.arrow_columns import from_arrow, has_column
from ...plan.dag import Node
from ...plan.expressions import Reference, Window, call
from ...plan.interning import Name
from ...plan.nodes import Sort, Source, TopK
from ...table.columns.layouts import Column, RowNumbers
from ...table.scalar.arithmetic import CAST
from ...table.specs import Ordering
from ...table.window import rank as ranks
from ..dispatch.dispatcher import dispatch
from ..dispatch.refusals import in_column
from . import gains
from .calls import arrow_call, replaces, settings_of
from .inputs import (
    Data,
    Tabular,
    Values,
    as_arrow,
    chunks_of,
    counted_types,
    position_of,
    require_values,
    shaped_like,
)
from .layouts import array_of, stored, with_one_dictionary
from .payload import collect_only, computed, rearranged, taken

SortKey = dict[str, Any]  # as pyarrow serialises one: target, order and null_placement
Keys = tuple[tuple[Name, Ordering], ...]

_DESCENDING, _AT_START, _AT_END = 1, 0, 1
_TIEBREAKERS = ("min", "max", "first", "dense")
_ASCENDING_KEY = {"target": ".", "order": 0, "null_placement": _AT_END}


def ordering_of(order: int, null_placement: int, **_: Any) -> Ordering:
    """Return the ordering for the serialised fields of a sort key or of ArraySortOptions."""
    return Ordering(order == _DESCENDING, null_placement == _AT_START, nan_beside_missing=True)


@replaces(pc.sort_indices, gains.SORTING)
def sort_indices(sample: pa.Array, data: Data, sort_keys: Sequence[SortKey] = ()) -> pa.Array:
    """The rows in stable order."""
    return _rows(data, sort_keys, Sort)


@replaces(pc.array_sort_indices, gains.SORTING)
def array_sort_indices(sample: Values, values: Values, **key: int) -> Values:
    """The rows of one array in stable order."""
    return shaped_like(sample, [_rows(values, [_ASCENDING_KEY | key], Sort)])


def _refusing_bad_keys(theirs: Callable[..., pa.Array]) -> Callable[..., pa.Array]:
    """pyarrow crashes on a Table with a key that it cannot select by, but raises for a batch."""

    @functools.wraps(theirs)
    def call(data: Any, *args: Any, **kwargs: Any) -> pa.Array:
        if isinstance(data, pa.Table) and not all(_is_plain(k) for k, _ in counted_types(data)):
            for batch in data.slice(0, 1).combine_chunks().to_batches():
                theirs(batch, *args, **kwargs)
        return theirs(data, *args, **kwargs)

    return call


def _is_plain(kind: pa.DataType) -> bool:
    return pa.types.is_primitive(kind) or kind in (pa.string(), pa.large_string())


def _select_k_in_pyarrow(data: Any, *args: Any, **kwargs: Any) -> pa.Array:
    if isinstance(data, pa.Table) and not len(data):  # pyarrow 25 fails on it.
        data = pa.RecordBatch.from_pylist([], data.schema)
    return _refusing_bad_keys(pc.select_k_unstable)(data, *args, **kwargs)


@replaces(functools.wraps(pc.select_k_unstable)(_select_k_in_pyarrow), gains.SELECTING)
def select_k_unstable(sample: Any, data: Data, k: int, sort_keys: Sequence[SortKey]) -> pa.Array:
    """The first `k` rows that `sort_indices` would give."""
    return _rows(data, sort_keys, functools.partial(TopK, k=k))


@replaces(pc.rank, gains.SORTING)
def rank(
    sample: pa.Array, values: Values, sort_keys: Sequence[SortKey] = (), tiebreaker: int = 2
) -> pa.Array:
    """NaN and null get ranks like any other value."""
    ordering = ordering_of(**(sort_keys or [_ASCENDING_KEY])[0])
    return _ranks(require_values(values), _TIEBREAKERS[tiebreaker], ordering)


def _extreme_k(theirs: Callable[..., pa.Array], order: str) -> Callable[..., pa.Array]:
    @functools.wraps(theirs)
    def call(
        values: Any,
        k: int,
        sort_keys: Any = None,
        null_placements: Any = None,
        *,
        memory_pool: pa.MemoryPool | None = None,
    ) -> pa.Array:
        def options() -> pc.SelectKOptions:
            names = [""] if sort_keys is None else list(sort_keys)
            places = ["at_end"] * len(names) if null_placements is None else null_placements
            keys = [(name, order, place) for name, place in zip(names, places, strict=True)]
            return pc.SelectKOptions(k, keys)

        def original(data: Any) -> pa.Array:
            return theirs(data, k, sort_keys, null_placements, memory_pool=memory_pool)

        def native(sample: pa.Array, data: Data) -> pa.Array:
            return _rows(data, settings_of(options())["sort_keys"], functools.partial(TopK, k=k))

        data = as_arrow(values)
        return dispatch(
            arrow_call(
                theirs.__name__, [data], gains.SELECTING_EXTREMES, native, original, args=[order]
            )
        )

    return call


top_k_unstable = _extreme_k(_refusing_bad_keys(pc.top_k_unstable), "descending")
bottom_k_unstable = _extreme_k(_refusing_bad_keys(pc.bottom_k_unstable), "ascending")


def sort_by(table: Any, sorting: str | Sequence[tuple[Any, ...]], **kwargs: Any) -> Tabular:
    """Return `table.sort_by(sorting)`, for a table, a record batch or a PyCapsule object.

    Args:
        table: Its columns may be of any type, string views included.
        sorting: A name, or `(name, order)` or `(name, order, null_placement)` for each key.
        kwargs: More arguments for SortOptions.
    """
    data = as_arrow(table)
    if not isinstance(data, Tabular):
        raise TypeError(f"expected a table, not {type(table).__name__}")
    given = [(sorting, "ascending")] if isinstance(sorting, str) else sorting
    options = pc.SortOptions(given, **kwargs)

    def native(sample: Tabular, data: Tabular) -> Tabular:
        columns, keys = _keys(data, settings_of(options)["sort_keys"])
        return rearranged(data, lambda source: Sort(source, keys), columns)

    def original(data: Tabular) -> Tabular:
        return data.take(pc.sort_indices(data, options=options))

    return dispatch(arrow_call("sort_by", [data], gains.SORTING, native, original, args=[given]))


def _rows(data: Data, sort_keys: Sequence[SortKey], step: Callable[[Node, Keys], Node]) -> pa.Array:
    columns, keys = _keys(data, sort_keys)
    source = Source({**columns, "rows": RowNumbers(len(data))}, len(data))
    return array_of(collect_only(step(source, keys), "rows").columns["rows"], pa.uint64())


def _as_table(data: Data, sort_keys: Sequence[SortKey]) -> tuple[Tabular, Sequence[SortKey]]:
    if pa.types.is_struct(getattr(data, "type", pa.null())):
        data = pa.Table.from_arrays(data.flatten(), schema=pa.schema(data.type))
    if not isinstance(data, Tabular):
        data, sort_keys = pa.table([data], [""]), [{**(sort_keys or [_ASCENDING_KEY])[0]}]
        sort_keys[0]["target"] = "[0]"
    return data, sort_keys


def _position(table: Tabular, key: SortKey) -> int:
    target = key["target"]
    return position_of(table, target[1:] if target[0] == "." else int(target[1:-1]))


def _keys(data: Data, sort_keys: Sequence[SortKey]) -> tuple[dict[Name, Column], Keys]:
    """Return the key columns. One that is a column of the data as it is has its payload's name."""
    data, sort_keys = _as_table(data, sort_keys)
    columns: dict[Name, Column] = {}
    keys = []
    for key in sort_keys:
        position = _position(data, key)
        values, label = data.column(position), data.field(position).name or None
        for part, column in enumerate(in_column(label, _comparable, values)):
            name = ("", position) if has_column(values.type) else ("key", position, part)
            columns[name] = column
            keys.append((name, ordering_of(**key)))
    return columns, tuple(keys)


def _comparable(values: Values) -> list[Column]:
    """Return columns that sort as the values do: a struct's fields, a dictionary's ranks."""
    if pa.types.is_struct(values.type) and values.type.num_fields:
        return [column for child in values.flatten() for column in _comparable(child)]
    if not pa.types.is_dictionary(values.type):
        return [stored(values).column]
    values = with_one_dictionary(values)
    dictionary = chunks_of(values)[0].dictionary
    places = _ranks(dictionary, "dense", Ordering(nan_beside_missing=True))
    if dictionary.null_count:
        places = pc.if_else(dictionary.is_valid(), places, None)
    return [from_arrow(taken(places, stored(values).column))]


def _ranks(values: Values, ties: str, ordering: Ordering) -> pa.Array:
    ranking = functools.partial(ranks.rank, how=ranks.Ranking(ties, ordering, rank_missing=True))
    places = call(CAST, Window(ranking, (Reference("values"),), sorts=True), np.dtype(np.int64))
    (found,) = computed([places], {"values": stored(values).column})
    return array_of(found, pa.uint64())

"""Moving the rows of Arrow data: flat columns go through a plan, and nested ones follow them."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from ...execute.apply import apply
from ...execute.collect import Table, collect
from ...execute.costs import STREAM_BYTE
from ...io.arrow_columns import from_arrow
from ...plan.dag import Expression, Node
from ...plan.expressions import Reference
from ...plan.interning import Name
from ...plan.nodes import Project, Source, Take
from ...runtime.errors import UnsupportedError
from ...table.columns.chunks import running_total
from ...table.columns.layouts import Column, FixedColumn, Loaded, RowNumbers
from ...table.columns.missing import validity_of
from ...table.lists import take_lists
from .inputs import Data, Values, as_array, chunks_of, columns_of, shaped_like
from .layouts import Stored, array_of, stored

LISTS = (pa.ListArray, pa.LargeListArray, pa.FixedSizeListArray)


class Payload:
    """Arrow columns that a plan only moves.

    Attributes:
        columns: What the plan must carry: `(label, position)` for each flat column, and row
            numbers if there are others.
    """

    def __init__(self, columns: list[Values], size: int, label: str = "", in_order: bool = False):
        """`in_order` promises that rows keep their order, so chunks keep their dictionaries."""
        self._given, self._label, self._in_order = columns, label, in_order
        self._flat: dict[int, Stored] = {}
        self.columns: dict[Name, Column] = {}
        for position, values in enumerate(columns):
            try:
                self._flat[position] = stored(values, unify=not in_order)
                self.columns[label, position] = self._flat[position].column
            except UnsupportedError:
                self.columns[label, "rows"] = RowNumbers(size)

    def arrays(self, result: Table) -> list[Values]:
        """Return the columns as the plan left them."""
        return [self._array(position, result) for position in range(len(self._given))]

    def _array(self, position: int, result: Table) -> Values:
        if position in self._flat:
            return self._flat[position].restore(result.columns[self._label, position])
        values, rows = self._given[position], result.columns[self._label, "rows"]
        assert isinstance(rows, FixedColumn)
        if self._in_order and len(chunks_of(values)) > 1:
            return _take_from_each_chunk(values, rows)
        return _take_nested(as_array(values), rows)


def collect_only(plan: Node, *names: Name) -> Table:
    """Run a plan for these columns."""
    return collect(Project(plan, {name: Reference(name) for name in names}))


def computed(results: Sequence[Expression], columns: Mapping[Name, Column]) -> list[Loaded]:
    """Return the values of expressions over one or more columns of the same length."""
    source = Source(dict(columns), len(next(iter(columns.values()))))
    found = collect(Project(source, {("result", at): each for at, each in enumerate(results)}))
    return [found.columns["result", at] for at in range(len(results))]


def rearranged(
    data: Data,
    step: Callable[[Node], Node],
    keys: Mapping[Name, Column] | None = None,
    in_order: bool = False,
) -> Data:
    """Return the data after a step that moves rows, which may also read `keys`."""
    payload = Payload(columns_of(data), len(data), in_order=in_order)
    if not payload.columns:
        raise UnsupportedError("a table without columns")
    source = Source({**payload.columns, **(keys or {})}, len(data))
    return shaped_like(data, payload.arrays(collect_only(step(source), *payload.columns)))


def taken(data: Data, indices: Column, in_order: bool = False) -> Data:
    """Return the rows at `indices`, where a missing one gives nulls."""
    return rearranged(data, lambda source: Take(source, indices), in_order=in_order)


def decoded(values: Values) -> Values:
    """Return a dictionary's values in place of its indices, and any other type as it is."""
    if not pa.types.is_dictionary(values.type):
        return values
    chunks = [taken(chunk.dictionary, from_arrow(chunk.indices)) for chunk in chunks_of(values)]
    return shaped_like(values, [pa.chunked_array(chunks)])


def offsets_of(lists: pa.Array) -> np.ndarray:
    """Return where each list starts in `lists.values`, and where the last one ends."""
    if isinstance(lists, pa.FixedSizeListArray):
        return np.arange(lists.offset, lists.offset + len(lists) + 1) * lists.type.list_size
    return lists.offsets.to_numpy() if len(lists) else np.zeros(1, np.int64)


def lists_of(
    kind: pa.DataType, offsets: np.ndarray, items: Values, is_valid: pa.Array | None = None
) -> pa.Array:
    """Return lists of this type over new items. The offsets start at 0."""
    buffers = [_bits(is_valid)]
    if not pa.types.is_fixed_size_list(kind):
        width = pa.int64() if pa.types.is_large_list(kind) else pa.int32()
        buffers.append(pa.array(offsets).cast(width).buffers()[1])
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers, children=[as_array(items)])


def _bits(flags: pa.Array | None) -> pa.Buffer | None:
    """Joining one array moves its first bit to the start of a buffer."""
    return None if flags is None else pa.concat_arrays([flags]).buffers()[1]


def _take_from_each_chunk(values: pa.ChunkedArray, rows: FixedColumn) -> pa.ChunkedArray:
    starts, numbers = running_total(map(len, values.chunks)), np.asarray(rows.values)
    validity = validity_of(rows)
    ascending = numbers if validity is None else np.maximum.accumulate(numbers)
    cuts = [0, *ascending.searchsorted(starts[1:])]
    chunks = []
    for chunk, first, (start, stop) in zip(values.chunks, starts, pairwise(cuts), strict=False):
        if start < stop:
            valid = None if validity is None else validity[start:stop]
            chunks.append(taken(chunk, FixedColumn(numbers[start:stop] - first, valid)))
    return pa.chunked_array(chunks, values.type)


def _take_nested(values: pa.Array, rows: FixedColumn) -> pa.Array:
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(taken(values.storage, rows))
    if not len(values):
        return pa.nulls(len(rows), kind)
    if not isinstance(values, (pa.StructArray, *LISTS)):
        # Unions and a few rare types have no column, nor any children that could be moved alone.
        return values.take(array_of(FixedColumn(rows.values, validity_of(rows)), pa.int64()))
    is_valid = None
    if values.null_count or validity_of(rows) is not None:
        is_valid = taken(values.is_valid(), rows).fill_null(False)
    if isinstance(values, pa.StructArray):
        children = [taken(values.field(at), rows) for at in range(kind.num_fields)]
        return pa.Array.from_buffers(kind, len(rows), [_bits(is_valid)], children=children)
    if isinstance(values, pa.FixedSizeListArray):
        rows = FixedColumn(np.maximum(rows.values, 0))  # Even a null list has its items.
    given = [FixedColumn(offsets_of(values)), rows]
    offsets, items = apply(
        lambda offsets, rows: take_lists(offsets.values, rows.values), given, 0, STREAM_BYTE
    )
    return lists_of(kind, offsets, taken(values.values, FixedColumn(items)), is_valid)

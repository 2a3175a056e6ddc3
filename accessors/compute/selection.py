"""Choosing rows: by a mask, by an expression, by their numbers, or by having no null."""

import functools
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...io.arrow_columns import from_arrow, value_dtype
from ...plan.dag import Expression
from ...plan.expressions import Literal, Reference, call
from ...plan.interning import Name
from ...plan.nodes import Filter, Source
from ...runtime.errors import UnsupportedError
from ...table.columns.layouts import Column, FixedColumn, RowNumbers
from ...table.scalar.comparison import COMPARISONS
from ...table.scalar.logic import FILL_MISSING
from ..dispatch.dispatcher import dispatch
from . import gains
from .calls import arrow_call, replaces
from .inputs import (
    Data,
    Tabular,
    Values,
    as_array,
    as_arrow,
    as_table,
    chunks_of,
    columns_of,
    shaped_like,
)
from .layouts import array_of
from .payload import collect_only, rearranged, taken
from .predicates import predicate_of

_EMIT_NULL = 1


@replaces(pc.filter, gains.FILTERING)
def _filter_by_mask(
    sample: Data, data: Data, mask: Values, null_selection_behavior: int = 0
) -> Data:
    if len(mask) != len(data):
        raise pa.ArrowInvalid("Filter inputs must all be the same length")
    if not pa.types.is_boolean(mask.type):
        raise UnsupportedError(f"a mask of type {mask.type}")
    # The bits of all chunks are a sixty-fourth of one column, so joining them costs nothing.
    mask = as_array(mask)
    if null_selection_behavior == _EMIT_NULL and mask.null_count:
        columns: dict[Name, Column] = {"rows": RowNumbers(len(data)), "mask": from_arrow(mask)}
        plan = Filter(Source(columns, len(data)), call(FILL_MISSING, Reference("mask"), True))
        rows, kept = collect_only(plan, *columns).columns.values()
        assert isinstance(rows, FixedColumn)
        result = taken(data, FixedColumn(rows.values, kept.validity), in_order=True)
    else:
        result = _where(data, mask)
    return shaped_like(sample, [result]) if isinstance(data, Values) else result


@functools.wraps(pc.filter)
def filter(*args: Any, **kwargs: Any) -> Any:
    """Also takes an Expression, as `Table.filter` does."""
    if len(args) > 1 and isinstance(args[1], pc.Expression):
        args = (as_arrow(args[0]), *args[1:])
        if isinstance(args[0], Tabular):
            return _filter_by_expression(*args, **kwargs)
    return _filter_by_mask(*args, **kwargs)


def _filter_by_expression(
    table: Tabular, expression: pc.Expression, null_selection_behavior: str = "drop"
) -> Tabular:
    """As in `Table.filter`, a row is dropped where the expression is null, whatever is asked."""

    def native(_: None, table: Tabular) -> Tabular:
        try:
            predicate, keys = predicate_of(expression, table)
        except UnsupportedError:
            return _filter_by_mask(table, as_array(_evaluate(expression, as_table(table))))
        return rearranged(table, lambda rows: Filter(rows, predicate), keys, in_order=True)

    def original(table: Tabular) -> Tabular:
        return table.filter(expression, null_selection_behavior)

    return dispatch(arrow_call("filter", [table], gains.STREAMING, native, original, sample=None))


@functools.wraps(pc.take)
def take(
    data: Any, indices: Any, *, boundscheck: bool = True, memory_pool: pa.MemoryPool | None = None
) -> Data:
    """Bounds are always checked."""

    def native(sample: Data, data: Data, indices: Values) -> Data:
        if not pa.types.is_integer(indices.type):
            raise UnsupportedError(f"indices of type {indices.type}")
        try:
            result = taken(data, from_arrow(indices))
        except IndexError as error:
            raise pa.ArrowIndexError(str(error)) from None
        return shaped_like(sample, [result]) if isinstance(data, Values) else result

    data, indices = as_arrow(data), as_arrow(indices)
    original = functools.partial(pc.take, memory_pool=memory_pool)
    rows = len(indices) if isinstance(indices, Data) else 0
    return dispatch(
        arrow_call("take", [data, indices], gains.STREAMING, native, original, rows=rows)
    )


@replaces(pc.drop_null, gains.DROPPING)
def drop_null(sample: Data, data: Data) -> Data:
    """Keep the rows that have a value in every column."""
    masks = [as_array(_is_valid(values)) for values in columns_of(data) if values.null_count]
    if not masks:
        return data
    return _where(data, functools.reduce(pc.and_, masks))


@replaces(pc.indices_nonzero, gains.STREAMING)
def indices_nonzero(sample: pa.Array, values: Values) -> pa.Array:
    """The rows that are neither zero, false nor null."""
    column, dtype = from_arrow(values), value_dtype(values.type)
    assert dtype is not None
    if dtype.kind == "V":
        raise UnsupportedError(f"values of type {values.type}")
    test: Expression = Reference("values")
    if dtype.kind != "b":
        test = call(COMPARISONS["!="], test, Literal(dtype.type(0)))
    columns: dict[Name, Column] = {"rows": RowNumbers(len(values)), "values": column}
    rows = collect_only(Filter(Source(columns, len(values)), test), "rows").columns["rows"]
    return array_of(rows, pa.uint64())


def _where(data: Data, mask: pa.BooleanArray) -> Data:
    keys: dict[Name, Column] = {"mask": from_arrow(mask)}
    return rearranged(data, lambda rows: Filter(rows, Reference("mask")), keys, in_order=True)


def _is_valid(values: Values) -> Values:
    """A null in a dictionary does not count, only one among its indices."""
    if pa.types.is_dictionary(values.type):
        values = pa.chunked_array([chunk.indices for chunk in chunks_of(values)])
    return values.is_valid()


def _evaluate(expression: pc.Expression, table: pa.Table) -> pa.ChunkedArray:
    """pyarrow computes an expression that has no translation, on its own threads."""
    from pyarrow import acero

    steps = [
        acero.Declaration("table_source", acero.TableSourceNodeOptions(table)),
        acero.Declaration("project", acero.ProjectNodeOptions([expression])),
    ]
    mask = acero.Declaration.from_sequence(steps).to_table().column(0)
    if not pa.types.is_boolean(mask.type):
        raise pa.ArrowTypeError(f"Filter expression must evaluate to bool, not {mask.type}")
    return mask

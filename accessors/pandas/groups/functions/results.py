"""What `agg`, `transform`, `apply` and `filter` make of a function's result."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from .....device import unchecked
from .....plan.expressions import all_of, call
from .....plan.nodes import Filter
from .....runtime.errors import UnsupportedError
from .....table.columns.layouts import FixedColumn, Loaded
from .....table.columns.missing import both_valid, with_validity
from .....table.columns.operands import BOOL, FLOAT64, INT64
from .....table.scalar.nulls import NOT_EMPTY, SOMEWHERE
from .....table.specs import Equality
from .....table.window.partition import Partition
from .....thread.operators import maximum
from ...expressions.functions import notna
from ...expressions.terms import Term, exact
from ...expressions.values.examples import example, rehearsed
from ...frames.arguments import blaming, require_simple_columns
from ...frames.columns import Dtype, Storage, number_dtype, storage_of
from ...frames.fields import Field
from ...frames.frame import Frame
from ...frames.result_dtypes import DtypeRule, gapped_rule
from ...frames.row_labels import Renumbered
from ...frames.templates import is_plain
from ..aggregation import Formula, aggregate
from ..grouped import Grouped
from ..windowing import Windows, showing
from .joining import joined, keys_are_filled
from .operands import checked
from .stand_ins import Column, StandIn, Value
from .subsets import ALL_ROWS
from .tables import Table, term_for
from .tracer import Tracer
from .vocabulary import Array, Record, traced

Arguments = tuple[Sequence[Any], Mapping[str, Any]]


def tracer_of(grouped: Grouped, may_see_frames: bool = False) -> Tracer:
    """Start tracing, unless the result has more to it than values and labels."""
    if not is_plain(grouped.frame.template):
        raise UnsupportedError("a function of the groups of a subclass, or with `attrs` or flags")
    if grouped.grouping.equality is Equality.BITS:
        raise UnsupportedError("a function of groups whose keys are floats in Arrow")
    return Tracer(grouped, may_see_frames)


def formula(tracer: Tracer, position: int, function: Any, given: Arguments = ((), {})) -> Formula:
    """Return what `agg` computes for a function of one column."""
    with blaming(tracer.frame, position):
        column = _column(tracer, position)
        source, term = column._term, _single(traced(function, column, *given))._term
        rule = _rule_in_agg(source.dtype, term.dtype)
        if source.with_gaps is not None and rule != _rule_in_agg(FLOAT64, term.dtype):
            raise UnsupportedError(f"a function of {source.dtype} values that may have gaps")
        if storage_of(source.dtype) is Storage.MASKED and term.dtype.kind == "f":
            cause = "only NaN, which takes the dtype of its column"
            known = call(SOMEWHERE, term.expression, notna(term).expression, cause)
            term = replace(term, expression=known)
    return _formula(tracer, position, term, rule)


def transformed(grouped: Grouped, function: Any, given: Arguments) -> Frame:
    """Plan `transform`, which calls the function with each column."""
    positions = grouped.value_positions()
    tracer, terms, dtypes = tracer_of(grouped, not grouped.frame.is_series), [], set()
    if not positions:
        raise UnsupportedError("no column of values")
    require_simple_columns(grouped.frame)
    if not grouped.grouping.drop_missing and any(
        getattr(key.dtype, "na_value", None) is pd.NA for key in grouped.keys
    ):
        raise UnsupportedError(
            "`dropna=False` for keys that may be NA, which pandas cannot compare"
        )
    for position in positions:
        with blaming(grouped.frame, position):
            result = traced(function, _column(tracer, position), *given)
            if isinstance(result, Value):
                terms.append(tracer.spread(_outside_agg(result)))
                dtypes.add(terms[-1].dtype)
            else:
                is_array = isinstance(result, Array) and grouped.frame.is_series
                terms.append(result._term if is_array else _all_rows(result)._term)
    kinds = {grouped.frame.fields[at].dtype for at in positions}
    is_alike = len(kinds) == 1 and all(isinstance(each, np.dtype) for each in kinds)
    if not grouped.frame.is_series and (
        len(dtypes) > 1 or not (is_alike or kinds <= {INT64, FLOAT64})
    ):
        raise UnsupportedError("columns that pandas may give a function in a common dtype")
    windows = Windows(tracer.grouped)
    fields = [_of_members(windows, term) for term in terms]
    return showing(windows.frame(), positions, fields)


def filtered(grouped: Grouped, function: Any, given: Arguments) -> Frame:
    """Plan `filter`, whose function also sees the keys."""
    frame, tracer = grouped.frame, tracer_of(grouped)
    is_whole = frame.is_series or grouped.selection is None
    positions = range(len(frame.fields)) if is_whole else grouped.value_positions()
    if not grouped.grouping.drop_missing and keys_are_filled(grouped):
        raise UnsupportedError("a filter of groups with `dropna=False`")
    passes = _single(traced(function, _group(tracer, positions), *given))._term
    if passes.dtype != BOOL:
        raise UnsupportedError("a filter that does not give bool")
    keeps = all_of([tracer.spread(passes).expression, *keys_are_filled(grouped)])
    frame = tracer.frame.with_rows(Filter(tracer.frame.plan, keeps), in_order=True)
    if frame.index.may_keep_frequency:
        raise UnsupportedError("a filter of groups under an index with a frequency")
    return frame if is_whole else frame.taken(positions)


def applied(grouped: Grouped, function: Any, given: Arguments) -> Frame:
    """Plan `apply`, for a function that gives a value, a Series of values, or rows."""
    tracer, is_series = tracer_of(grouped), grouped.frame.is_series
    result = traced(function, _group(tracer, grouped.value_positions()), *given)
    if isinstance(result, Record) and not is_series:
        return _records(tracer, result)
    if isinstance(result, Column | Table):
        return joined(tracer, result)
    if not grouped.as_index:
        raise UnsupportedError("`apply` with `as_index=False`")
    term = _outside_agg(_single(result))
    request = _formula(tracer, 0 if is_series else None, term, DtypeRule(term.dtype))
    return aggregate(tracer.grouped, [request], "size")


def _records(tracer: Tracer, record: Record) -> Frame:
    """pandas stacks the Series, so all their values get one dtype."""
    terms, grouped = [_outside_agg(each) for each in record._values.values()], tracer.grouped
    dtypes, labels = {each.dtype for each in terms}, list[Hashable](record._values)
    if not dtypes <= {INT64, FLOAT64}:
        raise UnsupportedError("a Series of other values than int64 and float64")
    dtype = np.result_type(*dtypes)
    requests = [_formula(tracer, None, Term(e.cast(dtype), dtype), DtypeRule(dtype)) for e in terms]
    result = aggregate(replace(grouped, as_index=True), requests, "size")
    if not grouped.as_index:
        names = list(grouped.key_names)
        if names != list(grouped.key_labels) or not all(
            type(n) is str and n not in labels for n in names
        ):
            raise UnsupportedError("`as_index=False` with other keys than columns of their own")
        keys, labels = [result.index.level(at) for at in range(len(names))], names + labels
        result = replace(result, fields=[*keys, *result.fields], index=Renumbered())
    template = pd.DataFrame(columns=labels)
    return replace(result, template=template, columns=template.columns, name=None)


def _column(tracer: Tracer, position: int) -> Column:
    frame = tracer.frame
    name = frame.name if frame.columns is None else frame.columns[position]
    return Column(tracer, ALL_ROWS, term_for(frame.fields[position]), name)


def _group(tracer: Tracer, positions: Sequence[int]) -> StandIn:
    frame = tracer.frame
    if frame.columns is None:
        return _column(tracer, 0)
    require_simple_columns(frame)
    labels = frame.columns.tolist()
    return Table(tracer, ALL_ROWS, {labels[at]: frame.fields[at] for at in positions})


def _single(result: Any) -> Value:
    if not isinstance(result, Value):
        raise UnsupportedError("a function that does not reduce a group to one of its values")
    return result


def _all_rows(result: Any) -> Column:
    if not isinstance(result, Column) or result._rows != ALL_ROWS:
        raise UnsupportedError("a function that gives neither one value nor one for each row")
    if result._term.dtype.kind == "O" and storage_of(result._term.dtype) is Storage.OPAQUE:
        raise UnsupportedError("a function that gives Python objects")
    return result


def _outside_agg(value: Value) -> Term:
    """pandas spells the NaN of float32 now as that, now as float64."""
    term = value._term
    if term.dtype != np.float32:
        return term
    return checked(term, notna(term), "a float32 that is NaN, which may change the dtype")


def _formula(tracer: Tracer, position: int | None, term: Term, rule: DtypeRule) -> Formula:
    value = call(NOT_EMPTY, term.expression)
    return Formula(position, tracer.reductions_in(value), value, rule)


@lru_cache(maxsize=256)
def _rule_in_agg(column: Dtype, value: Dtype) -> DtypeRule:
    """`agg` tries to give results the kind of array of their column, and if they fit its dtype."""
    is_coded = isinstance(column, pd.CategoricalDtype) and column.categories.dtype != "str"
    if not is_coded and not isinstance(column, pd.ArrowDtype):
        scalar = example(value).iloc[0]
        dtype = rehearsed(lambda: example(column).groupby([0]).agg(lambda _: scalar)).dtype
        if dtype == value:
            return DtypeRule(value)
        if isinstance(dtype, np.dtype) and dtype == column and value.kind in "iuf":
            if dtype.kind == value.kind or (dtype.kind == "u" and dtype.itemsize < 8):
                return DtypeRule(value, dtype)
        elif storage_of(dtype) is Storage.MASKED and number_dtype(dtype) == value:
            return DtypeRule(dtype)
    raise UnsupportedError(f"a function that makes {value} of {column} values")


def _of_members(windows: Windows, term: Term) -> Field:
    return windows.field(gapped_rule(term.dtype), _without_dropped_rows, exact(term))


def _without_dropped_rows(partition: Partition, column: Loaded) -> Loaded:
    members, size = partition.members, partition.size
    if not size or not (members is None or unchecked.reduce(unchecked.raw(members), size, maximum)):
        raise UnsupportedError("no row has a group")
    if members is None:
        return column
    if isinstance(column, FixedColumn):
        column = replace(column, values=unchecked.copy(column.values))
    return with_validity(column, both_valid(column.validity, members))

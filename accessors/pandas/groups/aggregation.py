"""The step from groups to a frame with one row, or a few, for each of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ....plan.dag import Expression, Node
from ....plan.expressions import Reference, call
from ....plan.interning import Name, symbol
from ....plan.nodes import Aggregate, Check, Extend, Sort, Stack
from ....runtime.errors import UnsupportedError
from ....table.groupby.aggregations import aggregation_of
from ....table.groupby.definition import as_count
from ....table.scalar.decimals import DECIMAL_AS_FLOAT
from ....table.scalar.logic import FILL_MISSING
from ....table.scalar.lookup import LOOKUP
from ....table.specs import Equality, Ordering, Reduction
from ..frames import quirks
from ..frames.arguments import blaming
from ..frames.boxed import Boxed
from ..frames.columns import Storage, from_pandas, is_text, storage_of
from ..frames.fields import Field, OnHost
from ..frames.frame import Frame
from ..frames.result_dtypes import DtypeRule, aggregation_rule, is_decimal
from ..frames.row_labels import GroupLabels, Renumbered, SourceLabels, has_misleading_name
from ..internals import values_of
from . import float32_means
from .bins_of_groups import BinsOfGroups, with_bins_between
from .exact_keys import SOLE_INTEGER, is_rounded
from .grouped import Grouped
from .levels import SeveralKeys, labels_of, with_zeros_checked
from .naming import as_installed
from .rehearsal import template_of
from .result_checks import (
    ResultCheck,
    checks_for,
    has_every_key,
    has_groups,
    has_one_zero,
    has_text,
)
from .unobserved import with_all_categories

_EXTREMES = (Reduction("min"), Reduction("max"))


class ColumnReduction(NamedTuple):
    """One reduction: the position of the column to reduce, if any, and how.

    `name` is pandas' name for it, if that is not `how.kind`.
    """

    position: int | None
    how: Reduction
    name: str | None = None


class Formula(NamedTuple):
    """A `value` computed from several `reductions`, and labelled as the column at `position`."""

    position: int | None
    reductions: Mapping[Name, tuple[Name, Reduction]]
    value: Expression
    rule: DtypeRule


class Stacking(NamedTuple):
    """Gives each group a row for each label of `level`.

    Attributes:
        columns: For each column of the result, the positions of the requests that fill it.
        positions: The columns of the input whose labels they take.
    """

    level: pd.Index
    columns: Sequence[Sequence[int]]
    positions: Sequence[int]


class _Output(NamedTuple):
    """A reduction as the plan has it. One that picks values also picks a scan's `exact` ones."""

    source: Name
    how: Reduction
    field: Field
    checks: Sequence[ResultCheck] = ()
    missing_is_true: bool = False
    witnesses: Sequence[Reduction] = ()
    exact: Name = None


def aggregate(
    grouped: Grouped,
    requests: Sequence[ColumnReduction | Formula],
    call: str,
    /,
    *args: Any,
    stacking: Stacking | None = None,
    keywords: dict[str, Any] | None = None,
) -> Frame:
    """Add a step that computes `requests`, labelled as pandas' `call(*args, **keywords)` is."""
    outputs, formulas, fields = [], {}, []
    for request in requests:
        if isinstance(request, Formula):
            formulas[name := symbol(request.value, request.rule)] = request
            fields.append(Field(name, request.rule.dtype, rule=request.rule))
            continue
        with blaming(grouped.frame, request.position):
            grouped, field = _operand(grouped, request)
            outputs.append(_output(grouped, request, field, by_block=call != "agg"))
            fields.append(outputs[-1].field)
    plan, index = _plan(grouped, outputs, formulas)
    positions = [request.position for request in requests if request.position is not None]
    if stacking is not None:
        plan, index, fields = _stacked(plan, index, fields, stacking)
        index = replace(index, codes_gaps=call == "quantile")
        positions = list(stacking.positions)
    elif call in ("agg", "ohlc"):
        positions = list(dict.fromkeys(positions))

    inputs, template = (
        grouped.frame.inputs,
        template_of(grouped, positions, call, args, keywords or {}),
    )
    if template.ndim == 1:
        return Frame(plan, inputs, fields, index, template, None, template.name)
    if not grouped.as_index:
        fields = _keys_as_columns(index, template.columns, len(fields)) + fields
    if len(fields) != len(template.columns):
        raise UnsupportedError("repeated labels in the result")
    labels = index if grouped.as_index else Renumbered()
    return Frame(plan, inputs, fields, labels, template, template.columns)


def as_labels(grouped: Grouped) -> list[Field]:
    """Return the fields of the keys in the result, where Python strings have become `str`."""
    if grouped.has_object_index:
        raise UnsupportedError("an index of Python objects as the labels of groups")
    return list(map(_as_label, grouped.keys))


def _as_label(key: Field) -> Field:
    if key.on_host is None and key.dtype != np.dtype(object):
        return replace(key, stored=None, gaps=None)
    if key.dtype != np.dtype(object):
        return Field(key.name, key.dtype)
    inferred = pd.Index([""]).dtype
    if not isinstance(inferred, pd.StringDtype):
        raise UnsupportedError("object keys while `future.infer_string` is off")
    return Field(key.name, inferred)


def _operand(grouped: Grouped, request: ColumnReduction) -> tuple[Grouped, Field]:
    """Return what a request reads. pandas takes the mean of a file's decimals in floats."""
    field = grouped.keys[0] if request.position is None else grouped.frame.fields[request.position]
    is_scanned_decimal = isinstance(field.dtype, Boxed) and is_decimal(field.dtype)
    if request.how.kind != "mean" or not is_scanned_decimal:
        return grouped, field
    kind = field.dtype.pyarrow_dtype  # type: ignore[attr-defined]
    floats = call(DECIMAL_AS_FLOAT, Reference(field.name), kind.precision, kind.scale)
    frame, field = grouped.frame.computed(floats, pd.ArrowDtype(pa.float64()))
    return replace(grouped, frame=frame), field


def _output(grouped: Grouped, request: ColumnReduction, field: Field, *, by_block: bool) -> _Output:
    name, (position, how, _) = _name_of(grouped, request), request
    if position is None:
        return _Output(field.name, how, Field(name, np.dtype(np.int64)))
    frame = grouped.frame
    rule = aggregation_rule(request.name or how.kind, how, field.dtype, grouped.has_empty_groups)
    how = as_installed(how, request.name, field.dtype, in_groups=True)
    if float32_means.may_widen(how.kind, field.dtype):
        rule = float32_means.RULE
    if rule.narrower is not None and by_block:
        rule = rule._replace(block=grouped.blocks.get(position))
    is_strict = how.min_count > 1 or (not how.skip_missing and how.kind in ("min", "max"))
    if is_strict and is_text(field.dtype):
        raise UnsupportedError("`min_count` or `skipna` on strings")
    on_host, checks = field.on_host, list(checks_for(how, field.dtype, rule))
    if on_host and how.kind in ("first", "last"):
        source = on_host.filled_rows if how.skip_missing else on_host.rows
        return _Output(source, how, Field(name, field.dtype, on_host._replace(rows=name)))
    if how.kind in ("idxmin", "idxmax"):
        labels = _row_labels(frame)
        if labels.on_host:
            picked = Field(name, labels.dtype, labels.on_host._replace(rows=name))
            return _Output(field.name, replace(how, other=labels.carrier), picked, checks)
        how, rule = replace(how, other=labels.name), DtypeRule(labels.dtype, keeps_nan=True)
    if how.kind == "nunique" and isinstance(field.dtype, pd.ArrowDtype):
        how = replace(how, equality=Equality.BITS)
    source = field.presence if how.kind == "count" else field.name
    is_logical = how.kind in ("any", "all") and not how.skip_missing
    missing_is_true = is_logical and isinstance(field.dtype, np.dtype)
    witnesses = float32_means.witnesses(grouped, how.kind, field.dtype)
    is_count = aggregation_of(how).dtype is as_count and isinstance(rule.dtype, np.dtype)
    result, exact = Field(name, rule.dtype, rule=None if is_count else rule), None
    if field.stored and is_rounded(field) and how.kind in ("first", "last", "min", "max"):
        exact, nullable = field.stored.name, field.stored.field.with_nullable(True)
        stored = field.stored._replace(field=nullable, name=symbol(name, "exact"))
        result = replace(result, stored=stored)
    return _Output(source, how, result, checks, missing_is_true, witnesses, exact)


def _name_of(grouped: Grouped, request: ColumnReduction) -> Name:
    source = None if request.position is None else grouped.frame.fields[request.position].name
    return grouped.frame.symbol(source, request.how, request.name, *(k.name for k in grouped.keys))


def _row_labels(frame: Frame) -> Field:
    """Return the labels that idxmin and idxmax pick from."""
    index = frame.index
    source = index.index if isinstance(index, SourceLabels) else None
    if isinstance(source, pd.RangeIndex) and (source.start, source.step) == (0, 1):
        return Field(frame.inputs.rows, np.dtype(np.int64))
    if isinstance(source, pd.MultiIndex):
        rows = frame.inputs.rows
        return Field(rows, np.dtype(object), OnHost(partial(_tuples, source), rows, rows))
    labels = index.level(0)
    if len(index.names) > 1 or storage_of(labels.dtype) is Storage.OPAQUE:
        raise UnsupportedError("row labels that are Python objects, or the keys of earlier groups")
    return labels


def _tuples(labels: pd.MultiIndex, rows: np.ndarray) -> np.ndarray:
    if (rows < 0).any():
        raise UnsupportedError("a row without a label of a MultiIndex")
    # The integers of a level become floats if any row lacks one, so such rows are taken along.
    gaps = [codes.argmin() for codes in labels.codes if len(codes) and codes.min() < 0]
    return labels.take(np.append(rows, np.array(gaps, rows.dtype))).to_numpy()[: len(rows)].copy()


def _plan(
    grouped: Grouped, outputs: Sequence[_Output], formulas: Mapping[Name, Formula]
) -> tuple[Node, GroupLabels]:
    """Return the plan with a row for each of pandas' groups, and the labels of those."""
    reductions = {name: how for each in formulas.values() for name, how in each.reductions.items()}
    means = {}
    for each in outputs:
        name, rule = each.field.name, each.field.rule
        tests = [symbol(name, how) for how in each.witnesses]
        if rule and rule.as_stored:
            name = symbol(name, "in float64")
            means[each.field.name] = float32_means.Witnessed(name, tests[0], tests[1], rule.block)
        for new, how in zip((name, *tests), (each.how, *each.witnesses), strict=True):
            reductions[new] = each.source, how
        if each.field.stored:
            reductions[each.field.stored.name] = each.exact, each.how
    checks: list[tuple[Callable[..., None], tuple[Name, ...]]] = []
    for each in outputs:
        for test, witnesses in each.checks:
            shown = {(each.source, kind): (each.source, Reduction(kind)) for kind in witnesses}
            reductions.update(shown)  # type: ignore[arg-type]
            checks.append((test, tuple(shown) or (each.field.name,)))
    keys, rows, bins = as_labels(grouped), with_zeros_checked(grouped), grouped.bins
    is_unsorted = bins is not None and bins.in_time_order and not bins.are_sorted
    if bins and is_unsorted and any(aggregation_of(o.how).follows_order for o in outputs):
        rows = Sort(rows, ((bins.times.name, Ordering()),))
    names = tuple(key.name for key in keys)
    filled = {name: each.value for name, each in formulas.items()}
    for at, key in enumerate(grouped.keys):
        if key.stored and is_rounded(key):  # These are only computed if the keys are written.
            ends = {symbol(key.stored.name, how, *names): how for how in _EXTREMES}
            reductions |= {name: (key.stored.name, how) for name, how in ends.items()}
            sole = call(SOLE_INTEGER, *map(Reference, (key.name, *ends)), key.stored.field.name)
            filled[name := symbol(sole)] = sole
            keys[at] = replace(keys[at], stored=key.stored._replace(name=name))
    plan = _in_pandas_order(Aggregate(rows, names, reductions, grouped.grouping), grouped, keys)
    plan = float32_means.narrowed(plan, means) if means else plan
    if any(each.how.kind in ("corr", "cov") for each in outputs):
        checks.append((has_groups, names[:1]))
    checks += [(has_text, (key.name,)) for key in grouped.keys if key.dtype == np.dtype(object)]
    # Arrow's two zeros are sorted as they first appear. Dask gives others their sign afterwards.
    is_by_bits = grouped.grouping.equality is Equality.BITS
    if len(keys) > 1 and (grouped.grouping.sort if is_by_bits else not grouped.is_partitioned):
        checks += [(has_one_zero, (key.name,)) for key in keys if key.dtype.kind == "f"]
    for test, columns in checks:
        plan = Check(plan, test, columns)
    filled |= {
        each.field.name: call(FILL_MISSING, Reference(each.field.name), True)
        for each in outputs
        if each.missing_is_true
    }
    plan = Extend(plan, filled) if filled else plan
    index = labels_of(grouped, keys)
    if bins is None:
        return plan, index
    index = BinsOfGroups(**vars(index)) if bins.in_each_group else index
    return _decoded(plan, index, names.index(bins.key.name), bins.labels)


def _in_pandas_order(step: Aggregate, grouped: Grouped, keys: list[Field]) -> Node:
    """Return the plan whose groups are pandas' groups, in pandas' order."""
    names, grouping = step.keys, step.grouping
    if grouped.bins and grouped.bins.in_each_group:
        return with_bins_between(step, grouped.bins)
    if grouped.has_empty_groups:
        if len(names) > 1 and any(at in grouped.key_names for at in range(len(names))):
            raise UnsupportedError("unobserved categories beside a key labelled by a position")
        if grouped.bins is not None:
            keys = [Field(names[0], pd.CategoricalDtype(pd.RangeIndex(len(grouped.bins.labels))))]
        spread = with_all_categories(step, keys)
        is_mixed = len({isinstance(key.dtype, pd.CategoricalDtype) for key in keys}) > 1
        is_at_risk = is_mixed and grouping.drop_missing and not grouped.is_partitioned
        if is_at_risk and not grouping.sort and quirks.counts_rows_with_missing_keys():
            for name in names:
                spread = replace(spread, child=Check(spread.child, has_every_key, (name,)))
        return spread
    if grouping.sort and grouping.equality is Equality.BITS:
        # Floats that are told apart by their bits still go in the order of their values.
        by_appearance = replace(step, grouping=replace(grouping, sort=False))
        return Sort(by_appearance, tuple((name, Ordering()) for name in names))
    return step


def _decoded(plan: Node, index: GroupLabels, position: int, level: Any) -> tuple[Node, GroupLabels]:
    """Replace the key at `position`, which holds positions in `level`, by the labels there."""
    keys, labels = list(index.keys), Field(symbol(plan, "label", position), level.dtype)
    codes, keys[position] = keys[position].name, labels
    plan = Extend(
        plan, {labels.name: call(LOOKUP, Reference(codes), from_pandas(values_of(level)))}
    )
    return plan, replace(index, keys=keys, coded={**index.coded, position: (codes, level)})


def _stacked(
    plan: Node, index: GroupLabels, fields: Sequence[Field], stacking: Stacking
) -> tuple[Node, GroupLabels, list[Field]]:
    level, turn = stacking.level, Field(symbol("turn", plan), np.dtype(np.int64))
    stacked = [
        replace(fields[column[0]], name=symbol(plan, at))
        for at, column in enumerate(stacking.columns)
    ]
    columns = {
        field.name: tuple(fields[at].name for at in column)
        for field, column in zip(stacked, stacking.columns, strict=True)
    }
    if type(index) is GroupLabels and not index.coded:  # One key becomes a MultiIndex here.
        index = SeveralKeys(**vars(index))
    index = replace(index, keys=[*index.keys, turn], key_names=[*index.key_names, level.name])
    plan = Stack(plan, columns, turn.name, len(level))
    return *_decoded(plan, index, len(index.keys) - 1, level), stacked


def _keys_as_columns(index: GroupLabels, labels: pd.Index, values: int) -> list[Field]:
    """Return the keys that `as_index=False` shows: those whose names no result has taken."""
    names = list(index.names)
    if len(names) > 1 and has_misleading_name(names):
        raise UnsupportedError("a key whose label pandas takes for the position of another")
    if len(labels) == len(index.keys) + values:
        return list(index.keys)
    taken = labels[len(labels) - values :]
    return [key for key, name in zip(index.keys, index.names, strict=True) if name not in taken]

"""The step from groups to a frame with one row for each of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..plan.frame import Name
from ..plan.nodes import Aggregate, Node, Sort
from ..runtime.errors import UnsupportedError
from ..table.specs import Equality, Ordering, Reduction
from .fields import Field
from .frame import Frame
from .grouped import Grouped
from .pandas_columns import is_text
from .result_dtypes import reduction_rule
from .row_labels import GroupLabels, Renumbered
from .time_sums import AggregateTimes
from .unobserved import AllCategories

_MAX_TEMPLATES = 256
_templates: dict[tuple[Any, ...], Any] = {}


class Request(NamedTuple):
    """One column of the result: the position of the column to reduce, if any, and how."""

    position: int | None
    how: Reduction


def aggregate(
    grouped: Grouped, requests: Sequence[Request], call: str, /, *args: Any, **kwargs: Any
) -> Frame:
    """Add a step that computes `requests`, which are the columns of pandas' `call(*args)`."""
    frame = grouped.frame
    reductions: dict[Name, tuple[Name, Reduction]] = {}
    fields = []
    for request in requests:
        source, field = _reduced(grouped, request, by_block=call != "agg")
        reductions[field.name] = (source, request.how)
        fields.append(field)
    keys = [as_label(key) for key in grouped.keys]
    timedeltas = tuple(
        source
        for field, (source, how) in zip(fields, reductions.values(), strict=True)
        if how.kind == "sum" and field.dtype.kind == "m"
    )
    names = tuple(key.name for key in keys)
    parts = (frame.plan, names, reductions, grouped.grouping)
    step = AggregateTimes(*parts, timedeltas) if timedeltas else Aggregate(*parts)
    plan = _in_pandas_order(step, keys, grouped.observed)

    positions = [request.position for request in requests if request.position is not None]
    if call == "agg":
        positions = list(dict.fromkeys(positions))
    template = _template(grouped, positions, call, args, kwargs)
    index = GroupLabels(keys, grouped.key_names, grouped.grouping)
    if template.ndim == 1:
        return Frame(plan, frame.inputs, fields, index, template, None, template.name)
    if not grouped.as_index:
        fields = _keys_as_columns(grouped, keys, template.columns, len(fields)) + fields
    if len(fields) != len(template.columns):
        raise UnsupportedError("repeated labels in the result")
    labels = index if grouped.as_index else Renumbered()
    return Frame(plan, frame.inputs, fields, labels, template, template.columns)


def _reduced(grouped: Grouped, request: Request, *, by_block: bool) -> tuple[Name, Field]:
    """Return the plan's column to reduce, and the field of the result."""
    name, (position, how) = object(), request
    if position is None:
        return grouped.keys[0].name, Field(name, np.dtype(np.int64))
    frame = grouped.frame
    field = frame.fields[position]
    rule = reduction_rule(how.kind, field.dtype)
    if rule.narrower is not None and by_block:
        rule = rule._replace(block=frame.block(position))
    is_strict = how.min_count > 1 or (not how.skip_missing and how.kind in ("min", "max"))
    if is_strict and is_text(field.dtype):
        raise UnsupportedError("`min_count` or `skipna` on strings")
    on_host = field.on_host
    if on_host and how.kind in ("first", "last"):
        source = on_host.filled_rows if how.skip_missing else on_host.rows
        return source, Field(name, field.dtype, on_host._replace(rows=name))
    source = on_host.filled_rows if on_host and how.kind == "count" else field.name
    return source, Field(name, rule.dtype, rule=rule)


def as_label(key: Field) -> Field:
    """Return the field of a key in the result, where Python strings have become `str`."""
    if key.on_host is None:
        return key
    if key.dtype != np.dtype(object):
        return Field(key.name, key.dtype)
    inferred = pd.Index([""]).dtype
    if not isinstance(inferred, pd.StringDtype):
        raise UnsupportedError("object keys while `future.infer_string` is off")
    return Field(key.name, inferred)


def _in_pandas_order(step: Aggregate, keys: list[Field], observed: bool) -> Node:
    """Return the plan whose groups are pandas' groups, in pandas' order."""
    names, grouping = step.keys, step.grouping
    if not observed and any(isinstance(key.dtype, pd.CategoricalDtype) for key in keys):
        return AllCategories(step, keys)
    if grouping.sort and grouping.equality is Equality.BITS:
        # Floats that are told apart by their bits still go in the order of their values.
        by_appearance = replace(step, grouping=replace(grouping, sort=False))
        return Sort(by_appearance, tuple((name, Ordering()) for name in names))
    return step


def _keys_as_columns(
    grouped: Grouped, keys: list[Field], labels: pd.Index, values: int
) -> list[Field]:
    """Return the keys that `as_index=False` shows: those whose names no result has taken."""
    if len(labels) == len(keys) + values:
        return keys
    taken = labels[len(labels) - values :]
    return [key for key, name in zip(keys, grouped.key_names, strict=True) if name not in taken]


def _template(
    grouped: Grouped, positions: list[int], call: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Make the call in pandas on one row of zeros, for the result's labels, class and `attrs`.

    That takes milliseconds, so the answer is kept for the next call with the same labels.
    """
    frame = grouped.frame
    columns, origin = frame.columns, frame.template

    def rehearse() -> Any:
        sample = frame if columns is None else replace(frame, columns=columns.take(positions))
        obj = sample.wrap([np.zeros(1) for _ in positions], pd.RangeIndex(1))
        keys = [pd.Series([0], name=name) for name in grouped.key_names]
        groups = obj.groupby(keys)
        groups.as_index = (
            grouped.as_index
        )  # a Series takes it only from the frame it is chosen from
        return getattr(groups, call)(*args, **kwargs)

    is_plain = type(origin) in (pd.DataFrame, pd.Series) and not origin.attrs
    if not is_plain or not origin.flags.allows_duplicate_labels:
        return rehearse()
    if columns is None:
        labels, axis = (frame.name,), None
    else:
        labels = tuple(columns[position] for position in positions)
        axis = (type(columns), columns.dtype, tuple(columns.names))
    names = (labels, tuple(grouped.key_names))
    # Equality confuses the labels 1, 1.0 and True, which their text does not.
    schema = (names, axis, grouped.as_index, call, repr((names, args, kwargs)))
    template = _templates.get(schema)
    if template is None:
        if len(_templates) >= _MAX_TEMPLATES:
            _templates.clear()
        template = _templates[schema] = rehearse()
    return template

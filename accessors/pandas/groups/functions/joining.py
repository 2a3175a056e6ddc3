"""How `apply` joins the rows that a function gives for each group."""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from .....plan.dag import Expression
from .....plan.expressions import Literal, Reference, all_of, call
from .....plan.nodes import Extend, Filter
from .....runtime.errors import UnsupportedError
from .....table.scalar.comparison import COMPARISONS
from .....table.scalar.logic import NOT
from .....table.scalar.nulls import HAS_VALUE, SOMEWHERE
from .....table.scalar.strings.finding import WITHOUT_NUL
from ...expressions.assignment import computed, with_field
from ...expressions.conditions import complete
from ...expressions.terms import Term
from ...frames.columns import is_always_filled, is_text
from ...frames.fields import Field
from ...frames.frame import Frame
from ...frames.row_labels import Positions, RowLabels, SourceLabels
from ..by_group import by_group, with_rows_where
from ..grouped import Grouped
from ..levels import without_negative_zero
from ..windowing import numbered
from .stand_ins import Column
from .subsets import ALL_ROWS
from .tables import Table
from .tracer import Tracer


def joined(tracer: Tracer, result: Column | Table) -> Frame:
    """Return the rows group after group, or where pandas does so in their first order."""
    subset, has_group = result._rows, keys_are_filled(tracer.grouped)
    then_by = [] if subset.places is None else [tracer.stored(subset.places)]
    kept = [] if subset.kept is None else [Reference(tracer.stored(subset.kept))]
    grouped, frame = tracer.grouped, _shown(tracer.frame, result)
    if not _are_distinct_integers(frame.index):
        raise UnsupportedError("a function that gives rows, whose labels are not distinct integers")
    if (has_group and not grouped.grouping.drop_missing) or not grouped.as_index:
        raise UnsupportedError("a function that gives rows, with `dropna=False` or no `as_index`")
    is_series_of_frames = frame.is_series and not grouped.frame.is_series
    if not (grouped.group_keys or is_series_of_frames) and subset == ALL_ROWS:
        is_member = all_of(has_group or [call(HAS_VALUE, Reference(grouped.keys[0].name))])
        return frame.with_rows(Filter(frame.plan, _in_some_row(is_member)), in_order=True)
    groups = numbered(without_negative_zero(_without_nul(replace(grouped, frame=frame))))
    number: Expression = Reference(groups.keys[0].name)
    if is_series_of_frames:
        is_later = call(COMPARISONS[">"], number, Literal(np.int64(0)))
        number = call(SOMEWHERE, number, is_later, "one group, whose rows pandas makes columns")
    elif not grouped.group_keys:
        if not kept:
            raise UnsupportedError("a function that only sorts, with `group_keys=False`")
        is_dropped = all_of([call(NOT, kept[0]), *has_group])
        number = call(SOMEWHERE, number, is_dropped, "all rows, which pandas may put back in order")
    frame, key = groups.frame.computed(number, None)
    groups = replace(groups, frame=frame, keys=[key])
    if conditions := [*kept, *has_group]:
        groups = with_rows_where(groups, frame, all_of(conditions))
    return by_group(tracer.given, groups, then_by, grouped.group_keys, subset.is_masked)


def keys_are_filled(grouped: Grouped) -> list[Expression]:
    """Return a test for each key that may be missing."""
    keys = (key for key in grouped.keys if not is_always_filled(key.dtype))
    return [call(HAS_VALUE, Reference(key.presence)) for key in keys]


def _without_nul(grouped: Grouped) -> Grouped:
    """Decline a NUL among Python strings, which pandas loses as it looks for each group's key."""
    names = [key.name for key in grouped.keys if key.on_host and is_text(key.dtype)]
    checked = {name: call(WITHOUT_NUL, Reference(name)) for name in names}
    plan = Extend(grouped.frame.plan, checked) if checked else grouped.frame.plan
    return replace(grouped, frame=grouped.frame.with_plan(plan))


def _in_some_row(flags: Expression) -> Expression:
    return call(SOMEWHERE, flags, flags, "no row has a group")


def _shown(frame: Frame, result: Column | Table) -> Frame:
    """Return the frame that has the result's columns, and still all rows."""
    if isinstance(result, Column):
        name = frame.name if frame.is_series else result._name
        frame, (field,) = computed(frame, _certain(result._term))
        return frame.series(field, name)
    assert frame.columns is not None
    known = {label: at for at, label in enumerate(frame.columns)}
    shown = frame.taken([known[label] for label in takewhile(known.__contains__, result._columns)])
    for label, column in result._columns.items():
        if not isinstance(column, Field):
            shown, (column,) = computed(shown, _certain(column))
        shown = with_field(shown, label, column)
    return shown


def _certain(term: Term) -> Term:
    """Decline integers with gaps, as their dtype would depend on when rows were dropped."""
    return Term(complete(term), term.dtype)


def _are_distinct_integers(labels: RowLabels) -> bool:
    if not isinstance(labels, SourceLabels):
        return isinstance(labels, Positions)
    index = labels.index
    return not isinstance(index, pd.MultiIndex) and index.dtype == np.int64 and index.is_unique

"""`duplicated`, `drop_duplicates`, `unique` and `nunique`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....execute.collect import collect
from ....plan.expressions import Reference, Window
from ....plan.nodes import Check, Project, Source
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.columns.operands import BOOL
from ....table.keys.distinct import is_kept
from ....table.specs import Equality, Grouping, Keep
from ....table.window.partition import Partition
from ...dispatch.fallback import yield_to_faster
from ...dispatch.refusals import require_among
from ..expressions.assignment import as_series
from ..expressions.logic import invert, join
from ..expressions.terms import Term
from ..frames import quirks
from ..frames.arguments import along_rows
from ..frames.columns import is_always_filled
from ..frames.fields import Field, arrays_of
from ..frames.frame import Frame
from ..frames.key_rules import columns_named, key_equality
from ..frames.outcome import Outcome
from ..frames.row_labels import RowsNeededError
from ..internals import values_of
from ..registry import method
from .filtering import keep_where
from .missing import has_value

_NO_ROWS = "no rows, for which pandas makes the index in another way"


@method("DataFrame")
def duplicated(frame: Frame, subset: Any = None, keep: Any = "first") -> Frame:
    """Return whether each row repeats another in these columns."""
    if frame.template.attrs and not isinstance(frame.plan, Source):
        raise RowsNeededError("`attrs`, which pandas drops if no row is left")
    if frame.size == 0 and frame.template.attrs:
        raise UnsupportedError("no rows, for which pandas drops `attrs`")
    frame, kept = _mark(frame, _subset(frame, subset), keep)
    if not frame.is_series and quirks.duplicated_loses_empty_index():
        frame = _unless_empty(frame, kept)
    return as_series(frame, invert(kept), frame.name if frame.is_series else None)


@method("DataFrame")
def drop_duplicates(
    frame: Frame, subset: Any = None, *, keep: Any = "first", ignore_index: Any = False
) -> Frame:
    """Drop the rows that repeat another in these columns."""
    require_among((True, False), ignore_index=ignore_index)
    frame, kept = _mark(frame, _subset(frame, subset), keep)
    if ignore_index:
        frame = _unless_empty(frame, kept)
    return keep_where(frame, kept.expression, renumber=ignore_index)


@method("Series", name="duplicated")
def duplicated_of_series(frame: Frame, keep: Any = "first") -> Frame:
    """Return whether each value repeats another."""
    return duplicated(frame, keep=keep)


@method("Series", name="drop_duplicates")
def drop_duplicates_of_series(
    frame: Frame, *, keep: Any = "first", ignore_index: Any = False
) -> Frame:
    """Drop the values that repeat another."""
    return drop_duplicates(frame, keep=keep, ignore_index=ignore_index)


@method("Series")
def unique(frame: Frame) -> Outcome:
    """Return the array of distinct values, in order of appearance."""
    distinct = _distinct(frame, frame.fields[0], dropna=False)
    (field,) = distinct.fields
    plan = Project(distinct.plan, {field.carrier: Reference(field.carrier)})

    def find() -> Any:
        (values,) = arrays_of([field], collect(plan))
        return values_of(pd.Series(values, dtype=values.dtype, copy=False))  # wraps NumPy's times

    return Outcome(find, source=distinct)


@method("Series", name="nunique")
def nunique_of_series(frame: Frame, dropna: Any = True) -> Outcome:
    """Count the distinct values."""
    distinct = _distinct(frame, frame.fields[0], dropna=bool(dropna))
    return Outcome(lambda: _count_rows(distinct))


@method("DataFrame")
def nunique(frame: Frame, axis: Any = 0, dropna: Any = True) -> Outcome:
    """Count the distinct values of each column."""
    along_rows(axis)
    columns, each = frame.columns, [_distinct(frame, f, dropna=bool(dropna)) for f in frame.fields]
    if columns is None or not each:
        raise UnsupportedError("no column")
    counts = replace(frame, columns=None, name=None)
    return Outcome(lambda: counts.wrap([np.array([*map(_count_rows, each)])], columns.view()))


def check_alone(field: Field, *, counts_missing: bool) -> None:
    """Decline a lone key of Python objects if pandas is faster, or tells None from NaN in it."""
    if field.on_host is None:
        return
    yield_to_faster("Python strings take longer to convert than to hash")
    if not counts_missing or field.dtype != np.dtype(object):
        return
    values, blank = field.on_host.values, field.on_host.blank
    blanks = [] if blank is None else [blank]
    if callable(values) or len(set(map(type, [*values[pd.isna(values)], *blanks]))) > 1:
        raise UnsupportedError("missing values of several kinds among Python objects")


def _mark(
    frame: Frame, keys: Sequence[Field], keep: Any, equality: Equality | None = None
) -> tuple[Frame, Term]:
    """Add the step that marks the rows to keep, and return the marks too."""
    require_among(("first", "last", False), keep=keep)
    if equality is None and len(keys) == 1:
        check_alone(keys[0], counts_missing=True)
        equality = Equality.VALUE  # even for floats in Arrow
    columns = tuple(dict.fromkeys(Reference(key.name) for key in keys))
    grouping = Grouping(equality=equality or key_equality(keys))
    marks = Window(partial(_is_kept, keep=Keep(keep)), columns, len(columns), grouping)
    frame, field = frame.computed(marks, BOOL)
    return frame, Term(Reference(field.name), BOOL)


def _is_kept(partition: Partition, keep: Keep) -> Loaded:
    return FixedColumn(is_kept(partition.keys, keep, partition.grouping.equality))


def _distinct(frame: Frame, field: Field, *, dropna: bool) -> Frame:
    check_alone(field, counts_missing=not dropna)
    frame, kept = _mark(frame.series(field, None), [field], "first", key_equality([field]))
    if dropna and not is_always_filled(field.dtype):
        kept = join("&", [kept, has_value(field)])
    return keep_where(frame, kept.expression, renumber=True)


def _count_rows(frame: Frame) -> int:
    return collect(Project(frame.plan, {})).size


def _subset(frame: Frame, subset: Any) -> Sequence[Field]:
    if frame.columns is not None and not frame.columns.is_unique:
        raise UnsupportedError("repeated column labels")
    if subset is None:
        keys = list(frame.fields)
    else:
        is_label = isinstance(subset, tuple) and frame.position(subset) is not None
        is_listed = isinstance(subset, list | tuple | set | pd.Index | np.ndarray) and not is_label
        keys = columns_named(frame, subset if is_listed else [subset])
    if not keys:
        raise UnsupportedError("no column")
    return keys


def _unless_empty(frame: Frame, marks: Term) -> Frame:
    """Decline a frame without rows, as soon as that is known."""
    if frame.size == 0:
        raise UnsupportedError(_NO_ROWS)
    if frame.size is not None:
        return frame
    return replace(frame, plan=Check(frame.plan, _has_rows, tuple(marks.expression.reads)))


def _has_rows(column: Loaded) -> None:
    if not len(column):
        raise UnsupportedError(_NO_ROWS)

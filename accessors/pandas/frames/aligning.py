"""Using one frame's columns in another's plan, where both have the same rows under the same labels.

So `q[q.x > q.groupby("k").x.transform("min")]` is one plan, and so is a mask that was written
before the frame got another column.
"""

import weakref
from dataclasses import replace
from typing import Any

import pandas as pd

from ....plan.dag import Expression, Node
from ....plan.expressions import RowNumber, RowOfSubquery
from ....plan.interning import Name
from ....plan.nodes import Aggregate, Extend, Source, rows_of
from ....runtime.errors import UnsupportedError
from ..internals import values_of
from .fields import Field
from .frame import Frame
from .row_labels import RowsNeededError, SourceLabels


def column_of(frame: Frame, series: Any) -> tuple[Frame, Field]:
    """Return the frame whose plan also has a Series, planned or pandas', and the field for that."""
    if series.is_series if isinstance(series, Frame) else isinstance(series, pd.Series):
        frame, (field,) = columns_of(frame, series)
        return frame, field
    raise UnsupportedError("a DataFrame in place of a column")


def columns_of(frame: Frame, other: Frame | pd.Series) -> tuple[Frame, list[Field]]:
    """As `column_of`, for any number of columns.

    Raises:
        RowsNeededError: If the two can only be aligned by the values of their labels.
    """
    if isinstance(other, pd.Series):
        if not other.index.equals(frame.source_index()):
            raise UnsupportedError("a Series with other labels")
        return frame, [frame.attach(values_of(other))]
    if rows_of(frame.plan) is rows_of(other.plan) and frame.index.is_same(other.index):
        plan = _grafted(frame.plan, other.plan)
        return frame if plan is frame.plan else frame.with_plan(plan), list(other.fields)
    if _is_anchored(other, frame):
        return _by_position(frame, other)
    raise RowsNeededError("the columns of a pipeline that has other rows")


def anchor(result: Frame, origin: Frame) -> None:
    """Note that a frame which pandas has computed has the rows and the labels of `origin`."""
    if _is_unmoved(origin) and origin.inputs.anchor is not None:
        result.inputs.anchor = origin.inputs.anchor
    # A float total may differ in its last bits between two runs, and with it the rows that pass.
    elif Aggregate not in origin.plan.kinds:
        result.inputs.anchor = weakref.ref(rows_of(origin.plan)), weakref.ref(origin.index)


def _is_unmoved(frame: Frame) -> bool:
    is_source = isinstance(rows_of(frame.plan), Source)
    return is_source and isinstance(frame.index, SourceLabels) and not frame.index.is_moved


def _is_anchored(frame: Frame, origin: Frame) -> bool:
    if frame.inputs.anchor is None or not _is_unmoved(frame):
        return False
    rows, labels = (each() for each in frame.inputs.anchor)
    return rows is rows_of(origin.plan) and labels is not None and origin.index.is_same(labels)


def _grafted(plan: Node, other: Node) -> Node:
    """Return a plan with the columns of both, which differ only in the columns that they add."""
    own, added = plan, list[Extend]()
    tip = other
    while own is not tip:
        if isinstance(tip, Extend) and (tip.depth >= own.depth or not isinstance(own, Extend)):
            added.append(tip)
            tip = tip.child
        else:
            own = own.children[0]
    if own is plan:
        return other
    for step in reversed(added):
        plan = step.over(plan)
    return plan


def _by_position(frame: Frame, other: Frame) -> tuple[Frame, list[Field]]:
    columns: dict[Name, Expression] = {}

    def looked_up(name: Name) -> Name:
        value = RowOfSubquery((RowNumber(),), other.plan, (name,))
        columns[new := frame.symbol(value)] = value
        return new

    fields = [replace(each, stored=None).renamed(looked_up) for each in other.fields]
    return frame.with_plan(Extend(frame.plan, columns)), fields

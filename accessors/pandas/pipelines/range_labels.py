"""Whether row labels that have moved several times are a RangeIndex in pandas.

pandas keeps one only if every step leaves the labels evenly spaced, but a plan sees just the last
step's. That shows where a single label is taken out: a range gives Python's int, and not NumPy's.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import pandas as pd

from ....execute.collect import collect
from ....plan.nodes import Head, Project, Scan, rows_of
from ..frames.frame import Frame
from ..frames.row_labels import RANGE_LABELS, Positions
from ..registry import FRAMES
from .planning import owner_of
from .steps import Step, without_columns

_FIRST_ROWS = 64
_GIVE_A_LABEL = {
    *product(["Series"], ["idxmin", "idxmax"]),
    *product(FRAMES, ["first_valid_index", "last_valid_index"]),
}


def with_true_index(rows: Any, step: Step, reader: Step, value_of: Callable[[Step], Any]) -> Any:
    """Return a step's `rows` under pandas' class of index, if the `reader` would show that.

    This runs earlier steps again, but only if the labels have come out evenly spaced.
    """
    if (reader.owner, reader.name) not in _GIVE_A_LABEL or step is not reader.receiver:
        return rows
    if not isinstance(rows.index, pd.RangeIndex) or _were_ranges(step, value_of):
        return rows
    return rows.set_axis(pd.Index(rows.index.to_numpy(), name=rows.index.name))


def is_false_range(kept: Frame, step: Step, value_of: Callable[[Step], Any]) -> bool:
    """Whether the labels of a step's persisted rows are a range only here, and not in pandas."""
    assert isinstance(step.state, Frame)
    may_leave_rows_unread = {Scan, Head} <= step.state.plan.kinds  # and a stream may be endless
    if may_leave_rows_unread or not any(_earlier_moves(step)):
        return False
    plans = Head(kept.plan, _FIRST_ROWS), kept.plan  # Few labels pass the first test.
    tables = (collect(Project(each, dict(kept.index.outputs())), RANGE_LABELS) for each in plans)
    is_range = all(isinstance(kept.index.build(each), pd.RangeIndex) for each in tables)
    return is_range and not _were_ranges(step, value_of)


def _were_ranges(step: Step, value_of: Callable[[Step], Any]) -> bool:
    moves = {without_columns(each): owner_of(each.state) for each in _earlier_moves(step)}  # type: ignore[arg-type]
    # Their first rows are often enough, and spare a sort of all.
    heads = [Step(each, owner, "head", (_FIRST_ROWS,)) for each, owner in moves.items()]
    return all(isinstance(value_of(each).index, pd.RangeIndex) for each in (*heads, *moves))


def _earlier_moves(step: Step) -> Iterator[Step]:
    """Yield a step for each earlier order or choice of the same labels."""
    last = step.state
    if not isinstance(last, Frame) or not isinstance(last.index, Positions):
        return
    seen, earlier = {rows_of(last.plan)}, step.receiver
    while earlier is not None:
        if isinstance(frame := earlier.state, Frame):
            labels = frame.index
            if not (isinstance(labels, Positions) and labels.is_moved):
                return
            if labels.rows is last.index.rows and rows_of(frame.plan) not in seen:
                seen.add(rows_of(frame.plan))
                yield earlier
        earlier = earlier.receiver

"""Whether row labels that have moved several times are a RangeIndex in pandas.

pandas keeps one only if every step leaves the labels evenly spaced, but a plan sees just the last
step's. That shows where a single label is taken out: a range gives Python's int, and not NumPy's.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import pandas as pd

from ....plan.nodes import rows_of
from ..frames.frame import Frame
from ..frames.row_labels import Positions
from ..registry import FRAMES
from .steps import Step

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
    is_range = isinstance(rows.index, pd.RangeIndex)
    earlier = (value_of(each).index for each in _earlier_moves(step))
    if not is_range or all(isinstance(each, pd.RangeIndex) for each in earlier):
        return rows
    return rows.set_axis(pd.Index(rows.index.to_numpy(), name=rows.index.name))


def _earlier_moves(step: Step) -> Iterator[Step]:
    """Yield a step without columns for each earlier order or choice of the same labels."""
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
                yield earlier if frame.is_series else _without_columns(earlier)
        earlier = earlier.receiver


def _without_columns(step: Step) -> Step:
    return Step(step, "DataFrame", "__getitem__", ([],))

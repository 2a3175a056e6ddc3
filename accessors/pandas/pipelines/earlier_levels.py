"""The values that a MultiIndex had before steps dropped rows, by which pandas orders `unstack`.

A plan builds most levels from the rows that are left. Finding the others takes another run.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ....plan.nodes import rows_of
from ..frames.frame import Frame
from ..frames.row_labels import SourceLabels
from ..groups.levels import SeveralKeys
from .steps import Step, without_columns


def before_rows_moved(step: Step) -> Step | None:
    """Return the first step with the same labels, if its levels may have more than this one's."""
    last = step.state
    if not isinstance(last, Frame) or len(last.index.names) < 2:
        return None
    if isinstance(last.index, SourceLabels | SeveralKeys):  # These keep their levels.
        return None
    while step.receiver is not None and _gives(step.receiver, last):
        step = step.receiver
    assert isinstance(step.state, Frame)
    return None if rows_of(step.state.plan) is rows_of(last.plan) else step


def with_levels_of(earlier: Step, rows: Any, value_of: Callable[[Step], Any]) -> Any:
    """Return some of an `earlier` step's rows with all the levels that it gave them."""
    index, levels = rows.index, value_of(without_columns(earlier)).index.levels
    codes: Any = [
        np.append(whole.get_indexer(own), -1)[places]  # A missing label keeps the code -1.
        for whole, own, places in zip(levels, index.levels, index.codes, strict=True)
    ]
    return rows.set_axis(pd.MultiIndex(levels, codes, names=index.names, verify_integrity=False))


def _gives(step: Step, labelled: Frame) -> bool:
    """Whether a step's result has the very labels of a frame."""
    frames = [each for each in (step.state, step.ready) if isinstance(each, Frame)]
    return any(each.index.original() is labelled.index.original() for each in frames)

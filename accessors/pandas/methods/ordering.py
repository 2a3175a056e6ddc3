"""`sort_index` and `argsort`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ...dispatch.refusals import bad_argument, require_among
from ..adapters import SORT_KINDS
from ..frames.arguments import along_rows
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.key_rules import level_number
from ..frames.outcome import Outcome
from ..frames.row_labels import Renumbered, RowsNeededError, SourceLabels
from ..internals import with_sorted_levels
from ..registry import FRAMES, method
from .sorting import mapped_key, sort_by

_FIRST_LABELS = 64


@method(*FRAMES)
def sort_index(
    frame: Frame,
    *,
    axis: Any = 0,
    level: Any = None,
    ascending: Any = True,
    kind: Any = "stable",
    na_position: Any = "last",
    sort_remaining: Any = True,
    ignore_index: Any = False,
    key: Callable[[pd.Index], Any] | None = None,
) -> Frame:
    """Sort by the row labels, or by some of their levels first."""
    along_rows(axis)
    depth = len(frame.index.names)
    is_multi = depth > 1 or isinstance(getattr(frame.index, "index", None), pd.MultiIndex)
    has_levels = is_multi or level is not None
    require_among(SORT_KINDS, kind=kind)
    if has_levels and key is not None:
        raise UnsupportedError("`key` on index levels")
    if isinstance(ascending, tuple) or not (is_multi or isinstance(ascending, bool)):
        raise bad_argument("ascending", ascending)
    levels = list(range(depth))
    if level is not None:
        first = level if isinstance(level, list | tuple) else [level]
        first = [level_number(frame, each) for each in first]
        goes_on = sort_remaining and not isinstance(ascending, list)
        levels = first + [each for each in levels if goes_on and each not in first]
    if key is not None:
        keys = [mapped_key(frame, key, frame.source_index().copy())]
    elif is_multi and isinstance(frame.index, SourceLabels):
        frame, keys = _by_codes(frame, frame.index, levels)
    elif is_multi and (ascending is not True or na_position != "last"):
        raise RowsNeededError("the codes of a MultiIndex, which decide where a missing label goes")
    elif is_multi and not frame.index.has_sorted_levels:
        raise RowsNeededError("levels that pandas sorts too, unless the rows are in order")
    elif na_position in ("first", "last") and _is_in_order(frame.index, ascending):
        return replace(frame, index=Renumbered()) if ignore_index else frame
    elif level is not None and not is_multi:
        raise UnsupportedError("`level` on a plain index, which pandas does not sort stably")
    else:
        keys = [frame.index.level(each) for each in levels]
    return as_taken(sort_by(frame, keys, ascending, na_position, ignore_index))


@method("Series")
def argsort(
    frame: Frame, axis: Any = 0, kind: Any = "stable", order: Any = None, stable: Any = None
) -> Outcome:
    """Return the positions that would sort the values, under the labels as they are."""
    along_rows(0 if axis == -1 else axis)
    require_among(SORT_KINDS, kind=kind)
    require_among((None,), order=order, stable=stable)
    index = frame.source_index()
    in_order = sort_by(frame, frame.fields, True, "last", ignore_index=True)
    positions = in_order.series(Field(frame.inputs.rows, np.dtype(np.int64)), frame.name)
    return Outcome(lambda: positions.collect().set_axis(index.view()))


def as_taken(frame: Frame) -> Frame:
    """Move the labels as the index's own `take` does, which keeps a frequency in a Series too."""
    if isinstance(frame.index, SourceLabels):
        return replace(frame, index=replace(frame.index, of_series=False))
    return frame


def _is_in_order(labels: Any, ascending: bool) -> bool:
    """Whether pandas knows, or finds at the first descent, that there is nothing to sort."""
    if not isinstance(labels, SourceLabels) or not labels.in_order:
        return False
    # The start is tried first, as pandas makes an object of every string before it looks.
    parts = labels.index[:_FIRST_LABELS], labels.index
    return all(
        part.is_monotonic_increasing if ascending else part.is_monotonic_decreasing
        for part in parts
    )


def _by_codes(frame: Frame, labels: SourceLabels, levels: list[int]) -> tuple[Frame, list[Field]]:
    """Put the values of each level in order, as pandas' result has them: then its codes sort."""
    index = with_sorted_levels(labels.index)
    if not all(index.levels[at].is_monotonic_increasing for at in levels):
        raise UnsupportedError("a level whose values have no order")
    codes = [
        pd.Categorical.from_codes(
            index.codes[at], pd.RangeIndex(len(index.levels[at])), validate=False
        )
        for at in levels
    ]
    keys = [labels.inputs.add(each) for each in codes]
    return replace(frame, index=replace(labels, index=index, _codes=[])), keys

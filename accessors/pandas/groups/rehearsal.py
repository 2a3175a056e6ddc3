"""Learning the labels, class and `attrs` of a groupby's result from pandas itself."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..frames.templates import is_plain, remembered
from .grouped import Grouped


def template_of(
    grouped: Grouped, positions: list[int], call: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Make the call in pandas on one row of zeros, for the result's labels, class and `attrs`."""
    frame = grouped.frame
    columns, origin = frame.columns, frame.template

    def rehearse() -> Any:
        sample = frame if columns is None else replace(frame, columns=columns.take(positions))
        obj = sample.wrap([np.zeros(1) for _ in positions], pd.RangeIndex(1))
        keys = [pd.Series([0], name=name) for name in grouped.key_names]
        groups = obj.groupby(keys)
        # A Series takes this only from the frame that it is chosen from.
        groups.as_index = grouped.as_index
        return getattr(groups, call)(*args, **kwargs)

    if not is_plain(origin):
        return rehearse()
    if columns is None:
        labels, axis = (frame.name,), None
    else:
        labels = tuple(columns[position] for position in positions)
        axis = (type(columns), columns.dtype, tuple(columns.names))
    names = (labels, tuple(grouped.key_names))
    return remembered((names, axis, grouped.as_index, call, repr((args, kwargs))), rehearse)

"""`isin`."""

from typing import Any

import pandas as pd

from ....runtime.errors import UnsupportedError
from ..expressions import functions
from ..expressions.assignment import computed
from ..expressions.terms import term_of
from ..frames.frame import Frame
from ..frames.row_labels import RowsNeededError
from ..frames.scalar import Scalar
from ..registry import FRAMES, method
from .querying import why_no_gain


@method(*FRAMES, takes_pipelines=True)
def isin(frame: Frame, values: Any) -> Frame:
    """Return whether each value is among `values`, or in a dict among those for its column."""
    if isinstance(values, Scalar) or (isinstance(values, Frame) and not frame.is_series):
        raise RowsNeededError("values that are matched by label, or a single one")
    if frame.columns is None:
        wanted = [values]
    elif isinstance(values, dict):
        wanted = [values.get(label, []) for label in frame.columns]
    else:
        wanted = [values] * len(frame.columns)
    is_by_label = any(isinstance(each, pd.Series | pd.DataFrame) for each in wanted)
    if not frame.is_series and (is_by_label or not wanted):
        raise UnsupportedError("values that are matched by label, or no column")
    terms = [
        functions.isin(term_of(field), members)
        for field, members in zip(frame.fields, wanted, strict=True)
    ]
    no_gain = why_no_gain(frame, *terms)
    frame, fields = computed(frame, *terms)
    return frame.with_fields(fields, frame.plan, no_gain)

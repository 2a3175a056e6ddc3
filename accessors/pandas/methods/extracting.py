"""`str.extract`, which gives a column for each group of a pattern."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ....runtime.errors import UnsupportedError
from ..expressions.assignment import computed
from ..expressions.patterns import groups_of
from ..expressions.terms import term_of
from ..frames.frame import Frame
from ..registry import method


@method("Series", name="str.extract")
def extract(frame: Frame, /, pat: Any, flags: Any = 0, expand: Any = True) -> Frame:
    """A Series takes the name of its group, and a DataFrame's columns the names or numbers."""
    groups, names = groups_of(term_of(frame.fields[0]), pat, flags, expand)
    result, fields = computed(frame, *groups)
    if len(fields) == 1 and not expand:
        return result.series(fields[0], names[0] or frame.name)
    # pandas drops the index of no rows, and takes a result with a column `dtype` for an array.
    if frame.size == 0 or "dtype" in names:
        raise UnsupportedError("no rows, or a group named `dtype`")
    labels = [name or number for number, name in enumerate(names)]
    columns = pd.Index(labels) if any(names) else pd.RangeIndex(len(names))
    template = frame.template if frame.template.ndim == 2 else frame.template.iloc[:0].to_frame()
    return replace(result, fields=fields, columns=columns, name=None, template=template)

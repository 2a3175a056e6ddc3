"""`nlargest` and `nsmallest`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer, is_numeric_dtype

from ....plan.expressions import Reference, call
from ....plan.nodes import TopK
from ....runtime.errors import UnsupportedError
from ....table.scalar.comparison import COMPARISONS
from ....table.scalar.logic import FILL_MISSING
from ....table.scalar.nulls import CHECKED
from ....table.specs import Keep
from ...dispatch.refusals import bad_argument, in_column, require_among
from ..frames.columns import Storage, number_dtype, storage_of
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.key_rules import columns_named
from ..registry import method
from .ordering import as_taken
from .sorting import ordering_of


def _top(*, descending: bool) -> None:
    name = "nlargest" if descending else "nsmallest"

    @method("Series", name=name)
    def of_series(frame: Frame, n: Any = 5, keep: Any = "first") -> Frame:
        in_column(frame.name, _require_order, frame.fields[0])
        return _first_rows(frame, frame.fields, n, keep, descending)

    @method("DataFrame", name=name)
    def of_frame(frame: Frame, n: Any, columns: Any, keep: Any = "first") -> Frame:
        is_one = isinstance(columns, tuple) or not isinstance(columns, list | pd.Index | np.ndarray)
        labels = [columns] if is_one else list(columns)
        keys = columns_named(frame, labels)
        if len(labels) > 1 and any(label in frame.index.names for label in labels):
            raise UnsupportedError("a label that names both a column and an index level")
        for label, key in zip(labels, keys, strict=True):
            in_column(label, _require_order, key)
        return _first_rows(frame, keys, n, keep, descending)


_top(descending=True)
_top(descending=False)


def _require_order(key: Field) -> None:
    is_number = number_dtype(key.dtype) is not None and is_numeric_dtype(key.dtype)
    if not is_number and storage_of(key.dtype) is not Storage.TIME:
        raise UnsupportedError(f"values of dtype {key.dtype}")


def _first_rows(frame: Frame, keys: Sequence[Field], n: Any, keep: Any, descending: bool) -> Frame:
    if not is_integer(n):
        raise bad_argument("n", n)
    require_among(("first", "last", "all"), keep=keep)
    if not keys:
        raise UnsupportedError("no `columns`")
    if (keep == "last" and len(keys) > 1) or (n <= 0 and frame.is_series):
        raise UnsupportedError("`keep='last'` with several columns, or no rows of a Series")
    if len(keys) > 1 and frame.index.may_keep_frequency:
        raise UnsupportedError("a frequency, which pandas keeps or loses between two sorts")
    orderings = []
    for key in keys:
        frame, checked = without_stray_nan(frame, key)
        orderings.append((checked.name, ordering_of(key, descending)))
    step = TopK(frame.plan, tuple(orderings), max(int(n), 0), Keep(keep), refuses_missing_cut=True)
    return as_taken(frame.with_rows(step, in_order=False))


def without_stray_nan(frame: Frame, key: Field) -> tuple[Frame, Field]:
    """Decline a NaN that is not missing, with which pandas' selection can push numbers out."""
    if key.dtype.kind != "f" or storage_of(key.dtype) is Storage.NUMPY:
        return frame, key
    values = Reference(key.name)
    is_number = call(FILL_MISSING, call(COMPARISONS["=="], values, values), True)
    return frame.computed(call(CHECKED, values, is_number, "NaN that is not missing"), key.dtype)

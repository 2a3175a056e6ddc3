"""The integers behind the keys of groups, where pandas has made floats of a scan's integers.

pandas groups by the floats. Beyond 2**53, several integers share one, so a group may then hold the
rows of several. No key would be right for it, and it cannot be written.
"""

from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from ....runtime.memory.spaces import HOST
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.columns.loading import load
from ....table.columns.missing import validity_of
from ....table.scalar.function import Function, Nulls, Reach
from ..frames.columns import EXACT_IN_FLOAT, Values, fixed_arrays
from ..frames.fields import Field


def is_rounded(field: Field) -> bool:
    """Whether a scan has integers that pandas shows as floats."""
    return bool(field.stored and pa.types.is_integer(field.stored.field.type)) and (
        field.dtype.kind == "f"
    )


def integers_behind(floats: np.ndarray, integers: Values, label: str) -> Values:
    """Return for each float the one of these nullable integers that rounds to it."""
    distinct = integers.dropna().unique()
    rounded = pd.Index(distinct.to_numpy(np.float64))
    is_shared = rounded.duplicated()
    if len(shared := rounded[is_shared].intersection(pd.Index(floats))):
        _refuse(label, shared[0])
    return distinct[~is_shared].take(rounded[~is_shared].get_indexer(floats), allow_fill=True)


def _sole_integer(key: Loaded, lowest: Loaded, highest: Loaded, label: str) -> Loaded:
    """Return each group's integer, given its key and the extremes of the integers in its rows."""
    floats, low, high = (fixed_arrays(load(each, HOST))[0] for each in (key, lowest, highest))
    has_rows, has_key = validity_of(load(lowest, HOST)), ~np.isnan(floats)
    has_rows = has_key if has_rows is None else np.asarray(has_rows)
    is_doubtful = has_key & np.where(has_rows, low != high, np.abs(floats) >= EXACT_IN_FLOAT)
    if is_doubtful.any():
        _refuse(label, floats[is_doubtful][0])
    values = np.where(has_rows, low, np.where(has_key, floats, 0).astype(low.dtype))
    return load(FixedColumn(values, has_key), key.space)


def _refuse(label: str, key: float) -> NoReturn:
    raise ValueError(
        f"cannot keep the keys from {label!r}: pandas holds integers with nulls as floats, and "
        f"{key} stands for more than one. To group by the integers themselves, scan with "
        'dtype_backend="numpy_nullable"'
    )


SOLE_INTEGER = Function(
    "sole_integer", _sole_integer, lambda _, lowest, *__: lowest, Nulls.OWN_RULE, Reach.VALUE
)

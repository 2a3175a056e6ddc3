"""Giving a computed column of numbers the dtype that its caller wants, on all threads."""

from typing import Any

import numpy as np

from ...device import unchecked
from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, choose, struct, type_of
from ...runtime.memory.spaces import Array
from ...thread.iterators import Cast
from ...thread.operators import bitwise_or
from .layouts import FixedColumn
from .missing import Mask, mask


def converted(values: Array, dtype: np.dtype) -> Array:
    """Return the values in this dtype, converted as in C."""
    if values.dtype == dtype:
        return values
    if np.float16 in (values.dtype, dtype):
        raise UnsupportedError("computing with float16")
    return unchecked.materialize(Cast(values, dtype.type), len(values))


def with_nan(column: FixedColumn) -> Array:
    """Return float64 values, with NaN where the mask hides one."""
    return unchecked.materialize(_OrNan(column.values, mask(column.validity)), len(column))


def fits(column: FixedColumn, dtype: np.dtype, slack: float) -> bool:
    """Whether converting to `dtype` changes no integer, and no float by more than `slack`."""
    slack = slack if column.dtype.kind == "f" else -1.0
    changes = _Changed(column.values, mask(column.validity), dtype.type, slack)
    return not len(column) or not unchecked.reduce(changes, len(column), bitwise_or)


@struct
class _OrNan:
    values: Items
    present: Mask

    def __getitem__(self, row: int) -> np.float64:
        return choose(self.present[row], np.float64(self.values[row]), np.nan)


@struct
class _Changed:
    values: Items
    present: Mask
    narrow: Any
    slack: float

    def __getitem__(self, row: int) -> np.uint8:
        value = self.values[row]
        back = type_of(value)(self.narrow(value))
        is_far = abs(np.float64(back) - np.float64(value)) > self.slack
        return np.uint8(self.present[row] & (back != value) & is_far)

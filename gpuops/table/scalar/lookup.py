"""Taking each row's value from a column of another length."""

import numpy as np

from ...device.unchecked import materialize
from ...thread.iterators import Cast
from ..columns.gather import gather, gather_or_missing
from ..columns.layouts import Column, FixedColumn, Loaded
from ..columns.types import type_of
from .function import Function, Nulls


def _lookup(positions: FixedColumn, values: Column) -> Loaded:
    rows = positions.values
    if rows.dtype != np.int64:
        rows = materialize(Cast(rows, np.int64), len(rows))
    return gather(values, rows)


def _lookup_or_missing(positions: FixedColumn, values: Column) -> Loaded:
    return gather_or_missing(values, positions.values)


def _dtype(_: np.dtype, values: Column) -> np.dtype | None:
    return type_of(values).dtype


# The option is the column. Only the second function takes negative positions, for a missing value.
LOOKUP = Function("lookup", _lookup, _dtype, Nulls.OWN_RULE)
LOOKUP_OR_MISSING = Function("lookup", _lookup_or_missing, _dtype, Nulls.OWN_RULE)

"""Taking each row's value from a column of another length."""

import numpy as np

from ...device.unchecked import materialize
from ...thread.iterators import Cast
from ..columns.gather import gather, gather_or_missing
from ..columns.layouts import Column, FixedColumn, Loaded
from ..columns.loading import load, row_numbers
from ..columns.types import type_of
from ..specs import Equality
from .function import Function, Nulls
from .membership import index_in


def _lookup(positions: FixedColumn, values: Column) -> Loaded:
    rows = positions.values
    if rows.dtype != np.int64:
        rows = materialize(Cast(rows, np.int64), len(rows))
    return gather(values, rows)


def _lookup_or_missing(positions: FixedColumn, values: Column) -> Loaded:
    return gather_or_missing(values, positions.values)


def _position(column: Loaded, keys: Column) -> FixedColumn:
    places = row_numbers(len(keys), column.space)
    return index_in(column, load(keys, column.space), places, -1, Equality.VALUE)


def _dtype(_: np.dtype, values: Column) -> np.dtype | None:
    return type_of(values).dtype


# The option is the column. Only the second function takes negative positions, for a missing value.
LOOKUP = Function("lookup", _lookup, _dtype, Nulls.OWN_RULE)
LOOKUP_OR_MISSING = Function("lookup", _lookup_or_missing, _dtype, Nulls.OWN_RULE)
# Where each value is among the keys that are the option, of which none is missing.
POSITION = Function("position", _position, np.dtype(np.int64), Nulls.ADDED)

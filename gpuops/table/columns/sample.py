"""A few of a column's values, on the host."""

import numpy as np

from ...device.unchecked import gather
from ...runtime.memory.spaces import to_host
from .layouts import FixedColumn


def sample_of(column: FixedColumn, places: np.ndarray) -> np.ndarray:
    """Return the values at these fractions of the length, or all of a column that has no more."""
    if len(column) <= len(places):
        return to_host(column.values)
    rows = (places * len(column)).astype(np.int64)
    if isinstance(column.values, np.ndarray):
        return column.values[rows]
    return to_host(gather(column.values, column.space.put(rows)))

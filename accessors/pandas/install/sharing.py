"""Where a call changes nothing, pandas' result shares the input's memory. So does ours."""

from typing import Any

import numpy as np

from .. import internals

MAY_CHANGE_NOTHING = ("clip", "where", "mask", "ffill", "bfill", "sort_values")
_FIRST_ROWS, _GROWTH, _MOST_ROWS = 256, 16, 1 << 16


def shared_if_same(result: Any, given: Any) -> Any:
    """Compare ever longer runs of rows, since most results differ within the first."""
    if type(result) is not type(given) or result.shape != given.shape:
        return result
    width, start, stop = internals.width_of(given), 0, _FIRST_ROWS
    if not result.index[:stop].identical(given.index[:stop]):
        return result
    while start < max(len(given), 1):
        rows = slice(start, stop)
        for at in range(width):
            if not _are_same(*(internals.column_values(x, at)[rows] for x in (result, given))):
                return result
        start, stop = stop, stop + min(stop * _GROWTH, _MOST_ROWS)
    return given.copy(deep=False) if result.index.identical(given.index) else result


def _are_same(first: Any, second: Any) -> bool:
    """Floats go by their bits, since 0.0 may have replaced -0.0."""
    if first.dtype != second.dtype or first.dtype == np.dtype(object):
        return False
    if isinstance(first, np.ndarray):
        return first.tobytes() == second.tobytes()
    return first.dtype.kind != "f" and first.equals(second)

"""Checks of the arguments that many methods share. pandas gets a call that fails one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pandas.api.types import is_numeric_dtype

from ....runtime.errors import UnsupportedError
from .frame import Frame


def switch(value: Any) -> bool:
    """Return an argument that must be bool."""
    if not isinstance(value, bool | np.bool_):
        raise UnsupportedError(f"{value!r} in place of a bool")
    return bool(value)


def whole(value: Any) -> int:
    """Return an argument that must be an integer."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise UnsupportedError(f"a {type(value).__name__} in place of an integer")
    if abs(int(value)) >= 2**31:
        raise UnsupportedError("a number of rows of 2**31 or more")
    return int(value)


def along_rows(axis: Any) -> None:
    """Decline any axis but that of the rows."""
    if axis not in (0, "index", "rows"):
        raise UnsupportedError("an axis other than the rows")


def numeric_positions(frame: Frame, positions: Sequence[int], numeric_only: Any) -> list[int]:
    """Return the positions of the columns that are left by pandas' `numeric_only`."""
    if not switch(numeric_only):
        return list(positions)
    kept = [at for at in positions if is_numeric_dtype(frame.fields[at].dtype)]
    if frame.is_series and not kept:
        raise UnsupportedError("`numeric_only` on a Series that is not numeric")
    return kept

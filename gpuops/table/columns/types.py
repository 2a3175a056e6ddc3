"""The type of a column, whatever its layout."""

from typing import NamedTuple

import numpy as np

from .layouts import Bitmap, ChunkedColumn, Column, FixedColumn, MaskedColumn, RowNumbers

TEXT = np.dtype("S")  # stands for strings wherever a column's dtype is asked for


class Type(NamedTuple):
    """What a column holds.

    Attributes:
        dtype: That of its values, or None if only they can tell, as after a window.
        may_be_missing: Whether a row may be masked or hold a sentinel.
    """

    dtype: np.dtype | None
    may_be_missing: bool = True


def type_of(column: Column) -> Type:
    """Return the type that a column has once it is loaded."""
    match column:
        case FixedColumn():
            return Type(column.dtype, column.sentinel or column.validity is not None)
        case RowNumbers():
            return Type(np.dtype(np.int64), False)
        case Bitmap():
            return Type(np.dtype(bool), False)
        case MaskedColumn():
            return Type(type_of(column.column).dtype)
        case ChunkedColumn():
            return Type(type_of(column.chunks[0]).dtype)
    return Type(TEXT, column.validity is not None)

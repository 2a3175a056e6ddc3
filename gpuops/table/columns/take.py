"""Take: a gather at indices that a user gave, which may be missing or out of bounds."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...device import unchecked
from ...runtime.language.core import Items, Scalar, struct
from ...thread.operators import maximum
from .gather import gather, gather_or_missing
from .layouts import Column, FixedColumn, Loaded
from .missing import Mask, mask, validity_of


def taker(indices: Loaded, size: int) -> Callable[[Column], Loaded]:
    """Return the function that takes these rows from a column of `size` rows.

    Raises:
        IndexError: If an index is negative or too large.
    """
    assert isinstance(indices, FixedColumn)
    values, validity, count = indices.values, validity_of(indices), len(indices)
    rows = values.view(np.int64) if values.itemsize == 8 else values
    faults = _Faults(rows, mask(validity), np.uint64(size), count)
    if count and (from_end := int(unchecked.reduce(faults, count, maximum))):
        index = unchecked.only_item(values[count - from_end : count - from_end + 1])
        raise IndexError(f"Index {index} out of bounds")
    if validity is not None or rows.dtype != np.int64:
        rows = unchecked.materialize(_Rows(rows, mask(validity)), count)
    return partial(gather if validity is None else gather_or_missing, rows=rows)


@struct
class _Faults:
    """How far from the end each bad index is, and zero for the others."""

    indices: Items
    present: Mask
    size: np.uint64
    count: int

    def __getitem__(self, i: int) -> Scalar:
        is_bad = self.present[i] & (np.uint64(np.int64(self.indices[i])) >= self.size)
        return self.count - i if is_bad else np.int64(0)


@struct
class _Rows:
    indices: Items
    present: Mask

    def __getitem__(self, i: int) -> np.int64:
        return np.int64(self.indices[i]) if self.present[i] else np.int64(-1)

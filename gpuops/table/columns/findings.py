"""Questions about all the values of a column, answered where it is."""

from typing import Any

import numpy as np

from ...device import unchecked
from ...runtime.language.core import Items, Scalar, choose, struct
from ...runtime.memory.spaces import to_host
from ...thread.iterators import Strided
from ...thread.operators import bitwise_and, bitwise_or, maximum
from .layouts import Bitmap, ChunkedColumn, Column, FixedColumn, RowNumbers
from .missing import Finite, Mask, mask

_SAMPLE_ROWS = 1024
_MAGNITUDE, _INFINITY = np.int64(2**63 - 1), np.float64(np.inf).view(np.int64)


def may_have_gaps(column: Column) -> bool:
    """Whether a column has a mask or sentinels. No row is read."""
    if isinstance(column, ChunkedColumn):
        return any(map(may_have_gaps, column.chunks))
    if isinstance(column, Bitmap | RowNumbers):
        return False
    return column.validity is not None or (isinstance(column, FixedColumn) and column.sentinel)


def ticks_are_floats(times: FixedColumn) -> bool:
    """Whether float64 holds every time exactly, and none that the mask shows is NaT."""
    rounded = _IsRounded(times.values.view(np.int64), mask(times.validity))
    return not (len(times) and unchecked.reduce(rounded, len(times), bitwise_or))


def has_negative_zero(floats: FixedColumn) -> bool:
    """Whether a row that the mask shows is -0.0."""
    bits = floats.values.view(f"i{floats.dtype.itemsize}")
    tests = _Equals(bits, mask(floats.validity), bits.dtype.type(np.iinfo(bits.dtype).min))
    return bool(len(floats) and unchecked.reduce(tests, len(floats), bitwise_or))


def are_finite(floats: FixedColumn) -> bool:
    """Whether no value is NaN or infinite."""
    return not len(floats) or bool(
        unchecked.reduce(Finite(floats.values), len(floats), bitwise_and)
    )


def magnitudes(floats: FixedColumn) -> tuple[float, float]:
    """Return the highest finite magnitude of float64, and the median of a sample but for zeros."""
    size, items = len(floats), _Magnitude(floats.values.view(np.int64))
    if not size:
        return 0.0, 0.0
    step = size // _SAMPLE_ROWS | 1
    highest = float(unchecked.reduce(items, size, maximum).view(np.float64))
    sample = np.sort(to_host(unchecked.materialize(Strided(items, 0, step), -(-size // step))))
    sample = sample[sample > 0].view(np.float64)
    return highest, float(sample[len(sample) // 2]) if len(sample) else highest


@struct
class _IsRounded:
    ticks: Items
    valid: Mask

    def __getitem__(self, row: int) -> bool:
        ticks = self.ticks[row]
        as_float = np.float64(ticks)
        is_rounded: Any = abs(as_float) >= 2.0**63 or np.int64(as_float) != ticks
        return self.valid[row] and is_rounded


@struct
class _Equals:
    values: Items
    valid: Mask
    value: Scalar

    def __getitem__(self, row: int) -> bool:
        return self.valid[row] and self.values[row] == self.value


@struct
class _Magnitude:
    """The bits of a float64's magnitude, which compare faster, or 0 if it is not finite."""

    bits: Items

    def __getitem__(self, row: int) -> int:
        magnitude = self.bits[row] & _MAGNITUDE
        return choose(magnitude < _INFINITY, magnitude, np.int64(0))

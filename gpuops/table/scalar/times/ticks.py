"""What the functions of times share: division by a multiplication, and one pass that may refuse."""

from collections.abc import Callable

import numpy as np

from ....runtime.errors import UnsupportedError
from ....runtime.language.core import Items, Scalar, choose, device, multiply_high, static, struct
from ....runtime.launch.kernels import for_each
from ....runtime.memory.spaces import to_host
from ....thread.operators import raise_flag
from ....thread.ticks import NAT
from ...columns.computed import ticks_of
from ...columns.layouts import FixedColumn
from ...columns.missing import Mask, mask
from ...columns.operands import items_of

SECOND, DAY = 10**9, 86_400 * 10**9  # in nanoseconds
LATEST = 2**63 - 1
_TICKS = {"s": SECOND, "ms": 10**6, "us": 1000, "ns": 1}
_CPU_ROWS = 512


def tick_of(dtype: np.dtype) -> int:
    """Return the nanoseconds of one tick."""
    return _TICKS[np.datetime_data(dtype)[0]]


@struct
class Divisor:
    """Divides by a number that is only known at launch, with Granlund and Montgomery's method."""

    value: np.int64
    factor: np.uint64
    bits: np.uint64

    def quotient(self, number: Scalar) -> Scalar:
        """Return `number // value`."""
        sign = number >> 63  # A negative number's quotient is the complement of its complement's.
        doubled = np.uint64(number ^ sign) << 1
        return np.int64(multiply_high(doubled, self.factor) >> (self.bits & 63)) ^ sign


def divisor(value: int) -> Divisor:
    """Return the `Divisor` for a positive int64."""
    bits = (value - 1).bit_length()
    return Divisor(np.int64(value), np.uint64((1 << 63 + bits) // value + 1), np.uint64(bits))


def convert_ticks(
    operation: Callable, times: FixedColumn, dtype: np.dtype, limit: int, cause: str
) -> FixedColumn:
    """Return `operation(ticks)` of each time. NaT stays NaT.

    Raises:
        UnsupportedError: With `cause`, if a time is more than `limit` ticks from zero.
    """
    size, space = len(times), times.space
    out, refused = space.empty(size, dtype), space.zeros(1, np.int32)
    source = _Source(items_of(times), mask(times.validity), times.sentinel, np.uint64(limit))
    rows = 1 if space.on_gpu else _CPU_ROWS
    arguments = static(rows), size, operation, source, ticks_of(out), refused
    for_each(_convert, -(-size // rows), *arguments, cost=rows)
    if to_host(refused)[0]:
        raise UnsupportedError(cause)
    return FixedColumn(out, times.validity, times.sentinel)


@struct
class _Source:
    ticks: Items
    valid: Mask
    has_nat: bool
    limit: np.uint64

    def is_nat(self, ticks: int) -> bool:
        return self.has_nat & (ticks == NAT)

    def is_beyond(self, ticks: int) -> Scalar:
        return (np.uint64(ticks) + self.limit > 2 * self.limit) & (not self.is_nat(ticks))


@device
def _convert(
    at: int, rows: int, size: int, operation: Callable, source: _Source, out: Items, refused: Items
) -> None:
    """The first loop has no branch, so the mask is only read if it may hide what is beyond."""
    start, stop, is_suspect = at * rows, min(size, (at + 1) * rows), False
    for row in range(start, stop):
        ticks = source.ticks[row]
        out[row] = choose(source.is_nat(ticks), ticks, operation(ticks))
        is_suspect |= source.is_beyond(ticks)
    if is_suspect:
        for row in range(start, stop):
            if source.valid[row] & source.is_beyond(source.ticks[row]):
                raise_flag(refused)

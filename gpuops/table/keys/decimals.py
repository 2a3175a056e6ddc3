"""16-byte integers, which is what decimal128 values of one scale are: order, sum and mean."""

from fractions import Fraction
from typing import ClassVar

import numpy as np

from ...device.unchecked import gather, materialize
from ...runtime.language.core import Items, Scalar, bitcast, choose, device, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, space_of, to_host
from ...thread.iterators import Strided, Transform
from ...thread.operators import raise_flag
from ...thread.records import State
from ..columns.computed import compute
from ..columns.layouts import WIDE, FixedColumn
from ..columns.missing import Mask, mask
from ..columns.operands import items_of, unary
from .runs import Runs
from .ties import Ties

_SIGN = np.uint64(1 << 63)
_EXACT_IN_FLOAT = 1 << 53
_UPPER_DIGITS = ~np.uint64((1 << 27) - 1)


def narrowed(column: FixedColumn) -> FixedColumn:
    """Return integers that sort and tie as the values do: those if int64 holds them, else ranks."""
    size, space = len(column), column.space
    lows, overflowed = space.empty(size, np.int64), space.zeros(1, np.int32)
    for_each(_narrow, size, column.values.view(np.int64), mask(column.validity), lows, overflowed)
    if not to_host(overflowed)[0]:
        return FixedColumn(lows, column.validity)
    ties = Ties(size, space)
    ties.split(materialize(_Unsigned(Strided(column.values.view(np.uint64), 1, 2)), size))
    if len(ties.tied):
        ties.split(gather(lows.view(np.uint64), ties.tied))
    return FixedColumn(Runs(ties.rows, ties.heads).ids, column.validity)


def widened(integers: FixedColumn) -> FixedColumn:
    """Return int64 values as 16-byte ones."""
    return compute(Transform(_widen, items_of(integers)), WIDE, [integers], integers.validity)


def as_floats(column: FixedColumn, precision: int, scale: int) -> FixedColumn:
    """Return the float64 nearest to each value over `10 ** scale`, with the same mask."""
    exact = Fraction(10) ** scale
    divisor, error = float(exact), float(exact - Fraction(float(exact)))
    is_short = 10**precision <= _EXACT_IN_FLOAT and error == 0
    quotient = _ShortQuotient(divisor) if is_short else _Quotient(divisor, error)
    return unary(quotient, column, np.dtype(np.float64))


def rounded_quotients(totals: Array, counts: Array) -> Array:
    """Divide 16-byte totals by their counts, rounding halves away from zero."""
    out = space_of(totals).empty(len(totals), WIDE)
    for_each(_divide, len(totals), totals, counts, out, cost=80)
    return out


@struct
class WideSum:
    """The record of a wrapping 16-byte sum. State: the sum as (low, high), count."""

    result: ClassVar = WIDE
    values: Items
    present: Items

    def start(self) -> State:
        return np.uint64(0), np.int64(0), np.int64(0)

    def update(self, state: State, row: int) -> State:
        if not self.present[row]:
            return state
        low, high = self.values[row]
        return self.merge(state, (low, high, np.int64(1)))

    def merge(self, a: State, b: State) -> State:
        low = a[0] + b[0]
        return low, a[1] + b[1] + np.int64(low < a[0]), a[2] + b[2]

    def finish(self, state: State) -> State:
        return (state[0], state[1]), state[2]


@struct
class _Unsigned:
    """The bits of signed words, in unsigned order."""

    bits: Items

    def __getitem__(self, row: int) -> np.uint64:
        return self.bits[row] ^ _SIGN


@device
def _narrow(row: int, halves: Items, present: Mask, lows: Items, overflowed: Items) -> None:
    low = halves[2 * row]
    lows[row] = low
    if halves[2 * row + 1] != low >> 63 and present[row]:
        raise_flag(overflowed)


@device
def _widen(value: int) -> Scalar:
    return np.uint64(value), value >> 63


@struct
class _ShortQuotient:
    """Without a branch, so that it vectorises. The high half counts only past the precision."""

    divisor: float

    def __call__(self, value: Scalar) -> float:
        low = np.int64(value[0])
        return (np.float64(low) + np.float64(value[1] - (low >> 63)) * 2.0**64) / self.divisor


@struct
class _Quotient:
    divisor: float
    divisor_error: float

    def __call__(self, value: Scalar) -> float:
        low, high = value
        small = np.int64(low)
        is_small = high == small >> 63 and -_EXACT_IN_FLOAT < small < _EXACT_IN_FLOAT
        if is_small and self.divisor_error == 0:
            return np.float64(small) / self.divisor
        size_low, size_high = _negated_if(high < 0, low, np.uint64(high))
        quotient = _long_quotient(size_low, size_high, self.divisor, self.divisor_error)
        return choose(high < 0, -quotient, quotient)


@device
def _long_quotient(low: np.uint64, high: np.uint64, divisor: float, divisor_error: float) -> float:
    """Divide with twice a float's digits, so that only the result is rounded."""
    total, error = np.float64(0), np.float64(0)
    for digit in (high >> 32, high & 0xFFFFFFFF, low >> 32, low & 0xFFFFFFFF):
        shifted = total * 4294967296.0
        total = shifted + np.float64(digit)
        error = error * 4294967296.0 + (np.float64(digit) - (total - shifted))
    quotient = total / divisor
    (a, b), (c, d) = _halves(quotient), _halves(divisor)
    remainder = total - a * c - a * d - b * c - b * d
    return quotient + (remainder + error - quotient * divisor_error) / divisor


@device
def _halves(value: float) -> Scalar:
    """Split a float into two whose digits are few enough to multiply without rounding."""
    upper = bitcast(bitcast(value, np.uint64) & _UPPER_DIGITS, np.float64)
    return upper, value - upper


@device
def _negated_if(condition: bool, low: np.uint64, high: np.uint64) -> Scalar:
    return (
        choose(condition, ~low + 1, low),
        choose(condition, ~high + np.uint64(low == 0), high),
    )


@device
def _divide(group: int, totals: Items, counts: Items, out: Items) -> None:
    total, count = totals[group], np.uint64(max(counts[group], 1))
    is_negative = total[1] < 0
    low, high = _negated_if(is_negative, total[0], np.uint64(total[1]))
    rest, high = high % count, high // count
    for _ in range(64):  # long division: bits leave `low` at the top as the quotient's enter
        rest, low = (rest << 1) | (low >> 63), low << 1
        if rest >= count:
            rest, low = rest - count, low | 1
    if rest >= count - rest:
        low += 1
        high += np.uint64(low == 0)
    low, high = _negated_if(is_negative, low, high)
    out[group] = (low, np.int64(high))

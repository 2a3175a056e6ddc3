"""Float64 as digits of one long integer. Digits add exactly, and so in any order."""

import math

import numpy as np

from ..runtime.language.core import Items, Scalar, bitcast, choose, device, struct, trailing_zeros
from .records import State, add_compensated

_FRACTION_BITS = 52
_FRACTION = np.uint64((1 << _FRACTION_BITS) - 1)
_UNIT_EXPONENT = 1075  # The biased exponent at which a significand's last bit is worth 1.
_SAFE_EXPONENT = 900  # Within it no digit's weight, nor any sum of digits, leaves the range.
_NO_BIT = 1 << 20


@struct
class BitRanges:
    """For each value, the powers of two of its lowest set bit, and just above its highest."""

    values: Items
    present: Items

    def __getitem__(self, row: int) -> tuple[np.int32, np.int32]:
        significand, power = _parts(self.values[row])
        has_bits = self.present[row] & (significand != 0)
        lowest = choose(has_bits, power + np.int64(trailing_zeros(significand)), _NO_BIT)
        return np.int32(lowest), np.int32(choose(has_bits, power + _FRACTION_BITS + 1, -_NO_BIT))


@device
def cover(a: Scalar, b: Scalar) -> Scalar:
    """Return the range of bits that holds two others."""
    return min(a[0], b[0]), max(a[1], b[1])


@struct
class FixedPoint:
    """So many `digits` of `width` bits, from the bit `lowest` up. The top one has the `weight`."""

    lowest: int
    width: int
    digits: int
    weight: float

    def digit(self, value: float, place: int) -> np.int64:
        """Return one digit of a value, with the value's sign."""
        significand, power = _parts(value)
        shift = power - self.lowest - place * self.width
        left, right = min(max(shift, 0), 63), min(max(-shift, 0), 63)
        bits = np.int64(significand << np.uint64(left) >> np.uint64(right)) & self._mask()
        return choose(value < 0, -bits, bits)

    def total(self, sums: Items) -> State:
        """Return the sum and what rounding has lost from it, given the sums of each place."""
        # After carrying, only the top has a sign, so nothing that is rounded can cancel later.
        for place in range(self.digits - 1):
            sums[place + 1] += sums[place] >> self.width
            sums[place] &= self._mask()
        total, lost, weight = 0.0, 0.0, self.weight
        for step in range(self.digits):
            digit = sums[self.digits - 1 - step]
            low = digit & 0xFFFF  # A float64 holds either part exactly.
            total, lost = add_compensated(total, lost, np.float64(digit - low) * weight)
            total, lost = add_compensated(total, lost, np.float64(low) * weight)
            weight /= np.float64(self._mask() + 1)
        return total, lost

    def _mask(self) -> np.int64:
        return (np.int64(1) << self.width) - 1


def fixed_point(lowest: int, highest: int, terms: int) -> FixedPoint | None:
    """Return the format in which so many values of this range of bits add up in int64.

    None if they come near the ends of float64's range, as infinities and NaN do.
    """
    if lowest > highest:  # All are zero.
        lowest, highest = 0, 1
    if lowest < -_SAFE_EXPONENT or highest > _SAFE_EXPONENT:
        return None
    width = 62 - terms.bit_length()  # which leaves room for the sign and a carry
    digits = -(-(highest - lowest) // width)
    return FixedPoint(lowest, width, digits, math.ldexp(1, lowest + (digits - 1) * width))


@device
def _parts(value: float) -> tuple[Scalar, Scalar]:
    """Return an integer and a power of two whose product is the value's magnitude."""
    bits = bitcast(value, np.uint64)
    exponent: Scalar = np.int64(bits >> _FRACTION_BITS) & 0x7FF
    leading = np.uint64(exponent != 0) << _FRACTION_BITS
    return bits & _FRACTION | leading, max(exponent, 1) - _UNIT_EXPONENT

"""Orders: maps from a key's raw bits to an unsigned word of the same width that sorts as it does.

Sorts move the raw bits and compute the word when they need it, so a key comes out exactly as it
went in: the two zeros tie but keep their signs, and a NaN keeps its payload.
"""

import functools

import numpy as np

from ..runtime.language.core import Scalar, bit_width, choose, struct, type_of


@struct
class IntegerOrder:
    """Flips the sign bit of signed keys, and every bit for a descending sort."""

    flip: Scalar

    def __call__(self, raw: Scalar) -> Scalar:
        return raw ^ self.flip

    def last_key(self) -> Scalar:
        """Return a key whose word has every bit set."""
        return ~self.flip


@struct
class FloatOrder:
    """Measures from the middle of the range, so that the zeros tie. Every NaN comes last."""

    flip: Scalar  # the sign bit for a descending sort, else zero
    infinity: Scalar

    def __call__(self, raw: Scalar) -> Scalar:
        word_type = type_of(raw)
        sign = word_type(1) << (bit_width(raw) - 1)
        magnitude = raw & ~sign
        word = choose((raw ^ self.flip) >= sign, sign - magnitude, sign + magnitude)
        return choose(magnitude > self.infinity, ~word_type(0), word)

    def last_key(self) -> Scalar:
        """Return a key whose word has every bit set."""
        return self.infinity + 1


@struct
class TimeOrder:
    """Ascending ticks, turned by one so that NaT, the lowest int64, wraps round to the end."""

    turn: Scalar

    def __call__(self, raw: Scalar) -> Scalar:
        return raw + self.turn

    def last_key(self) -> Scalar:
        """Return a key whose word has every bit set."""
        return ~self.turn


Order = IntegerOrder | FloatOrder | TimeOrder


@functools.cache
def word_dtype(dtype: np.dtype) -> np.dtype:
    """Return the unsigned dtype that is as wide as `dtype`."""
    return np.dtype(f"u{dtype.itemsize}")


@functools.cache
def order_of(dtype: np.dtype, descending: bool = False) -> Order:
    """Return the order of a bool, integer, float, datetime or timedelta dtype."""
    dtype = np.dtype(dtype)
    word = word_dtype(dtype).type
    sign = word(1 << (8 * dtype.itemsize - 1))
    if dtype.kind == "f":
        return FloatOrder(sign if descending else word(0), dtype.type(np.inf).view(word))
    if dtype.kind in "mM" and not descending:
        return TimeOrder(~sign)
    flip = word(0) if dtype.kind in "bu" else sign
    return IntegerOrder(~flip if descending else flip)

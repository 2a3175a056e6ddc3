"""Conversions to and from float16, which kernels hold as its 16 bits."""

import numpy as np

from ..runtime.language.core import Items, Scalar, bitcast, device, struct

_INFINITY = 0x7C00
_SMALLEST_NORMAL = 2.0**-14
_ROUNDS_TO_INFINITY = 65520.0
_HAS_SUBNORMAL_SPACING = 2.0**28  # float64s from here on are 2**-24 apart


@device
def from_half(half: np.uint16) -> np.float32:
    """Return the float32 with the same value."""
    bits = np.uint32(half)
    magnitude = (bits & 0x7FFF) << 13
    if bits & _INFINITY == _INFINITY:
        magnitude |= np.uint32(0x7F800000)
    else:
        # One multiplication corrects the exponent's bias, for subnormals too.
        magnitude = bitcast(bitcast(magnitude, np.float32) * np.float32(2.0**112), np.uint32)
    return bitcast(magnitude | ((bits & 0x8000) << 16), np.float32)


@device
def to_half(value: float) -> np.uint16:
    """Return the bits of the nearest float16, with ties to even."""
    magnitude = abs(value)
    bits = bitcast(magnitude, np.int64)
    if magnitude < _SMALLEST_NORMAL:
        half = bitcast(magnitude + _HAS_SUBNORMAL_SPACING, np.int64) & 0x7FF
    elif magnitude < _ROUNDS_TO_INFINITY:
        rebiased = bits - ((1023 - 15) << 52)
        half = (rebiased + ((1 << 41) - 1) + ((rebiased >> 42) & 1)) >> 42
    elif magnitude == magnitude:
        half = _INFINITY
    else:
        half = _INFINITY | max((bits >> 42) & 0x3FF, 1)
    return np.uint16(half | ((bitcast(value, np.int64) >> 48) & 0x8000))


@struct
class Halves:
    """A float16 array that is read as float32, and rounds what is written to it."""

    array: Items

    def __getitem__(self, i: int) -> Scalar:
        return from_half(self.array[i])

    def __setitem__(self, i: int, value: Scalar) -> None:
        self.array[i] = to_half(np.float64(value))

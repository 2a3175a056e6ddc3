"""The float64 nearest to a decimal number, by the method of Eisel and Lemire.

The digits are multiplied by the top 128 bits of a power of five, which Mushtak and Lemire have
shown to be enough for any 19 digits.
"""

import functools

import numpy as np

from ...runtime.language.core import Items, bitcast, device, leading_zeros, multiply_high

_LOWEST, _HIGHEST = -342, 308  # Past these powers of ten, all digits give zero or infinity.
_INFINITY = np.uint64(0x7FF << 52)
_SPARE_BITS = 9  # of a product's upper word, below the 53 bits, one to round by and one to shift
_LOG2_TEN = 217_706  # times 2**16


@functools.cache
def powers_of_five() -> np.ndarray:
    """Return the upper and then the lower word of each power."""
    words: list[int] = []
    for exponent in range(_LOWEST, _HIGHEST + 1):
        power = 5 ** abs(exponent)
        if exponent >= 0:
            top = (power << 128) >> power.bit_length()
        else:  # Rounded up while the power fits a word, for exact quotients to come out exact.
            top = (1 << power.bit_length() + 127) // power + (power < 2**64)
        words += divmod(top, 2**64)
    return np.array(words, np.uint64)


@device
def nearest_float(digits: np.uint64, exponent: int, fives: Items) -> np.float64:
    """Return `digits * 10**exponent`, with ties to even."""
    if digits == 0 or exponent < _LOWEST:
        return np.float64(0)
    if exponent > _HIGHEST:
        return bitcast(_INFINITY, np.float64)
    zeros, at = leading_zeros(digits), 2 * (exponent - _LOWEST)
    digits <<= zeros
    upper, lower = multiply_high(digits, fives[at]), digits * fives[at]
    if (upper + 1) & ((1 << _SPARE_BITS) - 1) == 0:  # A carry would reach the bits that count.
        rest = multiply_high(digits, fives[at + 1])
        lower += rest
        upper += np.uint64(lower < rest)
    top = upper >> 63
    bits = upper >> (top + _SPARE_BITS)
    biased = (_LOG2_TEN * exponent >> 16) + 63 + 1023 + np.int64(top) - np.int64(zeros)
    if biased <= 0:  # subnormal
        return bitcast(((bits >> min(1 - biased, 63)) + 1) >> 1, np.float64)
    is_exact = lower <= 1 and -4 <= exponent <= 23 and bits << (top + _SPARE_BITS) == upper
    if is_exact and bits & 3 == 1:
        bits -= 1
    # The leading bit, and a carry out of the rounding, each add one to the exponent.
    return bitcast(min((np.uint64(biased - 1) << 52) + ((bits + 1) >> 1), _INFINITY), np.float64)

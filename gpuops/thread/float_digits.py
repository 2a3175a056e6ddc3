"""The decimal digits of a float: the fewest that read back as it, or a fixed number of decimals.

The first is Raffaello Giulietti's Schubfach method. It scales the float and the midpoints to its
two neighbours by a power of ten, so that between the midpoints lie one to ten integers.
"""

import functools
from fractions import Fraction
from math import ceil

import numpy as np

from ..runtime.language.core import Items, Scalar, bitcast, device, multiply_high

_LOWEST_POWER, _HIGHEST_POWER = -292, 324


@functools.cache
def powers_of_ten() -> np.ndarray:
    """Return the leading 128 bits of each power that a float needs, rounded up, as two words."""
    words: list[int] = []
    for power in range(_LOWEST_POWER, _HIGHEST_POWER + 1):
        scaled = Fraction(10) ** power * Fraction(2) ** (127 - _log2_of_ten_to(power))
        words += divmod(ceil(scaled), 1 << 64)
    return np.array(words, np.uint64)


@device
def shortest(magnitude: float, is_single: bool, powers: Items) -> tuple[np.uint64, int]:
    """Return `digits` and `exponent` with `digits * 10**exponent` for a positive, finite float.

    Args:
        magnitude: The float, as a float64.
        is_single: Whether the digits need only tell it from other float32.
        powers: `powers_of_ten()`.
    """
    if is_single:
        bits = np.uint64(bitcast(np.float32(magnitude), np.uint32))
        significand, twos, is_lopsided = _unpacked(bits, 23, 150)
    else:
        significand, twos, is_lopsided = _unpacked(bitcast(magnitude, np.uint64), 52, 1075)
    # The logarithm to base 10 of the gap between the midpoints, rounded down.
    exponent = (twos * 1_262_611 - 524_031 * np.int64(is_lopsided)) >> 22
    shift = np.uint64(twos + _log2_of_ten_to(-exponent) + 1)
    at = 2 * (-exponent - _LOWEST_POWER)
    power = powers[at], powers[at + 1]

    # These three count quarters. A midpoint itself reads back as the float that is even.
    quarters, is_odd = 4 * significand, significand & 1
    lowest = _scaled(quarters - 2 + np.uint64(is_lopsided) << shift, power) + is_odd
    exact = _scaled(quarters << shift, power)
    highest = _scaled(quarters + 2 << shift, power) - is_odd

    below = exact >> 2
    rounder = below // 10
    fits_down, fits_up = lowest <= 40 * rounder, 40 * rounder + 40 <= highest
    if below >= 10 and fits_down != fits_up:
        return _without_zeros(rounder + np.uint64(fits_up), exponent + 1)
    fits_down, fits_up = lowest <= 4 * below, 4 * below + 4 <= highest
    if fits_down == fits_up:
        fits_up = exact + (below & 1) > 4 * below + 2  # the nearer, or else the even one
    return _without_zeros(below + np.uint64(fits_up), exponent)


@device
def rounded(magnitude: float, unit: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Split a float below 2**63 into its whole part, and the rest in parts of `1 / unit`.

    The rounding is exact, and a half goes to the even digit, as in `printf`.
    """
    whole = np.uint64(magnitude)
    significand, twos, _ = _unpacked(bitcast(magnitude - np.float64(whole), np.uint64), 52, 1075)
    if twos < -127:
        return whole, np.uint64(0)
    high, low = multiply_high(significand, unit), significand * unit
    # The rest is below 1, so more than 52 bits are dropped. `dropped` is led by the highest.
    if twos >= -64:
        parts = high << np.uint64(64 + twos) | low >> 1 >> np.uint64(-1 - twos)
        dropped = low << np.uint64(64 + twos)
    else:
        parts, kept = high >> np.uint64(-64 - twos), np.uint64(128 + twos)
        dropped = high << kept | low >> 64 - kept | np.uint64(low << kept != 0)
    is_odd = (whole if unit == 1 else parts) & 1
    parts += np.uint64(dropped > (np.uint64(1) << 63) - is_odd)
    return (whole + 1, np.uint64(0)) if parts == unit else (whole, parts)


@device
def _unpacked(bits: np.uint64, fraction_bits: int, bias: Scalar) -> Scalar:
    """Return an integer, the power of two that scales it, and whether the gap below is narrower."""
    hidden = np.uint64(1) << np.uint64(fraction_bits)
    fraction, biased = bits & hidden - 1, np.int64(bits >> np.uint64(fraction_bits))
    significand = fraction | hidden if biased else fraction
    return significand, (biased if biased else 1) - bias, fraction == 0 and biased > 1


@device
def _log2_of_ten_to(power: Scalar) -> Scalar:
    return power * 1_741_647 >> 19


@device
def _scaled(value: np.uint64, power: Scalar) -> np.uint64:
    """Return the top word of the product, made odd if it is not exact."""
    carried = multiply_high(value, power[1])
    middle = value * power[0] + carried
    return multiply_high(value, power[0]) + np.uint64(middle < carried) | np.uint64(middle > 1)


@device
def _without_zeros(digits: np.uint64, exponent: Scalar) -> tuple[np.uint64, int]:
    if digits % 10 != 0:
        return digits, exponent
    while digits % 10**8 == 0:
        digits, exponent = digits // 10**8, exponent + 8
    if digits % 10_000 == 0:
        digits, exponent = digits // 10_000, exponent + 4
    if digits % 100 == 0:
        digits, exponent = digits // 100, exponent + 2
    return (digits // 10, exponent + 1) if digits % 10 == 0 else (digits, exponent)

"""Parsing floats, correctly rounded or with the very errors of two common shortcuts."""

import enum
import functools
import math

import numpy as np

from ...runtime.language.core import Items, Scalar, choose, struct
from ...runtime.memory.spaces import Space
from .nearest_float import nearest_float, powers_of_five
from .text import NO_MARK, PARSED, REJECTED, UNSURE, ZERO, Text, is_space, word_of

_E, _LOWER_CASE = ord("e"), 0x20
_INF, _INFINITY = word_of(b"inf"), word_of(b"infinity")
# A float64 holds so many digits, and ten to such a power, exactly.
_EXACT_DIGITS, _EXACT_POWER = 15, 22
_WORD_DIGITS, _SHORTCUT_DIGITS, _EXPONENT_DIGITS, _HIGHEST_POWER = 19, 17, 4, 308


class Rounding(enum.IntEnum):
    """How digits become a float. A shortcut keeps 17 digits, and scales by a float power of ten."""

    NEAREST = 0
    WHOLE_DIGITS = 1  # It gathers them in an integer.
    EACH_DIGIT = 2  # It counts leading zeros among them, and rounds to a float after each.


_NEAREST, _EACH_DIGIT = int(Rounding.NEAREST), int(Rounding.EACH_DIGIT)


@struct
class FloatParser:
    """Reads decimal and scientific notation with spaces around it, and "inf" or "infinity"."""

    point: int
    thousands: int
    rounding: int
    tens: Items
    fives: Items

    def __call__(self, text: Text) -> tuple[int, np.float64]:
        is_negative, at = text.after_sign(text.start)
        whole, count = text.digits(at, 8)
        has_point = text.byte(at + count) == self.point
        at += count + has_point
        fraction, decimals = text.digits(at, (_EXACT_DIGITS - 8) * has_point)
        if count > 0 and at + decimals == text.stop:  # Most are short and plain.
            unit = self.tens[decimals]
            value = (np.int64(whole) * unit + np.int64(fraction)) / unit
            return PARSED, choose(is_negative, -value, value)
        return self._in_general(text)

    def _in_general(self, text: Text) -> tuple[int, np.float64]:
        is_negative, first = text.after_sign(text.after_spaces(text.start))
        digits, count, at = text.number(first, np.uint64(0), self.thousands)
        decimals: Scalar = np.int64(0)
        if text.byte(at) == self.point:
            digits, decimals, at = text.number(at + 1, digits, np.int64(NO_MARK))
        count += decimals
        if count == 0:
            word = text.lower_case(text.after_sign(text.start)[1])
            outcome = choose((word == _INF) | (word == _INFINITY), PARSED, REJECTED)
            return outcome, choose(is_negative, -np.float64(math.inf), np.float64(math.inf))
        outcome, exponent = self._ending(text, at)
        scale = exponent - decimals
        if count <= _EXACT_DIGITS and abs(scale) <= _EXACT_POWER:
            value = self._scaled(np.float64(np.int64(digits)), scale)
        else:
            if self.rounding == _NEAREST and count <= _WORD_DIGITS:
                value = nearest_float(digits, scale, self.fives)
            else:
                value = self._of_many_digits(text, first, at, scale)
            if outcome == PARSED and not value < math.inf:
                outcome = UNSURE
        return outcome, choose(is_negative, -value, value)

    def _ending(self, text: Text, at: int) -> tuple[int, Scalar]:
        """Read what follows the digits. Return the outcome and the exponent."""
        exponent = np.int64(0)
        if text.byte(at) | _LOWER_CASE == _E:
            is_negative, first = text.after_sign(at + 1)
            size, count = text.digits(first, _EXPONENT_DIGITS + 1)
            if count > _EXPONENT_DIGITS or is_space(text.byte(at + 1)):
                return UNSURE, exponent
            if count > 0:
                exponent, at = choose(is_negative, -np.int64(size), np.int64(size)), first + count
        return choose(text.after_spaces(at) == text.stop, PARSED, REJECTED), exponent

    def _scaled(self, value: np.float64, scale: int) -> np.float64:
        return value * self.tens[scale] if scale > 0 else value / self.tens[-scale]

    def _of_many_digits(self, text: Text, start: int, stop: int, scale: int) -> np.float64:
        """Go by the first significant digits. Return NaN if the others could matter."""
        most = choose(self.rounding == _NEAREST, _WORD_DIGITS, _SHORTCUT_DIGITS)
        digits, rounded, kept, is_cut = np.uint64(0), np.float64(0), 0, False
        for at in range(start, stop):
            digit = text.data[at] - ZERO
            if digit <= 9 and kept < most:
                digits, rounded = 10 * digits + digit, 10 * rounded + digit
                kept += digits > 0 or self.rounding == _EACH_DIGIT
            elif digit <= 9:
                scale, is_cut = scale + 1, is_cut or digit > 0
        if self.rounding == _NEAREST:
            value = nearest_float(digits, scale, self.fives)
            is_sure = not is_cut or value == nearest_float(digits + 1, scale, self.fives)
            return choose(is_sure, value, np.float64(math.nan))
        value = choose(self.rounding == _EACH_DIGIT, rounded, np.float64(digits))
        if abs(scale) <= _HIGHEST_POWER:
            return self._scaled(value, scale)
        if -2 * _HIGHEST_POWER <= scale < 0:
            return self._scaled(value, scale + _HIGHEST_POWER) / self.tens[_HIGHEST_POWER]
        return np.float64(math.nan)


def float_parser(space: Space, point: int, thousands: int, rounding: Rounding) -> FloatParser:
    """Return a parser whose tables are in this space."""
    tables = space.put(_powers_of_ten()), space.put(powers_of_five())
    return FloatParser(point, thousands, int(rounding), *tables)


@functools.cache
def _powers_of_ten() -> np.ndarray:
    return np.array([float(10**exponent) for exponent in range(_HIGHEST_POWER + 1)])

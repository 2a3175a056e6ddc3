"""Parsing dates and times by a `strptime` format, which becomes a table of steps."""

import re

import numpy as np

from ...runtime.language.core import Items, Scalar, choose, device, struct
from .text import PARSED, REJECTED, UNSURE, Text, power_of_ten

# A step reads one number, and then the byte that follows it in the format, if there is one.
_STEP = np.dtype([(name, np.int64) for name in ("part", "fewest", "most", "next_byte")])
_PARTS = "YmdHMSf"
_YEAR, _MONTH, _DAY, _HOUR, _MINUTE, _SECOND, _FRACTION = range(len(_PARTS))
_DIRECTIVE = re.compile(rf"%([{_PARTS}])([-/.:_ T]?)")
_NANOSECOND_DIGITS = 9
_FIRST_NANOSECOND_YEAR, _LAST_NANOSECOND_YEAR = 1678, 2261
_EPOCH_IN_ERAS = 719_468  # days from 1 March of the year 0 to 1 January 1970


def steps_of(pattern: str) -> np.ndarray | None:
    """Return the steps of a format, or None unless it is a whole date and a time, all in digits."""
    found = _DIRECTIVE.findall(pattern)
    letters = [letter for letter, _ in found]
    is_whole = len(found) > _DAY and sorted(letters) == sorted(_PARTS[: len(found)])
    if not is_whole or _DIRECTIVE.sub("", pattern) or ("f" in letters and found[-1] != ("f", "")):
        return None
    is_spaced = all(after for _, after in found[:-1])
    widths = {"Y": (4, 4), "f": (1, 8)} | dict.fromkeys("mdH" if is_spaced else "", (1, 2))
    steps = [
        (_PARTS.index(letter), *widths.get(letter, (2, 2)), ord(after or "\0"))
        for letter, after in found
    ]
    return np.array(steps, _STEP)


@struct
class TimeParser:
    """Reads ticks since 1970, with 6 or 9 `decimals` to a second.

    It rejects only a fraction that is finer than a tick. Of all else that does not match it is
    unsure, since `strptime` allows more.
    """

    steps: Items
    count: int
    decimals: int

    def __call__(self, text: Text) -> tuple[int, int]:
        year = month = day = seconds = nanoseconds = np.int64(0)
        at, is_valid, is_fine = text.start, True, False
        for step in range(self.count):
            part, fewest, most, next_byte = self.steps[step]
            digits, count = text.digits(at, most)
            value, at, is_valid = np.int64(digits), at + count, is_valid & (count >= fewest)
            if part <= _DAY:
                year = choose(part == _YEAR, value, year)
                month = choose(part == _MONTH, value, month)
                day = choose(part == _DAY, value, day)
            elif part <= _SECOND:
                is_valid &= value < choose(part == _HOUR, 24, 60)
                seconds += value * choose(part == _HOUR, 3600, choose(part == _MINUTE, 60, 1))
            else:
                last, more = text.digits(at, 1)
                nanoseconds = np.int64(10 * digits * power_of_ten(8 - count) + last)
                at, is_fine = at + more, count + more > self.decimals
            if next_byte:
                is_valid &= text.byte(at) == next_byte
                at = min(at + 1, text.stop)
        is_valid &= (at == text.stop) & _is_date(year, month, day)
        seconds += 86_400 * days_since_1970(year, month, day)
        if self.decimals == _NANOSECOND_DIGITS:
            is_valid &= bool(_FIRST_NANOSECOND_YEAR <= year <= _LAST_NANOSECOND_YEAR)
            ticks = seconds * 10**9 + nanoseconds
        else:
            ticks = seconds * 10**6 + nanoseconds // 1000
        return choose(is_valid, choose(is_fine, REJECTED, PARSED), UNSURE), ticks


@device
def _is_date(year: Scalar, month: Scalar, day: Scalar) -> bool:
    last = choose(month == 2, 28, 30 + ((month + (month >> 3)) & 1))
    if month == 2 and day == 29:
        last += year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    return (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= last)


@device
def days_since_1970(year: Scalar, month: Scalar, day: Scalar) -> Scalar:
    """Count in years that start in March, so that a leap day comes last. The year is positive."""
    years = np.uint32(year - (month <= 2))
    months = np.uint32(choose(month <= 2, month + 9, month - 3))
    days = 365 * years + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5
    return np.int64(days) + day - 1 - _EPOCH_IN_ERAS

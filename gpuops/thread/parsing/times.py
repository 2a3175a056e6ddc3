"""Parsing dates and times by a `strptime` format, which becomes a table of steps."""

import re

import numpy as np

from ...runtime.language.core import Items, Scalar, choose, device, local_array, struct, unrolled
from ...runtime.memory.spaces import Space
from .text import PARSED, REJECTED, UNSURE, ZERO, Text, power_of_ten, template, word_of

# A step reads one number, and then the byte that follows it in the format, if there is one.
_STEP = np.dtype([(name, np.int64) for name in ("part", "fewest", "most", "next_byte")])
_PARTS = "YmdHMSf"
_YEAR, _MONTH, _DAY, _HOUR, _MINUTE, _SECOND, _FRACTION = range(len(_PARTS))
_DIRECTIVE = re.compile(rf"%([{_PARTS}])([-/.:_ T]?)")
_ZONE = re.compile(r" ?(Z|[-+][01][0-9](:?[0-5][0-9])?)\Z")
_NANOSECOND_DIGITS = 9
_FIRST_NANOSECOND_YEAR, _LAST_NANOSECOND_YEAR = 1678, 2261
_EPOCH_IN_ERAS = 719_468  # days from 1 March of the year 0 to 1 January 1970


def is_numeric(pattern: str) -> bool:
    """Tell whether a format is a whole date and perhaps a time, all in digits."""
    letters = [letter for letter, _ in _DIRECTIVE.findall(pattern)]
    is_whole = len(letters) > _DAY and sorted(letters) == sorted(_PARTS[: len(letters)])
    return is_whole and not _DIRECTIVE.sub("", pattern) and "%f" not in pattern[:-1]


def zone_of(text: str) -> str:
    """Return the "Z" or the offset from UTC with which a time ends, if there is one."""
    return found[0] if (found := _ZONE.search(text)) else ""


@struct
class TimeParser:
    """Reads ticks since 1970, with 6 or 9 `decimals` to a second.

    It rejects only a fraction that is finer than a tick. Of all else that does not match it is
    unsure, since `strptime` allows more.

    Attributes:
        length: That of a text up to any fraction, if each number has all its digits.
        places: Where each part is in such a text, or -1.
        templates: For its first, its middle and its last eight bytes.
        zone: The bytes with which each text ends, and which mean `utc_offset` seconds.
    """

    steps: Items
    count: int
    decimals: int
    length: int
    places: tuple[int, ...]
    templates: tuple[tuple[np.uint64, np.uint64], ...]
    zone: np.uint64
    zone_length: int
    utc_offset: int

    def __call__(self, text: Text) -> tuple[int, int]:
        parts = local_array(_FRACTION, np.int64)
        if self._is_in_full(text):
            for part in unrolled(_FRACTION):
                parts[part] = _pair(text, self.places[part]) if self.places[part] >= 0 else 0
            parts[_YEAR] = 100 * parts[_YEAR] + _pair(text, self.places[_YEAR] + 2)
            at, is_valid = text.start + self.length, True
        else:
            at, is_valid = self._step_through(text, parts)
        nanoseconds = decimals = np.int64(0)
        if self.places[_FRACTION] >= 0:
            digits, decimals = text.digits(at, 8)
            last, more = text.digits(at + decimals, 1)
            nanoseconds = np.int64(10 * digits * power_of_ten(8 - decimals) + last)
            decimals += more
            at, is_valid = at + decimals, is_valid and decimals > 0
        year, month, day = parts[_YEAR], parts[_MONTH], parts[_DAY]
        hour, minute, second = parts[_HOUR], parts[_MINUTE], parts[_SECOND]
        is_valid &= self._ends_at(text, at) & _is_date(year, month, day)
        is_valid &= (hour < 24) & (minute < 60) & (second < 60)
        seconds = 86_400 * days_since_1970(year, month, day) + 3600 * hour + 60 * minute + second
        seconds -= self.utc_offset
        if self.decimals == _NANOSECOND_DIGITS:
            is_valid &= _FIRST_NANOSECOND_YEAR <= year <= _LAST_NANOSECOND_YEAR
            ticks = seconds * 10**9 + nanoseconds
        else:
            ticks = seconds * 10**6 + np.uint32(nanoseconds) // 1000
        return choose(is_valid, choose(decimals > self.decimals, REJECTED, PARSED), UNSURE), ticks

    def _ends_at(self, text: Text, at: int) -> Scalar:
        return text.stop - at == self.zone_length and text.word(at, np.uint64(0)) == self.zone

    def _is_in_full(self, text: Text) -> Scalar:
        if text.stop - text.start < self.length:
            return False
        is_match = True
        for at in unrolled(3):
            lowest, slack = self.templates[at]
            is_match &= text.matches(text.start + (at * (self.length - 8) >> 1), lowest, slack)
        return is_match

    def _step_through(self, text: Text, parts: Items) -> tuple[int, Scalar]:
        at, is_valid = text.start, True
        for each in unrolled(_FRACTION):
            parts[each] = 0
        for step in range(self.count):
            part, fewest, most, next_byte = self.steps[step]
            value, count = text.digits(at, most)
            for each in unrolled(_FRACTION):  # Constant indices keep the parts in registers.
                parts[each] = choose(part == each, np.int64(value), parts[each])
            at, is_valid = at + count, is_valid & (count >= fewest)
            if next_byte:
                is_valid &= text.byte(at) == next_byte
                at = min(at + 1, text.stop)
        return at, is_valid


def time_parser(space: Space, pattern: str, decimals: int, zone: str = "") -> TimeParser:
    """Return the parser of a format that `is_numeric`, followed by a `zone_of` some text."""
    found = _DIRECTIVE.findall(pattern)
    may_be_short = "mdH" if all(after for _, after in found[:-1]) else ""
    steps, places, example = [], [-1] * len(_PARTS), ""
    for letter, after in found:
        part, most = _PARTS.index(letter), 4 if letter == "Y" else 2
        places[part] = len(example)
        if part != _FRACTION:
            steps.append((part, 1 if letter in may_be_short else most, most, ord(after or "\0")))
            example += "0" * most + after
    starts = (at * (len(example) - 8) >> 1 for at in range(3))
    templates = tuple(template(example[at : at + 8].encode()) for at in starts)
    table = space.put(np.array(steps, _STEP))
    digits = zone.strip(" Z").replace(":", "")
    minutes = 60 * int(digits[:3]) + int(f"{digits[0]}0{digits[3:]}") if digits else 0
    in_full, ending = (len(example), tuple(places), templates), (word_of(zone.encode()), len(zone))
    return TimeParser(table, len(steps), decimals, *in_full, *ending, 60 * minutes)


@device
def _pair(text: Text, place: int) -> Scalar:
    at = text.start + place
    return 10 * np.int64(text.data[at]) + text.data[at + 1] - 11 * ZERO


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

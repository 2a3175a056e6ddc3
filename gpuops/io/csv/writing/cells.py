"""Spelling one value of any kind. This is kernel code.

One kernel serves all schemas, since it reads what to do from each column's record of int64. The
functions write as those of `thread.digits` do, and return `REFUSED` for a value that they cannot.
"""

import math

import numpy as np

from ....runtime.language.core import (
    Items,
    Scalar,
    array_at,
    bitcast,
    device,
    reinterpret,
    struct,
)
from ....table.scalar.calendar import civil_date
from ....thread.digits import (
    MINUS,
    PLUS,
    digit_count,
    put_byte,
    put_digits,
    put_pair,
    put_sign,
    put_word,
)
from ....thread.float_digits import rounded, shortest
from ....thread.ticks import NAT
from .styles import Kind

# A column's record. `SIZE` is the bytes of a number, the ticks in a second, or the bytes of all
# text. `SECOND` is the address of the text, or of times in UTC. `PRECISIONS` is that of an int32
# for each chunk of times. An address may be 0.
KIND, SIZE, VALUES, SECOND, VALIDITY, HAS_SENTINEL, QUOTING = range(7)
DECIMALS, POINT, IS_SINGLE, SCIENTIFIC_FROM, PRECISIONS, CHUNK_ROWS, IS_PATTERNED = range(7, 14)
RECORD_SIZE = 14

TEXT, BOOL, SIGNED, UNSIGNED, FLOAT, DECIMAL, DATE, TIME = map(int, Kind)
REFUSED = -1

_DAYS, _SECONDS, _MILLISECONDS, _MICROSECONDS, _NANOSECONDS = range(5)  # precisions
_DAY = 86_400
_YEAR_1, _YEAR_1000, _YEAR_10000 = -719_162, -354_285, 2_932_897  # in days
_NAT = np.int64(NAT)
_TRUE, _FALSE, _INF, _NAN = (
    np.uint64(int.from_bytes(word, "little")) for word in (b"True", b"False", b"inf", b"nan")
)
_SPACE, _COLON, _DOT, _PERCENT, _E = b" :.%e"
_YEAR, _MONTH, _DAY_OF_MONTH, _HOUR, _MINUTE, _SECOND, _FRACTION = b"YmdHMSf"


@device
def array_in(record: Items, field: int, kind: Scalar) -> Items:
    """Return the array whose address is in a field of the record."""
    return reinterpret(array_at(record[field]), kind)


@device
def item(record: Items, field: int, kind: Scalar, row: int) -> Scalar:
    """Read from such an array."""
    return array_in(record, field, kind)[row]


@device
def is_missing(record: Items, row: int) -> bool:
    """Whether a row has no value."""
    if record[VALIDITY] != 0 and item(record, VALIDITY, np.uint8, row) == 0:
        return True
    if record[HAS_SENTINEL] == 0:
        return False
    if record[KIND] == TIME:
        return item(record, VALUES, np.int64, row) == _NAT
    return math.isnan(_float(record, row))


@device
def precision_of(record: Items, row: int) -> Scalar:
    """Return a number that grows with the precision that a time needs. 0 is for midnight."""
    seconds, nanoseconds = _split(item(record, VALUES, np.int64, row), record[SIZE])
    if nanoseconds == 0:
        return _DAYS if seconds % _DAY == 0 and record[SECOND] == 0 else _SECONDS
    return _MILLISECONDS + np.int64(nanoseconds % 10**6 != 0) + np.int64(nanoseconds % 1000 != 0)


@struct
class Speller:
    """The tables `TENS` and `powers_of_ten()`, and the pattern of times."""

    tens: Items
    powers: Items
    pattern: Items
    pattern_size: int

    def put(self, out: Items, at: int, record: Items, row: int) -> int:
        """Write a value that is neither missing nor text."""
        kind = record[KIND]
        if kind in (SIGNED, UNSIGNED):
            value = _integer(record, row)
            is_negative = kind == SIGNED and value < 0
            magnitude = np.uint64(-value if is_negative else value)
            return self._whole(out, put_sign(out, at, is_negative), magnitude)
        if kind == FLOAT:
            return self._float(out, at, record, _float(record, row))
        if kind == DECIMAL:
            return self._decimal(out, at, record, row)
        if kind == BOOL:
            is_true = item(record, VALUES, np.uint8, row) != 0
            return put_word(out, at, _TRUE if is_true else _FALSE, 5 - np.int64(is_true))
        if kind == DATE:
            days = np.int64(item(record, VALUES, np.int32, row))
            return _put_date(out, at, days) if _YEAR_1 <= days < _YEAR_10000 else REFUSED
        return self._time(out, at, record, row)

    def _whole(self, out: Items, at: int, value: np.uint64) -> int:
        return put_digits(out, at, value, digit_count(value, self.tens))

    def _fixed(self, out: Items, at: int, parts: Scalar, decimals: int, point: int) -> int:
        at = self._whole(out, at, parts[0])
        return put_digits(out, put_byte(out, at, point), parts[1], decimals) if decimals else at

    def _decimal(self, out: Items, at: int, record: Items, row: int) -> int:
        low = item(record, VALUES, np.int64, 2 * row)
        if item(record, VALUES, np.int64, 2 * row + 1) != low >> 63:
            return REFUSED
        units, unit = np.uint64(abs(low)), self.tens[record[DECIMALS]]
        parts = units // unit, units % unit
        return self._fixed(out, put_sign(out, at, low < 0), parts, record[DECIMALS], _DOT)

    def _float(self, out: Items, at: int, record: Items, value: float) -> int:
        if math.isnan(value):
            return put_word(out, at, _NAN, 3)
        at, magnitude = put_sign(out, at, bitcast(value, np.int64) < 0), abs(value)
        if math.isinf(magnitude):
            return put_word(out, at, _INF, 3)
        decimals, exponent, is_scientific = record[DECIMALS], np.int64(0), False
        if decimals >= 0:
            if magnitude >= 2.0**63:
                return REFUSED
            parts = rounded(magnitude, self.tens[decimals])
        else:
            is_scientific = magnitude >= bitcast(record[SCIENTIFIC_FROM], np.float64)
            is_scientific |= 0 < magnitude < 1e-4
            if not is_scientific and record[IS_SINGLE] == 0 and _is_brief(magnitude):
                return self._brief(out, at, magnitude, record[POINT])
            parts, decimals, exponent = self._shortest(magnitude, record, is_scientific)
        at = self._fixed(out, at, parts, decimals, record[POINT])
        if is_scientific:
            at = put_byte(out, put_byte(out, at, _E), MINUS if exponent < 0 else PLUS)
            at = put_digits(out, at, np.uint64(abs(exponent)), 2 + np.int64(abs(exponent) > 99))
        return at

    def _brief(self, out: Items, at: int, magnitude: float, point: int) -> Scalar:
        millionths = np.uint64(_millionths(magnitude))
        fraction, zeros = millionths % 10**6, np.int64(0)
        for power in (10, 100, 1000, 10_000, 100_000):
            zeros += np.uint32(fraction) % np.uint32(power) == 0
        return self._fixed(out, at, (millionths // 10**6, fraction), 6, point) - zeros

    def _shortest(self, magnitude: float, record: Items, is_scientific: bool) -> Scalar:
        """Return the digits before and after the point, how many come after, and the exponent."""
        zero, one = np.uint64(0), np.int64(1)
        if magnitude == 0:
            return (zero, zero), one, np.int64(0)
        digits, exponent = shortest(magnitude, record[IS_SINGLE] != 0, self.powers)
        if is_scientific:
            decimals = digit_count(digits, self.tens) - 1
            unit = self.tens[decimals]
            return (digits // unit, digits % unit), decimals, exponent + decimals
        if exponent >= 0:
            return (digits * self.tens[exponent], zero), one, exponent
        whole = np.uint64(magnitude)  # If there are 20 decimals, this is 0.
        return (whole, digits - whole * self.tens[min(-exponent, 19)]), -exponent, exponent

    def _time(self, out: Items, at: Scalar, record: Items, row: int) -> int:
        seconds, nanoseconds = _split(item(record, VALUES, np.int64, row), record[SIZE])
        days, clock = seconds // _DAY, np.uint32(seconds % _DAY)
        if not _YEAR_1000 <= days < _YEAR_10000:
            return REFUSED
        if record[IS_PATTERNED]:
            return self._patterned(out, at, days, clock, nanoseconds)
        if record[PRECISIONS]:
            precision: Scalar = np.int64(
                item(record, PRECISIONS, np.int32, row // record[CHUNK_ROWS])
            )
        else:
            precision = max(precision_of(record, row), _MICROSECONDS if nanoseconds else _SECONDS)
        at = _put_date(out, at, days)
        if precision == _DAYS:
            return at
        at = _put_clock(out, put_byte(out, at, _SPACE), clock, True)
        if precision > _SECONDS:  # The digits that are not wanted are zeros, and get overwritten.
            put_digits(out, put_byte(out, at, _DOT), np.uint64(nanoseconds), 9)
            at += 1 + 3 * (precision - _SECONDS)
        if record[SECOND]:
            offset = seconds - _split(item(record, SECOND, np.int64, row), record[SIZE])[0]
            at = put_byte(out, at, MINUS if offset < 0 else PLUS)
            at = _put_clock(out, at, np.uint32(abs(offset)), offset % 60 != 0)
        return at

    def _patterned(self, out: Items, at: int, days: int, clock: Scalar, nanoseconds: int) -> int:
        year, month, day = civil_date(days)
        is_letter = False
        for k in range(self.pattern_size):
            byte = self.pattern[k]
            if not is_letter:
                at = at if byte == _PERCENT else put_byte(out, at, byte)
            elif byte == _YEAR:
                at = put_pair(out, put_pair(out, at, year // 100), year % 100)
            elif byte == _FRACTION:
                at = put_digits(out, at, np.uint64(nanoseconds // 1000), 6)
            elif byte in (_MONTH, _DAY_OF_MONTH):
                at = put_pair(out, at, month if byte == _MONTH else day)
            elif byte == _HOUR:
                at = put_pair(out, at, clock // 3600)
            else:
                at = put_pair(out, at, clock // 60 % 60 if byte == _MINUTE else clock % 60)
            is_letter = byte == _PERCENT
        return at


@device
def _integer(record: Items, row: int) -> np.int64:
    """Return an integer of any width. A uint64 keeps its bits."""
    size = record[SIZE]
    if size == 8:
        return item(record, VALUES, np.int64, row)
    if size == 4:
        value = np.int64(item(record, VALUES, np.int32, row))
    elif size == 2:
        value = np.int64(item(record, VALUES, np.int16, row))
    else:
        value = np.int64(item(record, VALUES, np.int8, row))
    return value if record[KIND] == SIGNED else value & (np.int64(1) << 8 * size) - 1


@device
def _float(record: Items, row: int) -> float:
    if record[SIZE] == 8:
        return item(record, VALUES, np.float64, row)
    return np.float64(item(record, VALUES, np.float32, row))


@device
def _is_brief(magnitude: float) -> Scalar:
    """Whether six decimals spell a float64, as for most. No two numbers of 15 digits share one."""
    return magnitude < 1e9 and _millionths(magnitude) / 1e6 == magnitude


@device
def _millionths(magnitude: float) -> np.int64:
    return np.int64(magnitude * 1e6 + 0.5)


@device
def _split(ticks: int, per_second: int) -> tuple[int, Scalar]:
    """Return seconds and nanoseconds. Dividing by a constant is a multiplication."""
    if per_second == 10**9:
        return ticks // 10**9, ticks % 10**9
    if per_second == 10**6:
        return ticks // 10**6, ticks % 10**6 * 1000
    if per_second == 1000:
        return ticks // 1000, ticks % 1000 * 10**6
    return ticks, np.int64(0)


@device
def _put_date(out: Items, at: int, days: Scalar) -> int:
    year, month, day = civil_date(days)
    at = put_pair(out, put_pair(out, at, np.uint32(year) // 100), np.uint32(year) % 100)
    at = put_pair(out, put_byte(out, at, MINUS), month)
    return put_pair(out, put_byte(out, at, MINUS), day)


@device
def _put_clock(out: Items, at: int, seconds: Scalar, has_seconds: bool) -> int:
    at = put_pair(out, at, seconds // 3600)
    at = put_pair(out, put_byte(out, at, _COLON), seconds // 60 % 60)
    return put_pair(out, put_byte(out, at, _COLON), seconds % 60) if has_seconds else at

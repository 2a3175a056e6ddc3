"""Strings as numbers and times, by the parsers that read CSV files."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....device.unchecked import materialize, rows_where
from ....runtime.errors import UnsupportedError
from ....runtime.language.core import Items, Scalar, choose, device, is_null, struct
from ....runtime.launch.kernels import for_each
from ....runtime.memory.spaces import HOST, Array, absent, to_host
from ....thread.iterators import Permutation
from ....thread.parsing.floats import FloatParser, Rounding, float_parser
from ....thread.parsing.integers import IntegerParser
from ....thread.parsing.text import MINUS, MISSING, NO_MARK, PARSED, REJECTED, UNSURE, ZERO, Text
from ....thread.parsing.times import TimeParser, time_parser
from ....thread.strings import Strings
from ....thread.ticks import NAT
from ...columns.coded import CodedStrings
from ...columns.gather import gather
from ...columns.layouts import FixedColumn, StringColumn
from ...columns.loading import load
from ...columns.missing import Mask, mask
from ...columns.operands import FLOAT64, INT64
from ...columns.strings import strings_of
from ..function import Function, Nulls, Reach

_LONGEST = 1 << 10  # One thread reads a string.
_LARGE = 2.0**63
_FEW_ROWS, _FEW_SHARE = 1000, 16


class Leniency(NamedTuple):
    """Which texts stand for a missing value. Any other that is no number has the work refused."""

    empty: bool = False
    invalid: bool = False


@struct
class _Parsed:
    """Each string's outcome and value."""

    parse: Callable
    text: Strings

    def __getitem__(self, row: int) -> tuple[Scalar, Scalar]:
        start, stop = int(self.text.starts[row]), int(self.text.stops[row])
        end = min(stop, start + _LONGEST)
        outcome, value = self.parse(Text(self.text.data, start, end, self.text.limit))
        return np.int64(MISSING if start == stop else UNSURE if end < stop else outcome), value


@device
def _store(
    row: int, items: Items, valid: Mask, blank: Scalar, out: Items, found: Items, seen: Items
) -> None:
    outcome, value = items[row]
    is_found = outcome == PARSED and valid[row]
    out[row] = choose(is_found, value, blank)
    if not is_null(found):
        found[row] = is_found
    if not is_found and valid[row] and not seen[outcome]:
        seen[outcome] = True


def _outcomes(column: StringColumn, parse: Callable) -> Items:
    if not isinstance(column, CodedStrings):
        return _Parsed(parse, strings_of(column))
    each = materialize(_Parsed(parse, strings_of(column.words())), len(column.dictionary))
    return Permutation(each, column.codes)


def _read(
    column: StringColumn, items: Items, blank: np.generic, is_masked: bool
) -> tuple[Any, ...]:
    """Return the values, where they were found, and which other outcomes valid rows have had."""
    space, size = column.space, len(column)
    out, seen = space.empty(size, blank.dtype), space.zeros(UNSURE + 1, np.bool_)
    found = space.empty(size, np.bool_) if is_masked else absent(np.bool_)
    for_each(_store, size, items, mask(column.validity), blank, out, found, seen, cost=8)
    return out, found if is_masked else None, to_host(seen)


def _require_read(seen: np.ndarray, leniency: Leniency) -> None:
    if seen[UNSURE] or seen[MISSING] > leniency.empty or seen[REJECTED] > leniency.invalid:
        raise UnsupportedError("a text that is no plain number of the expected kind")


@struct
class _Floats:
    """It is unsure of an integer beyond int64, which might be kept exact."""

    floats: FloatParser

    def __call__(self, text: Text) -> tuple[int, Scalar]:
        outcome, value = self.floats(text)
        if not abs(value) < _LARGE and IntegerParser(NO_MARK, 0, 0)(text)[0] == UNSURE:
            return UNSURE, value
        return outcome, value


@struct
class _Integers:
    """It is unsure of a float and of "-0", and if `is_bare` of a space or a plus sign."""

    integers: IntegerParser
    floats: FloatParser
    is_bare: bool

    def __call__(self, text: Text) -> tuple[int, Scalar]:
        outcome, value = self.integers(text)
        if outcome == REJECTED:
            return choose(self.floats(text)[0] == REJECTED, REJECTED, UNSURE), value
        if value == 0 and text.byte(text.after_spaces(text.start)) == MINUS:
            return UNSURE, value
        if self.is_bare and outcome == PARSED:
            first = text.byte(text.start)
            if (first < ZERO and first != MINUS) or text.byte(text.stop - 1) < ZERO:
                return UNSURE, value
        return outcome, value


def _as_floats(
    column: StringColumn, rounding: Rounding, leniency: Leniency, is_masked: bool
) -> FixedColumn:
    parse = _Floats(float_parser(column.space, ord("."), NO_MARK, rounding))
    values, found, seen = _read(column, _outcomes(column, parse), np.float64("nan"), is_masked)
    _require_read(seen, leniency)
    return FixedColumn(values, found, sentinel=not is_masked)


def _as_integers(
    column: StringColumn, limits: tuple[int, int], leniency: Leniency, is_bare: bool
) -> FixedColumn:
    floats = float_parser(column.space, ord("."), NO_MARK, Rounding.NEAREST)
    parse = _Integers(IntegerParser(NO_MARK, *limits), floats, is_bare)
    values, found, seen = _read(column, _outcomes(column, parse), np.int64(0), is_masked=True)
    _require_read(seen, leniency)
    return FixedColumn(values, found if seen.any() else column.validity)


@struct
class _IsOdd:
    items: Items
    valid: Mask

    def __getitem__(self, row: int) -> Scalar:
        return self.valid[row] and self.items[row][0] >= REJECTED


@device
def _put(i: int, rows: Items, values: Items, out: Items) -> None:
    out[rows[i]] = values[i]


def _as_times(
    column: StringColumn,
    dtype: np.dtype,
    pattern: str,
    zone: str,
    read_odd: Callable[[StringColumn], Array],
) -> FixedColumn:
    space = column.space
    parse: TimeParser = time_parser(space, pattern, 9 if dtype == "M8[ns]" else 6, zone)
    ticks, _, seen = _read(
        column, items := _outcomes(column, parse), np.int64(NAT), is_masked=False
    )
    if seen[REJECTED] or seen[UNSURE]:
        rows = rows_where(
            materialize(_IsOdd(items, mask(column.validity)), len(column)), len(column)
        )
        if len(rows) > max(_FEW_ROWS, len(column) // _FEW_SHARE):
            raise UnsupportedError(f"many times that are not in the format {pattern}{zone}")
        odd = load(gather(column, rows), HOST)
        assert isinstance(odd, StringColumn)
        for_each(_put, len(rows), rows, space.put(read_odd(odd)), ticks)
    return FixedColumn(ticks.view(dtype), sentinel=True)


AS_FLOATS = Function("to_float", _as_floats, FLOAT64, Nulls.OWN_RULE, Reach.VALUE, effort=4)
AS_INTEGERS = Function("to_integer", _as_integers, INT64, Nulls.OWN_RULE, Reach.VALUE, effort=4)
# Times by a format and a zone as for `time_parser`. The last option is asked for the ticks of the
# few texts that are not in that format, since `strptime` allows more than it shows.
AS_TIMES = Function(
    "to_time", _as_times, lambda _, dtype, *__: dtype, Nulls.OWN_RULE, Reach.VALUE, effort=4
)

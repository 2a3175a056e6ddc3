"""Comparisons of numbers, times and strings."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from ...device.teams import for_each_team
from ...runtime.language.core import Items, Scalar, choose, device, struct
from ...runtime.memory.spaces import Array
from ...thread.operators import differs, less
from ...thread.string_teams import Searcher
from ...thread.strings import Strings
from ..columns.coded import CodedStrings
from ..columns.computed import deferring
from ..columns.layouts import FixedColumn, Loaded, StringColumn
from ..columns.loading import load
from ..columns.missing import sentinel_bits
from ..columns.operands import (
    BOOL,
    Number,
    Operand,
    binary,
    has_sentinel,
    one_string,
    require_number,
    validity_in,
)
from ..columns.strings import strings_of
from .function import Function

MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def compare(operator: str, left: Operand, right: Operand) -> FixedColumn:
    """Compare operands of one dtype, or int64 with uint64. One of them may be a scalar."""
    if not isinstance(left, Loaded):
        operator, left, right = MIRRORED[operator], right, left
    if isinstance(left, CodedStrings) and isinstance(right, bytes):
        return _compare_codes(operator, left, right)
    validity = validity_in(left, right)
    if isinstance(left, StringColumn) and isinstance(right, StringColumn | bytes):
        return FixedColumn(_compare_strings(operator, left, right), validity)
    a, b = require_number(left), require_number(right)
    return binary(_test_of(operator, a, b), a, b, BOOL, validity)


def _test_of(operator: str, a: Number, b: Number) -> Callable:
    test: Callable = _TESTS[operator]
    if a.dtype != b.dtype:
        if {a.dtype, b.dtype} != {np.dtype(np.int64), np.dtype(np.uint64)}:
            raise TypeError(f"cannot compare {a.dtype} with {b.dtype} without a cast")
        test = _MixedSigns(test)
    elif a.dtype.kind in "imM" and (has_sentinel(a) or has_sentinel(b)):
        sentinel = sentinel_bits(a.dtype).view(f"i{a.dtype.itemsize}")
        test = _UnlessSentinel(test, sentinel, operator == "!=")
    return test


def _compare_codes(operator: str, column: CodedStrings, text: bytes) -> FixedColumn:
    """Codes sort as their strings do, so a text's place in the dictionary stands for it."""
    words = column.dictionary
    place = min(bisect_left(words, text), len(words) - 1)
    if words[place] != text:
        if operator in ("==", "!=") or words[place] < text:  # Then all rows have one answer.
            operator, place = ">=" if _TESTS[operator](0, 1) else "<", 0
        else:
            operator = "<" if "<" in operator else ">="
    codes = deferring(FixedColumn(column.codes, column.validity))
    return compare(operator, codes, codes.dtype.type(place))


def _compare_strings(operator: str, a: StringColumn, b: StringColumn | bytes) -> Array:
    other = b if isinstance(b, StringColumn) else load(one_string(b), a.space)
    assert isinstance(other, StringColumn)
    # The answers when the left side is less, equal and greater: so one kernel serves all six.
    answers = tuple(bool(_TESTS[operator](sign, 0)) for sign in (-1, 0, 1))
    step, out = int(other is b), a.space.empty(len(a), np.bool_)
    for_each_team(
        _compare_row, len(out), strings_of(a), strings_of(other), step, answers, out, cost=4
    )
    return out


@device
def _compare_row(
    row: int,
    team: Searcher,
    a: Strings,
    b: Strings,
    step: int,
    answers: tuple[bool, bool, bool],
    out: Items,
) -> None:
    if answers[0] == answers[2]:
        out[row] = choose(a.shared_by(team).equals(row, b, row * step), answers[1], answers[0])
    else:
        sign = a.shared_by(team).compare(row, b, row * step)
        out[row] = choose(sign == 0, answers[1], choose(sign < 0, answers[0], answers[2]))


@struct
class _UnlessSentinel:
    test: Callable
    sentinel: Scalar
    otherwise: bool

    def __call__(self, a: Scalar, b: Scalar) -> bool:
        missing = (a == self.sentinel) | (b == self.sentinel)
        return choose(missing, self.otherwise, self.test(a, b))


@struct
class _MixedSigns:
    """Compares a signed and an unsigned integer exactly: a negative one is the lesser."""

    test: Callable

    def __call__(self, a: Scalar, b: Scalar) -> bool:
        by_sign = self.test(np.int64(a >= 0), np.int64(b >= 0))
        return choose((a < 0) | (b < 0), by_sign, self.test(np.uint64(a), np.uint64(b)))


@device
def _equal(a: Scalar, b: Scalar) -> bool:
    return a == b


@device
def _at_most(a: Scalar, b: Scalar) -> bool:
    return a <= b


@device
def _greater(a: Scalar, b: Scalar) -> bool:
    return a > b


@device
def _at_least(a: Scalar, b: Scalar) -> bool:
    return a >= b


_TESTS = {"==": _equal, "!=": differs, "<": less, "<=": _at_most, ">": _greater, ">=": _at_least}

# A sentinel acts as NaN does in NumPy: of the comparisons only `!=` is true.
COMPARISONS = {
    operator: Function(
        operator, partial(compare, operator), BOOL, fuses=True, takes_scalars=True, takes_codes=True
    )
    for operator in _TESTS
}

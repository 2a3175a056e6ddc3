import itertools
import math
import operator

import numpy as np
import pytest

from gpuops.plan.expressions import Literal, Reference, call
from gpuops.runtime.errors import UnsupportedError
from gpuops.table.columns.layouts import FixedColumn
from gpuops.table.scalar.arithmetic import ABS, ARITHMETIC, CAST, NEGATE
from gpuops.table.scalar.comparison import COMPARISONS
from gpuops.table.scalar.logic import FILL_MISSING, IS_MISSING, LOGIC, NOT
from gpuops.table.scalar.membership import IS_IN
from gpuops.table.specs import Equality
from tests.table.lists import evaluate, marked, numbers, strings

A, B = Reference("a"), Reference("b")
IN_NUMPY = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "//": np.floor_divide,
    "%": np.remainder,
}
IN_PYTHON = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def pairs(left, right):
    return map(list, zip(*itertools.product(left, right), strict=True))


@pytest.mark.parametrize(
    "values",
    [
        np.array([-128, -7, -1, 2, 127], np.int8),
        np.array([-(2**63), -7, -1, 2, 2**63 - 1]),
        np.array([0.0, -0.0, 0.1, -7.5, 1e300, math.inf, math.nan]),
    ],
    ids=lambda values: values.dtype.name,
)
def test_arithmetic_is_numpys(values):
    a, b = np.repeat(values, len(values)), np.tile(values, len(values))
    for symbol, function in IN_NUMPY.items():
        with np.errstate(all="ignore"):
            expected = function(a, b).tolist()
        found = evaluate(call(ARITHMETIC[symbol], A, B), a=FixedColumn(a), b=FixedColumn(b))
        assert repr(found) == repr(expected), symbol


@pytest.mark.emulated
def test_literals_casts_and_masks_combine():
    half = call(
        ARITHMETIC["/"], call(CAST, call(NEGATE, A), np.dtype(np.float64)), Literal(np.float64(2))
    )
    assert evaluate(call(ABS, half), a=numbers([3, None, -1])) == [1.5, None, 0.5]
    assert evaluate(call(ARITHMETIC["**"], A, Literal(np.int64(3))), a=numbers([-2, 0])) == [-8, 0]


def test_only_a_zero_divisor_that_is_not_masked_is_declined():
    quotient = call(ARITHMETIC["//"], A, B)
    assert evaluate(quotient, a=numbers([7, 7]), b=numbers([2, None])) == [3, None]
    with pytest.raises(UnsupportedError, match="by zero"):
        evaluate(quotient, a=numbers([7, 7]), b=numbers([2, 0]))


def test_operands_of_different_dtypes_are_refused():
    with pytest.raises(TypeError, match="without a cast"):
        evaluate(call(COMPARISONS["<"], A, Literal(np.float64(1))), a=numbers([1]))


def test_times_pass_nat_on_and_decline_to_overflow():
    times = marked([5, None, 2**62], "M8[ns]")
    earlier = call(ARITHMETIC["-"], A, Literal(np.timedelta64(2, "ns")))
    assert evaluate(earlier, a=times) == [3, None, 2**62 - 2]
    with pytest.raises(UnsupportedError, match="out of bounds"):
        evaluate(call(ARITHMETIC["+"], A, Literal(np.timedelta64(2**62, "ns"))), a=times)
    finer = call(CAST, A, np.dtype("M8[ns]"))
    assert evaluate(finer, a=marked([2, None], "M8[s]")) == [2 * 10**9, None]
    with pytest.raises(UnsupportedError, match="out of bounds"):
        evaluate(finer, a=marked([10**10], "M8[s]"))


@pytest.mark.emulated
def test_strings_compare_by_their_bytes():
    texts = [b"", b"k", b"k\0", b"\xff", b"12345678", b"123456789", b"12345678\xfe"]
    a, b = pairs(texts, texts)
    for symbol, function in IN_PYTHON.items():
        found = evaluate(call(COMPARISONS[symbol], A, B), a=strings(a), b=strings(b))
        assert found == list(map(function, a, b))
        found = evaluate(call(COMPARISONS[symbol], Literal(b"k"), A), a=strings([*texts, None]))
        assert found == [*(function(b"k", text) for text in texts), None]


@pytest.mark.parametrize("symbol", ["!=", "<="])
def test_sentinels_compare_as_nan_does(symbol):
    for dtype in (np.dtype("m8[ns]"), np.dtype(np.int8), np.dtype(np.float64)):
        one = Literal(np.array(1, dtype)[()])
        found = evaluate(call(COMPARISONS[symbol], A, one), a=marked([1, 2, None], dtype))
        assert found == {"!=": [False, True, True], "<=": [True, False, False]}[symbol]


def test_signed_and_unsigned_compare_exactly():
    a, b = pairs([-1, 0, 2**63 - 1], [0, 2**63 - 1, 2**63, 2**64 - 1])
    found = evaluate(call(COMPARISONS["<"], A, B), a=numbers(a), b=numbers(b, np.uint64))
    assert found == list(map(operator.lt, a, b))


@pytest.mark.emulated
def test_logic_is_kleenes():
    a, b = (numbers(side, bool) for side in pairs([False, None, True], [False, None, True]))
    no, yes = False, True
    expected = {
        "&": [no, no, no, no, None, None, no, None, yes],
        "|": [no, None, yes, None, None, yes, yes, yes, yes],
        "^": [no, None, yes, None, None, None, yes, None, no],
    }
    assert {symbol: evaluate(call(LOGIC[symbol], A, B), a=a, b=b) for symbol in "&|^"} == expected
    assert evaluate(call(NOT, A), a=numbers([no, None, yes], bool)) == [yes, None, no]


def test_missing_rows_are_found_and_filled():
    for column in (marked([1, None]), numbers([1, None]), marked([1, None], np.int8)):
        assert evaluate(call(IS_MISSING, A), a=column) == [False, True]
        assert evaluate(call(FILL_MISSING, A, np.int8(5)), a=column) == [1, 5]


@pytest.mark.emulated
def test_membership_in_long_short_and_empty_lists():
    rows = [*range(0, 3000, 7), None]
    for wanted in ([], [7, None], list(range(0, 6000, 3))):
        expected = [row in wanted for row in rows]
        assert evaluate(call(IS_IN, A, numbers(wanted)), a=numbers(rows)) == expected
        texts = [strings([n if n is None else b"%d" % n for n in each]) for each in (rows, wanted)]
        assert evaluate(call(IS_IN, A, texts[1]), a=texts[0]) == expected


def test_membership_follows_the_equality():
    zeros, wanted = numbers([0.0, -0.0], np.float64), numbers([0.0], np.float64)
    assert evaluate(call(IS_IN, A, wanted), a=zeros) == [True, True]
    assert evaluate(call(IS_IN, A, wanted, Equality.BITS), a=zeros) == [True, False]

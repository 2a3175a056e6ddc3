"""How a group's single values combine with each other and with its rows.

Among themselves they follow NumPy's scalars, or Python's numbers. Beside a Series they take its
dtype, as a constant would.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .....plan.expressions import call
from .....table.columns.operands import FLOAT64, INT64
from .....table.scalar.logic import NOT
from .....table.scalar.nulls import CHECKED
from ...expressions.arithmetic import calculate
from ...expressions.comparison import compare
from ...expressions.functions import PROPERTIES, absolute, call_method
from ...expressions.logic import join
from ...expressions.symbols import ARITHMETIC, COMPARISONS, CONNECTIVES
from ...expressions.terms import Term, mismatch
from ...frames.columns import EXACT_IN_FLOAT


def binary(symbol: str, left: Any, right: Any) -> Term:
    """Translate any operator."""
    if symbol in CONNECTIVES.values():
        return join(symbol, [left, right])
    return (compare if symbol in COMPARISONS.values() else calculate)(symbol, left, right)


def beside_rows(symbol: str, value: Term, rows: Term) -> Term:
    """Return a single value in the dtype in which pandas combines it with these rows."""
    own, theirs = value.numbers, rows.numbers
    if own is None or theirs is None or own == theirs:
        return value
    if symbol not in ARITHMETIC.values():
        if np.float32 in (own, theirs):
            raise mismatch(symbol, rows, value)
        return value
    if own.kind == "b":
        raise mismatch(symbol, rows, value)
    if theirs.kind == "f":
        common = theirs
    elif own.kind == "f" or symbol == "/":
        common = FLOAT64
    else:
        common = INT64 if theirs.kind == "b" else theirs
        if not np.can_cast(own, common):
            raise mismatch(symbol, rows, value)
    return Term(value.cast(common), common)


def among_values(symbol: str, left: Any, right: Any, in_python: tuple[bool, bool]) -> Term:
    """Translate an operator on single values and constants. Some are `in_python`'s types."""
    terms = [each for each in (left, right) if isinstance(each, Term)]
    if symbol in CONNECTIVES.values() or any(each.numbers is None for each in terms):
        if symbol in ARITHMETIC.values() and (symbol not in "+-" or len(terms) == 1):
            raise mismatch(symbol, left, right)
        return binary(symbol, left, right)
    is_comparison = symbol in COMPARISONS.values()
    if not is_comparison and any(each.dtype.kind == "b" for each in terms):
        raise mismatch(symbol, left, right)
    for own, other, is_weak in (left, right, in_python[1]), (right, left, in_python[0]):
        if is_weak and isinstance(own, Term) and not _meets_python(symbol, own, other):
            raise mismatch(symbol, left, right)
    if is_comparison:
        return compare(symbol, left, right)
    result = calculate(symbol, left, right)
    if symbol in ("/", "//", "%") and in_python[1]:  # The NaN of a reduction may be Python's too.
        if not isinstance(right, Term) and not right:
            raise mismatch(symbol, left, right)
        if isinstance(right, Term):
            result = checked(result, compare("!=", right, 0), "a division by zero")
    if symbol == "**" and right == 0.5:
        result = unless(result, compare("<", left, 0), "the root of a negative number")
    if all(in_python) and result.dtype.kind == "i" and symbol in ("+", "-", "*", "**"):
        result = _without_wrapping(symbol, left, right, result)
    return result


def whole_seconds(span: Term) -> Term:
    """Translate `span.total_seconds()`. One Timedelta rounds a fraction otherwise than a Series."""
    seconds = call_method("dt.total_seconds", span)
    parts = (compare("==", PROPERTIES[f"dt.{unit}seconds"](span), 0) for unit in ("micro", "nano"))
    return checked(seconds, join("&", [*parts]), "the `total_seconds` of a fraction of a second")


def checked(term: Term, holds: Term, cause: str) -> Term:
    """Return the term, which goes to pandas unless a condition always holds."""
    return replace(term, expression=call(CHECKED, term.expression, holds.expression, cause))


def unless(term: Term, fails: Term, cause: str) -> Term:
    """Return the term, which goes to pandas if a condition ever holds."""
    return checked(term, replace(fails, expression=call(NOT, fails.expression)), cause)


def _meets_python(symbol: str, value: Term, other: Any) -> bool:
    """Whether it makes no difference that the other number takes the value's dtype."""
    if value.dtype in (INT64, FLOAT64):
        return True
    if value.dtype.kind != "f":
        return symbol == "/" or symbol in COMPARISONS.values()
    is_small = type(other) in (int, float) and abs(other) < 2**24
    return symbol in COMPARISONS.values() and is_small and float(np.float32(other)) == other


def _without_wrapping(symbol: str, left: Any, right: Any, result: Term) -> Term:
    floats = (Term(e.cast(FLOAT64), FLOAT64) if isinstance(e, Term) else e for e in (left, right))
    is_small = compare("<", absolute(calculate(symbol, *floats)), float(EXACT_IN_FLOAT))
    return checked(result, is_small, "integers that may grow too large")

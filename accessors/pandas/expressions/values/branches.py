"""`apply` and `map` of a function of one number, as an expression with Python's exact result.

The function is called with a stand-in that records its arithmetic, once for each way through its
comparisons. Only a function without effects is, so nobody can tell.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .....plan.dag import Expression
from .....plan.expressions import Literal, call
from .....runtime.errors import UnsupportedError
from .....table.columns.operands import BOOL, FLOAT64, INT64
from .....table.scalar.arithmetic import ABS, ARITHMETIC, CAST, NEGATE
from .....table.scalar.comparison import COMPARISONS
from .....table.scalar.conditional import WHERE
from .....table.scalar.logic import LOGIC
from .....table.scalar.lookup import LOOKUP
from .....table.scalar.nulls import CHECKED, NOT_EMPTY, SOMEWHERE
from ...frames.columns import EXACT_IN_FLOAT, Storage, from_pandas, storage_of
from ...internals import values_of
from .. import symbols
from ..terms import Term, mismatch
from .pure import as_pure

_INT64_MAX = 2**63 - 1
# Python's integers never wrap, so a column must be within one of these, such that ours cannot.
_BOUNDS = (2**52, 2**40, 2**31 - 1, 2**20)
_MOST_COMPARISONS = 64


class _TooLargeError(UnsupportedError):
    """An integer might leave the range in which we compute as Python does."""


@dataclass(frozen=True)
class _Fork:
    """What the function gives where a condition holds, and where it does not."""

    condition: Expression
    if_true: Any
    if_false: Any


_RAISES = object()  # in place of a result


@dataclass
class _Way:
    """One call. Its first comparisons get the `answers`, and the first new one ends it."""

    answers: dict[Expression, bool] = field(default_factory=dict)

    def decide(self, condition: Expression) -> bool:
        if condition not in self.answers:
            raise _UndecidedError(condition)
        return self.answers[condition]


class _UndecidedError(Exception):
    """Holds a condition that the way has no answer for."""


@dataclass(frozen=True, eq=False, repr=False)
class _Number:
    """Stands in for an int whose magnitude is at most `bound`, or with None for a float."""

    way: _Way
    expression: Expression
    bound: int | None

    def __neg__(self) -> "_Number":
        return _Number(self.way, call(NEGATE, self.expression), self.bound)

    def __abs__(self) -> "_Number":
        return _Number(self.way, call(ABS, self.expression), self.bound)

    def __bool__(self) -> bool:
        return _compare("!=", self, 0)

    def __repr__(self) -> NoReturn:
        raise UnsupportedError("a function that prints its argument")

    def __hash__(self) -> NoReturn:
        raise UnsupportedError("a function that looks its argument up in a set")

    def as_float(self) -> Expression:
        return self.expression if self.bound is None else call(CAST, self.expression, FLOAT64)


def _number(way: _Way, value: Any) -> _Number:
    if isinstance(value, _Number):
        return value
    if type(value) is float:
        return _Number(way, Literal(np.float64(value)), None)
    if type(value) not in (int, bool) or abs(value) > _INT64_MAX:
        raise UnsupportedError(f"a function that computes with this {type(value).__name__}")
    return _Number(way, Literal(np.int64(value)), abs(value))


def _require_within(limit: int, *bounds: int | None) -> None:
    if any(each is not None and each > limit for each in bounds):
        raise _TooLargeError("a function whose integers may grow too large")


def _compare(symbol: str, left: _Number, other: Any) -> bool:
    right = _number(left.way, other)
    if left.bound is not None and right.bound is not None:
        return left.way.decide(call(COMPARISONS[symbol], left.expression, right.expression))
    _require_within(EXACT_IN_FLOAT, left.bound, right.bound)
    return left.way.decide(call(COMPARISONS[symbol], left.as_float(), right.as_float()))


def _calculate(symbol: str, is_swapped: bool, own: _Number, other: Any) -> _Number:
    way, given = own.way, _number(own.way, other)
    a, b = (given, own) if is_swapped else (own, given)
    if symbol in ("/", "//", "%") and not (own if is_swapped else other):
        raise ZeroDivisionError
    if a.bound is None or b.bound is None or symbol == "/":
        if a.bound is not None and b.bound is not None:  # Python rounds only their quotient.
            _require_within(EXACT_IN_FLOAT, a.bound, b.bound)
        return _Number(way, call(ARITHMETIC[symbol], a.as_float(), b.as_float()), None)
    bounds = {"*": a.bound * b.bound, "//": a.bound, "%": b.bound}
    _require_within(_INT64_MAX, bound := bounds.get(symbol, a.bound + b.bound))
    right = b.expression
    if symbol in ("//", "%") and not isinstance(right, Literal):  # Rows on other ways get here too.
        is_fine = call(COMPARISONS["!="], right, Literal(np.int64(0)))
        right = call(WHERE, right, is_fine, Literal(np.int64(1)))
    return _Number(way, call(ARITHMETIC[symbol], a.expression, right), bound)


def _define_operators() -> None:
    def define(name: str, method: Callable[..., Any]) -> None:
        setattr(_Number, f"__{name}__", lambda own, other: method(own, other))

    for name, symbol in symbols.ARITHMETIC.items():
        if symbol != "**":
            define(name, partial(_calculate, symbol, False))
            define(f"r{name}", partial(_calculate, symbol, True))
    for name, symbol in symbols.COMPARISONS.items():
        define(name, partial(_compare, symbol))


_define_operators()


def applied(term: Term, /, func: Any) -> Term:
    """Translate `term.apply(func)`."""
    dtype, pure = term.dtype, as_pure(func)
    if pure is None:
        raise UnsupportedError("a function that does more than compute with numbers")
    if storage_of(dtype) is not Storage.NUMPY or dtype in (BOOL, np.float16, np.uint64):
        raise mismatch("apply", term)
    if dtype.kind == "f":
        return _as_term(_explored(pure.function(), term.cast(FLOAT64), None), term)
    for bound in _BOUNDS:
        try:
            result = _as_term(_explored(pure.function(), term.cast(INT64), bound), term)
        except _TooLargeError:
            continue
        ends = (">=", -bound), ("<=", bound)
        tests = (call(COMPARISONS[s], term.cast(INT64), Literal(np.int64(n))) for s, n in ends)
        cause = "integers that the function might take past 64 bits"
        return Term(call(CHECKED, result.expression, call(LOGIC["&"], *tests), cause), result.dtype)
    raise UnsupportedError("a function whose integers may grow too large")


def _explored(function: Callable[[Any], Any], values: Expression, bound: int | None) -> Any:
    """Return the function's result, or a tree of forks with its results at the ends."""
    forks = iter(range(_MOST_COMPARISONS))

    def along(answers: dict[Expression, bool]) -> Any:
        try:
            return function(_Number(_Way(answers), values, bound))
        except _UndecidedError as undecided:
            (condition,) = undecided.args
        except ZeroDivisionError:
            return _RAISES
        except UnsupportedError:
            raise
        except Exception as error:
            raise UnsupportedError(f"a function that needs real numbers: {error}") from None
        if next(forks, None) is None:
            raise UnsupportedError(f"a function with more than {_MOST_COMPARISONS} comparisons")
        return _Fork(condition, *(along(answers | {condition: each}) for each in (True, False)))

    return along({})


def _as_term(tree: Any, term: Term) -> Term:
    """Return the column that pandas makes of the results, whose types decide its dtype."""
    results = [each for each in _ends(tree) if each is not _RAISES]
    kinds = {*map(_kind, results)}

    def where(test: Callable[[Any], bool]) -> Expression:
        return _folded(tree, lambda each: Literal(np.bool_(test(each))))

    dtype: Any
    if kinds == {bool}:
        dtype, column = BOOL, where(lambda each: each is True)
    elif kinds == {str} and storage_of((words := pd.Series(results)).dtype) is Storage.ARROW:
        places = _folded(tree, lambda e: Literal(np.int64(0 if e is _RAISES else results.index(e))))
        dtype, column = words.dtype, call(LOOKUP, places, from_pandas(values_of(words)))
    elif kinds and kinds <= {int, float}:
        dtype = FLOAT64 if float in kinds else INT64
        column = _folded(tree, partial(_number_as, dtype))
        if len(kinds) > 1:
            is_float = where(lambda each: _kind(each) is float)
            column = call(SOMEWHERE, column, is_float, "a function that gives only its integers")
    else:
        raise UnsupportedError("a function whose results make a column of objects")
    if len(results) < len(_ends(tree)):
        column = call(CHECKED, column, where(lambda e: e is not _RAISES), "a division by zero")
    # The dtype holds for any of the rows, but without one pandas keeps the column's own.
    return Term(column if dtype == term.dtype else call(NOT_EMPTY, column), dtype)


def _ends(tree: Any) -> list[Any]:
    return _ends(tree.if_true) + _ends(tree.if_false) if isinstance(tree, _Fork) else [tree]


def _kind(result: Any) -> type:
    if isinstance(result, _Number):
        return float if result.bound is None else int
    return type(result)


def _number_as(dtype: np.dtype, result: Any) -> Expression:
    number = _number(_Way(), 0 if result is _RAISES else result)
    return number.as_float() if dtype == FLOAT64 else number.expression


def _folded(tree: Any, at_end: Callable[[Any], Expression]) -> Expression:
    if not isinstance(tree, _Fork):
        return at_end(tree)
    if_true, if_false = _folded(tree.if_true, at_end), _folded(tree.if_false, at_end)
    return if_true if if_true is if_false else call(WHERE, if_true, tree.condition, if_false)

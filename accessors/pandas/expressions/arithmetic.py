"""Arithmetic in a query, with NumPy's promotion of types."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from ....plan.dag import Expression
from ....plan.expressions import Literal, call
from ....runtime.errors import DependsOnValuesError, UnsupportedError
from ....table.scalar.arithmetic import ARITHMETIC, NEGATE
from ....table.scalar.function import Reach
from ..frames.boxed import Boxed
from ..frames.columns import Storage, is_text, storage_of
from ..frames.result_dtypes import is_decimal
from .logic import join
from .string_methods import concatenated
from .symbols import IN_PYTHON
from .terms import Term, combined, mismatch
from .values.decimals import on_decimals
from .values.time_sums import on_times

_UFUNCS = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.true_divide,
    "//": np.floor_divide,
    "%": np.remainder,
    "**": np.power,
}
_MAX_CONSTANT = 2**64
_MAX_EXPONENT = 64


def calculate(symbol: str, left: Any, right: Any) -> Any:
    """Translate `left symbol right`, where each side is a term or a constant."""
    terms = [each for each in (left, right) if isinstance(each, Term)]
    if not terms:
        return _fold(symbol, left, right)
    if symbol == "+" and is_text(terms[0].dtype):
        return concatenated(left, right)
    if any(storage_of(term.dtype) is Storage.TIME or term.dtype.kind in "mM" for term in terms):
        return on_times(symbol, left, right)
    if any(is_decimal(term.dtype) for term in terms):
        return on_decimals(symbol, left, right)
    if len(terms) == 2 and all(term.dtype.kind == "b" for term in terms):
        return _on_bools(symbol, left, right)
    # pandas turns NumPy scalars into Python's, which take the column's type.
    left, right = (each.item() if _is_numpy_number(each) else each for each in (left, right))
    types = (_type_of(left), _type_of(right))
    if types[0] is None or types[1] is None or not _follows_numpy(symbol, terms):
        raise mismatch(symbol, left, right)
    *_, numbers = _UFUNCS[symbol].resolve_dtypes((*types, None))
    if numbers.itemsize < 8 and _uses_numexpr():
        raise UnsupportedError("narrow arithmetic, which numexpr would widen")
    if _zero_changes_dtype(symbol, numbers, right):
        raise UnsupportedError(f"`{symbol}` by values among which a zero would change the dtype")
    try:
        expression = call(ARITHMETIC[symbol], operand(left, numbers), operand(right, numbers))
    except UnsupportedError as refusal:
        if any(term.with_gaps is not None or _divides(term) for term in terms):
            raise DependsOnValuesError(f"{refusal}, unless the values make it a float") from None
        raise
    return combined(expression, numbers, left, right)


def negate(value: Any) -> Any:
    """Translate `-value`."""
    if type(value) in (int, float):
        return -value
    is_signed = isinstance(value, Term) and value.dtype.kind in "iufm" and not value.in_arrow
    if is_signed and storage_of(value.dtype) is not Storage.OPAQUE:
        return Term(call(NEGATE, value.expression), value.dtype, False, value.nan_for_missing)
    raise mismatch("-", value)


def operand(value: Any, numbers: np.dtype) -> Expression:
    """Return a term or a number as an expression of this dtype."""
    if isinstance(value, Term):
        return value.cast(numbers)
    try:
        with np.errstate(over="ignore"):
            return Literal(numbers.type(value))
    except OverflowError:
        raise UnsupportedError(f"a number that {numbers} cannot hold") from None


def _zero_changes_dtype(symbol: str, numbers: np.dtype, divisor: Any) -> bool:
    """pandas makes float64 of a division by zero, even by one that lies hidden under a mask."""
    is_term = isinstance(divisor, Term)
    if numbers.kind == "f":
        return symbol == "//" and numbers.itemsize < 8 and (is_term or divisor == 0)
    return symbol in ("//", "%") and is_term and storage_of(divisor.dtype) is Storage.MASKED


def _divides(term: Term) -> bool:
    return term.expression.reach >= Reach.VALUE


def _is_numpy_number(value: Any) -> bool:
    return isinstance(value, np.generic) and value.dtype.kind in "iuf"


def _type_of(value: Any) -> np.dtype | type | None:
    if isinstance(value, Term):
        is_unsure = value.dtype.kind == "b" and (
            value.nan_for_missing or isinstance(value.dtype, Boxed)
        )
        return None if is_unsure else value.numbers
    return (
        type(value) if type(value) is float or (type(value) is int and abs(value) < 2**63) else None
    )


def _follows_numpy(symbol: str, terms: list[Term]) -> bool:
    """Arrow checks integers and promotes otherwise, and a masked `1 ** NA` is 1."""
    if any(term.in_arrow for term in terms):
        doubles = all(term.in_arrow and term.numbers == np.float64 for term in terms)
        return doubles and symbol in ("+", "-", "*")
    if any(term.dtype.kind == "b" for term in terms):
        return symbol in ("+", "-", "*", "/")
    return symbol != "**" or all(storage_of(term.dtype) is Storage.NUMPY for term in terms)


def _on_bools(symbol: str, left: Any, right: Any) -> Term:
    """To NumPy the sum of two bools is whether either is true, and the product whether both are."""
    are_plain = all(isinstance(e, Term) and isinstance(e.dtype, np.dtype) for e in (left, right))
    if not are_plain or symbol not in ("+", "*") or _uses_numexpr():
        raise mismatch(symbol, left, right)
    return join("|" if symbol == "+" else "&", [left, right])


def _uses_numexpr() -> bool:
    return "numexpr" in sys.modules and pd.get_option("compute.use_numexpr")


def _fold(symbol: str, left: Any, right: Any) -> int | float:
    """Compute with two constants, in bounded time."""
    if not all(type(each) in (int, float) and abs(each) <= _MAX_CONSTANT for each in (left, right)):
        raise mismatch(symbol, left, right)
    if symbol == "**" and (abs(right) > _MAX_EXPONENT or (left < 0 and type(right) is float)):
        raise UnsupportedError("this power of a constant")
    try:
        return IN_PYTHON[symbol](left, right)
    except ArithmeticError:
        raise UnsupportedError("constants that cannot be computed") from None

"""`and`, `or` and `not` in a query."""

from collections.abc import Sequence
from typing import Any

from ....plan.expressions import call
from ....runtime.errors import UnsupportedError
from ....table.columns.operands import BOOL
from ....table.scalar.logic import LOGIC, NOT
from ..frames.columns import Storage, storage_of
from .terms import Term, combined, mismatch


def truth(value: Any) -> Term:
    """Return a term of bool, and decline anything else."""
    if not isinstance(value, Term) or value.numbers is None or value.numbers != BOOL:
        raise UnsupportedError("a condition that is not a column of bool")
    return value


def invert(value: Any) -> Term:
    """Translate `not value`."""
    if truth(value).nan_for_missing:
        raise UnsupportedError("`not` over floats that are combined with nullable columns")
    return combined(call(NOT, value.expression), BOOL, value)


def join(symbol: str, operands: Sequence[Any]) -> Term:
    """Translate one or more operands with `&` or `|` between them, as a shallow tree."""
    if len(operands) == 1:
        return truth(operands[0])
    middle = len(operands) // 2
    left, right = join(symbol, operands[:middle]), join(symbol, operands[middle:])
    if storage_of(left.dtype) is Storage.MASKED and right.in_arrow:
        raise mismatch(symbol, left, right)
    return combined(call(LOGIC[symbol], left.expression, right.expression), BOOL, left, right)

"""Type a Python integer that arrives as an argument as its literal would be typed.

Only its bounds are known. Where they leave the type open, the value is asked for as a constant.
"""

import itertools
import operator
from typing import Any, NoReturn

from numba import types

from ..errors import ConstantsNeededError
from .kinds import WeakInteger

_MONOTONIC = (operator.add, operator.sub, operator.mul, operator.lshift, operator.rshift, min, max)
_EXACT_IN_FLOAT64 = 2**53


def is_weak_integer(kind: Any) -> bool:
    """Tell whether a type is that of a Python integer, known or not."""
    return isinstance(kind, types.IntegerLiteral | WeakInteger)


def bounds_of(kind: Any) -> tuple[int, int]:
    """Return the lowest and the highest value of a weak integer."""
    return kind.bounds if isinstance(kind, WeakInteger) else (kind.literal_value,) * 2


def require_constants(*kinds: Any) -> NoReturn:
    """Have the kernel compiled again, with the variables behind these integers in it."""
    raise ConstantsNeededError(sorted({variable for variable, _ in _origins(kinds)}))


def lies_within(kind: Any, lowest: int, highest: int) -> bool:
    """Tell whether a weak integer is in a range."""
    low, high = bounds_of(kind)
    if high < lowest or highest < low:
        return False
    if low < lowest or highest < high:
        require_constants(kind)
    return True


def folded_type(operation: Any, left: Any, right: Any) -> Any:
    """Return the type of arithmetic on two weak integers, which int64 then computes exactly."""
    a, b = bounds_of(left), bounds_of(right)
    largest = max(map(abs, (*a, *b)))
    if operation is operator.pow or max(*a, *b) > types.int64.maxval:
        require_constants(left, right)
    if operation is operator.truediv:
        return types.float64 if largest <= _EXACT_IN_FLOAT64 else require_constants(left, right)
    if operation in (operator.lshift, operator.rshift) and not lies_within(right, 0, 63):
        require_constants(left, right)
    if operation in _MONOTONIC:
        ends = [operation(x, y) for x, y in itertools.product(a, b)]
    else:  # A quotient, a remainder or a bitwise result has no more bits than its operands.
        reach = 1 << largest.bit_length()
        ends = [0 if min(*a, *b) >= 0 else -reach, reach - 1]
    if min(ends) < types.int64.minval or max(ends) > types.int64.maxval:
        require_constants(left, right)
    return WeakInteger((min(ends), max(ends)), _origins((left, right)))


def _origins(kinds: tuple[Any, ...]) -> frozenset[tuple[str, int]]:
    return frozenset().union(*(kind.origins for kind in kinds if isinstance(kind, WeakInteger)))

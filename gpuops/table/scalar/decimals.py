"""Conversions and arithmetic of decimals, whose digits are 16-byte integers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...runtime.language.core import Items, Scalar, choose, device, multiply_high, struct
from ...thread.iterators import Constant
from ..columns.computed import compute
from ..columns.layouts import WIDE, FixedColumn
from ..columns.operands import FLOAT64, Number, columns_among, items_of, validity_in
from ..keys.decimals import as_floats, widened
from .function import Function

_ORDER = np.dtype(np.int8)


def wide(number: int) -> np.void:
    """Return an integer as a 16-byte scalar."""
    return np.void((number % 2**64, number >> 64), WIDE)


def _calculate(operation: Callable, dtype: np.dtype, a: Number, b: Number) -> FixedColumn:
    items = _Pairs(operation, _digits(a), _digits(b))
    return compute(items, dtype, columns_among(a, b), validity_in(a, b))


def _digits(operand: Number) -> Items:
    if isinstance(operand, np.void):
        return Constant((operand["low"], operand["high"]))
    return items_of(operand)


@struct
class _Pairs:
    operation: Callable
    a: Items
    b: Items

    def __getitem__(self, row: int) -> Scalar:
        return self.operation(self.a[row], self.b[row])


@device
def _add(a: Scalar, b: Scalar) -> Scalar:
    low = a[0] + b[0]
    return low, a[1] + b[1] + np.int64(low < a[0])


@device
def _subtract(a: Scalar, b: Scalar) -> Scalar:
    return a[0] - b[0], a[1] - b[1] - np.int64(a[0] < b[0])


@device
def _multiply(a: Scalar, b: Scalar) -> Scalar:
    carried = np.int64(multiply_high(a[0], b[0]))
    return a[0] * b[0], carried + np.int64(a[0]) * b[1] + a[1] * np.int64(b[0])


@device
def _order(a: Scalar, b: Scalar) -> Scalar:
    by_low = np.int8(a[0] > b[0]) - np.int8(a[0] < b[0])
    return choose(a[1] == b[1], by_low, np.int8(a[1] > b[1]) - np.int8(a[1] < b[1]))


# The options are the precision and the scale.
DECIMAL_AS_FLOAT = Function("as_float", as_floats, FLOAT64, fuses=True, is_monotonic=True)
# The 16-byte decimal whose digits are an int64.
WIDE_DECIMAL = Function("as_decimal", widened, WIDE, fuses=True, is_monotonic=True)
# These work on digits and wrap, so the caller sees to the scales and the precision. The last gives
# -1, 0 or 1 as the left side is less, equal or greater.
DECIMAL_ARITHMETIC = {
    name: Function(name, partial(_calculate, how, dtype), dtype, fuses=True, takes_scalars=True)
    for name, how, dtype in (
        ("+", _add, WIDE),
        ("-", _subtract, WIDE),
        ("*", _multiply, WIDE),
        ("compare", _order, _ORDER),
    )
}

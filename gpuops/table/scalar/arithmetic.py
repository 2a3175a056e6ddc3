"""Arithmetic and casts. Literals are arguments, so their values need no kernels of their own."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, Scalar, choose, device, struct, type_of
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, to_host
from ...thread.operators import add, multiply, raise_flag, subtract
from ...thread.ticks import NAT
from ..columns.layouts import FixedColumn, Loaded
from ..columns.missing import Mask, mask
from ..columns.operands import (
    Number,
    Operand,
    binary,
    columns_among,
    has_sentinel,
    items_of,
    require_number,
    unary,
    validity_in,
)
from .function import Function, Reach

_NAT = np.int64(NAT)


def calculate(operator: str, left: Operand, right: Operand) -> FixedColumn:
    """Apply one of `+ - * / // % **` to operands of one dtype, of which one may be a scalar."""
    a, b = require_number(left), require_number(right)
    if a.dtype.kind in "mM" or b.dtype.kind in "mM":
        return _calculate_times(operator, a, b)
    if a.dtype != b.dtype or (operator == "/" and a.dtype.kind != "f"):
        raise TypeError(f"cannot compute {a.dtype} {operator} {b.dtype} without a cast")
    if a.dtype.kind == "b":
        raise UnsupportedError("no arithmetic on bool")
    if a.dtype.kind == "f":
        return _elementwise(_float_operation(operator, b), a, b, a.dtype)
    if operator == "**":
        return _elementwise(power, a, b, a.dtype, (_is_negative, "a negative integer power"))
    by_zero = (_is_zero, "an integer division by zero") if operator in ("//", "%") else None
    return _elementwise(_OPERATIONS[operator], a, b, a.dtype, by_zero)


def apply(operator: str, operand: Loaded) -> FixedColumn:
    """Apply a function of one number. NaT stays NaT, the int64 that is its own negative."""
    column = _column(operand)
    if column.dtype.kind in "bM":
        raise UnsupportedError(f"no {operator} of {column.dtype}")
    return unary(_UNARY[operator], column, column.dtype, column.sentinel)


def cast(operand: Loaded, dtype: np.dtype) -> Loaded:
    """Convert among bool and numbers, or a time to a finer unit."""
    if isinstance(operand, FixedColumn) and operand.dtype == dtype:
        return operand
    column = _column(operand)
    if column.dtype.kind in "mM" and column.dtype.kind == dtype.kind:
        return _refine_unit(column, dtype)
    if column.dtype.kind in "mM" or dtype.kind not in "biuf" or dtype == np.float16:
        raise UnsupportedError(f"no cast from {column.dtype} to {dtype}")
    return unary(dtype.type, column, dtype, dtype.kind == "f" and _nan_is_missing(column))


def _column(operand: Loaded) -> FixedColumn:
    column = require_number(operand)
    assert isinstance(column, FixedColumn)
    return column


def _elementwise(
    operation: Callable,
    a: Number,
    b: Number,
    dtype: np.dtype,
    refused: tuple[Callable, str] | None = None,
) -> FixedColumn:
    validity = validity_in(a, b)
    if refused is not None and _occurs(refused[0], a, b, validity):
        raise UnsupportedError(refused[1])
    if dtype.kind == "f":
        sentinel = _nan_is_missing(a) and _nan_is_missing(b)
    else:
        sentinel = dtype.kind in "mM" and (has_sentinel(a) or has_sentinel(b))
    return binary(operation, a, b, dtype, validity, sentinel)


def _occurs(test: Callable, a: Number, b: Number, validity: Array | None) -> bool:
    like = columns_among(a, b)[0]
    found = like.space.zeros(1, np.int32)
    for_each(_look_for, len(like), test, items_of(a), items_of(b), mask(validity), found)
    return bool(to_host(found)[0])


def _nan_is_missing(operand: Number) -> bool:
    """NaN is a value only in columns that have a mask, or floats that say so."""
    if not isinstance(operand, FixedColumn) or operand.sentinel:
        return True
    return operand.validity is None and operand.dtype.kind != "f"


def _float_operation(operator: str, right: Number) -> Callable:
    if operator != "**":
        return _OPERATIONS[operator]
    # Any other power would differ from NumPy's in its last bits.
    if isinstance(right, FixedColumn) or right not in (2, 0.5):
        raise UnsupportedError("a float power other than 2 or 0.5")
    return _square if right == 2 else _square_root


def _calculate_times(operator: str, a: Number, b: Number) -> FixedColumn:
    kind = {"M+m": "M", "m+M": "M", "M-m": "M", "M-M": "m", "m+m": "m", "m-m": "m"}.get(
        a.dtype.kind + operator + b.dtype.kind
    )
    if kind is None:
        raise UnsupportedError(f"no {a.dtype} {operator} {b.dtype}")
    if _unit(a.dtype) != _unit(b.dtype):
        raise TypeError(f"cannot compute {a.dtype} {operator} {b.dtype} without a cast")
    step = _TimeSum(np.int64(1 if operator == "+" else -1))
    overflow = _TimeSumOverflows(step, has_sentinel(a), has_sentinel(b)), "a time out of bounds"
    return _elementwise(step, a, b, np.dtype(f"{kind}8[{_unit(a.dtype)}]"), overflow)


def _unit(time: np.dtype) -> Any:
    return np.datetime_data(time)[0]


def _refine_unit(column: Number, dtype: np.dtype) -> FixedColumn:
    factor = int(np.timedelta64(1, _unit(column.dtype)) // np.timedelta64(1, _unit(dtype)))
    if factor == 0:
        raise UnsupportedError(f"no cast from {column.dtype} to the coarser {dtype}")
    limit = np.iinfo(np.int64).max // factor
    overflow = _Exceeds(limit, has_sentinel(column)), "a time out of bounds"
    return _elementwise(_scale_time, column, np.int64(factor), dtype, overflow)


@device
def _look_for(row: int, test: Callable, a: Items, b: Items, valid: Mask, found: Items) -> None:
    if valid[row] and test(a[row], b[row]):
        raise_flag(found)


@device
def _divide(a: Scalar, b: Scalar) -> Scalar:
    return a / b


@device
def _floor_divide(a: Scalar, b: Scalar) -> Scalar:
    quotient = a // b
    # Only the lowest integer over -1 gives zero here. In NumPy it wraps round to itself.
    return choose((b < 0) & (quotient == 0) & (a < b), a, quotient)


@device
def _modulo(a: Scalar, b: Scalar) -> Scalar:
    return a % b


@device
def power(base: Scalar, exponent: Scalar) -> Scalar:
    """Return `base ** exponent` by squaring, for an integer exponent that is not negative."""
    product = type_of(base)(1)
    while exponent > 0:
        product = choose(exponent & 1 != 0, product * base, product)
        base *= base
        exponent >>= 1
    return product


@device
def _square(a: Scalar, _: Scalar) -> Scalar:
    return a * a


@device
def _square_root(a: Scalar, _: Scalar) -> Scalar:
    return math.sqrt(a)


@device
def _negate(a: Scalar) -> Scalar:
    return -a


@device
def _absolute(a: Scalar) -> Scalar:
    return abs(a)


@device
def _floor(a: Scalar) -> Scalar:
    return np.floor(a)


@device
def _ceil(a: Scalar) -> Scalar:
    return np.ceil(a)


@device
def _truncate(a: Scalar) -> Scalar:
    return np.trunc(a)


@device
def _nearest(a: Scalar) -> Scalar:
    return np.rint(a)


@device
def _sign(a: Scalar) -> Scalar:
    return choose(a != a, a, type_of(a)(a > 0) - type_of(a)(a < 0))


@device
def _is_zero(_: Scalar, b: Scalar) -> bool:
    return b == 0


@device
def _is_negative(_: Scalar, b: Scalar) -> bool:
    return b < 0


@device
def _scale_time(ticks: int, factor: int) -> int:
    return choose(ticks == _NAT, _NAT, ticks * factor)


@struct
class _Exceeds:
    limit: int
    has_nat: bool

    def __call__(self, ticks: int, _: int) -> bool:
        return not self.has_nat if ticks == _NAT else abs(ticks) > self.limit


@struct
class _TimeSum:
    sign: np.int64

    def __call__(self, a: int, b: int) -> int:
        return choose((a == _NAT) | (b == _NAT), _NAT, a + self.sign * b)


@struct
class _TimeSumOverflows:
    """Where the lowest int64 is a time and not NaT, it counts as out of bounds."""

    add: _TimeSum
    a_has_nat: bool
    b_has_nat: bool

    def __call__(self, a: int, b: int) -> Scalar:
        total = self.add(a, b)
        wrapped = (a ^ total) & ((self.add.sign * b) ^ total) < 0
        is_nat = (self.a_has_nat & (a == _NAT)) | (self.b_has_nat & (b == _NAT))
        return not is_nat and (wrapped or total == _NAT)


_OPERATIONS = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": _divide,
    "//": _floor_divide,
    "%": _modulo,
}
_ROUNDINGS = {"floor": _floor, "ceil": _ceil, "trunc": _truncate, "rint": _nearest}
_UNARY = {"-": _negate, "abs": _absolute, "sign": _sign, **_ROUNDINGS}


def _result_dtype(a: np.dtype | None, b: np.dtype | None) -> np.dtype | None:
    if a is None or b is None or b.kind != "M":
        return a
    return np.dtype(f"m8[{_unit(a)}]") if a.kind == "M" else b


# As in NumPy: integers wrap, `//` and `%` round down, `/` takes floats, and times take `+` and `-`.
# Refused are an integer `//` or `%` by zero, a time that overflows, and a `**` other than an
# integer to a power that is not negative or a float to the literal 2 or 0.5.
ARITHMETIC = {
    operator: Function(
        operator,
        partial(calculate, operator),
        _result_dtype,
        reach=Reach.ROW if operator in "+-*/" else Reach.VALUE,
        fuses=True,
        takes_scalars=True,
    )
    for operator in ("+", "-", "*", "/", "//", "%", "**")
}
NEGATE, ABS, SIGN = (
    Function(name, partial(apply, name), fuses=True) for name in ("-", "abs", "sign")
)
# Of floats, under NumPy's names.
ROUND = {name: Function(name, partial(apply, name), fuses=True) for name in _ROUNDINGS}
CAST = Function("cast", cast, lambda _, dtype: dtype, fuses=True)

"""A `pyarrow.compute.Expression` as a plan's, where the two surely mean the same."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...io.arrow_columns import from_arrow, has_column, value_dtype
from ...io.arrow_internals import tokens_of
from ...plan.dag import Expression
from ...plan.expressions import Literal, Reference, call
from ...plan.interning import Name
from ...runtime.errors import UnsupportedError
from ...table.columns.layouts import Column
from ...table.scalar.comparison import COMPARISONS, MIRRORED
from ...table.scalar.logic import IS_MISSING, LOGIC, NOT
from ...table.scalar.membership import IS_IN
from ...table.scalar.nulls import HAS_VALUE
from .inputs import Tabular, position_of

_TEXT = (pa.string(), pa.large_string())
_UNITS = ("s", "ms", "us", "ns")
_NULL_IS_FALSE = (0, 1)  # the ways to match nulls that agree for a set without one


@dataclass(frozen=True)
class _Typed:
    expression: Expression
    type: pa.DataType


def predicate_of(
    expression: pc.Expression, table: Tabular
) -> tuple[Expression, dict[Name, Column]]:
    """Return the condition and the columns that it reads, or raise UnsupportedError."""
    columns: dict[Name, Column] = {}
    calls: list[list[Any]] = [[]]  # the arguments so far of each call that is open
    for kind, value in tokens_of(expression):
        if kind == "call":
            calls.append([])
        elif kind in ("literal", "options"):
            calls[-1].append(value)
        elif kind == "field_ref":
            values = table.column(position_of(table, value))
            if not has_column(values.type):
                raise UnsupportedError(f"values of type {values.type}")
            columns[name := ("field", value)] = from_arrow(values)
            calls[-1].append(_Typed(Reference(name), values.type))
        elif kind == "end" and value in _FUNCTIONS:
            translate, count = _FUNCTIONS[value]
            if len(arguments := calls.pop()) != count:
                raise UnsupportedError(f"these arguments of `{value}`")
            calls[-1].append(_Typed(translate(*arguments), pa.bool_()))
        else:
            raise UnsupportedError(f"`{value}` in an expression")
    return _flags(calls[0][0]), columns


def _column(argument: Any) -> _Typed:
    if not isinstance(argument, _Typed):
        raise UnsupportedError("a constant in place of a column")
    return argument


def _flags(argument: Any) -> Expression:
    if _column(argument).type != pa.bool_():
        raise UnsupportedError(f"a condition of type {argument.type}")
    return argument.expression


def _compared(symbol: str, left: Any, right: Any) -> Expression:
    if isinstance(right, _Typed) and not isinstance(left, _Typed):
        return _compared(MIRRORED[symbol], right, left)
    kind = _column(left).type
    if not _is_plain(kind) or (isinstance(right, _Typed) and right.type != kind):
        raise UnsupportedError(f"comparing {kind} with {right.type}")
    if isinstance(right, _Typed):
        return call(COMPARISONS[symbol], left.expression, right.expression)
    (held,) = _held(pa.repeat(right, 1), kind)
    value = held.as_buffer().to_pybytes() if kind in _TEXT else _number(held)
    return call(COMPARISONS[symbol], left.expression, Literal(value))


def _number(scalar: pa.Scalar) -> np.generic:
    number = scalar.value if pa.types.is_temporal(scalar.type) else scalar.as_py()
    return np.array([number], value_dtype(scalar.type))[0]


def _is_in(values: Any, options: pa.StructScalar) -> Expression:
    kind = _column(values).type
    takes_type = _is_plain(kind) and not pa.types.is_floating(kind)
    if not takes_type or options["null_matching_behavior"].as_py() not in _NULL_IS_FALSE:
        raise UnsupportedError(f"this `is_in` of {kind}")
    return call(IS_IN, values.expression, from_arrow(_held(options["value_set"].values, kind)))


def _is_null(values: Any, options: pa.StructScalar) -> Expression:
    if options["nan_is_null"].as_py():
        raise UnsupportedError("`nan_is_null`")
    return call(IS_MISSING, _column(values).expression)


def _is_plain(kind: pa.DataType) -> bool:
    is_number = pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64())
    return is_number or pa.types.is_timestamp(kind) or kind in (*_TEXT, pa.bool_(), pa.date32())


def _held(constants: pa.Array, kind: pa.DataType) -> pa.Array:
    """Return constants in a column's type, if Arrow's own casts could not change an answer."""
    own, types = constants.type, pa.types
    if types.is_timestamp(own) and types.is_timestamp(kind):
        is_safe = own.tz == kind.tz and _UNITS.index(own.unit) <= _UNITS.index(kind.unit)
    elif types.is_integer(kind):  # Arrow may cast uint64 to int64, and fail.
        is_safe = types.is_integer(own) and pa.uint64() not in (own, kind)
    elif kind == pa.float64():
        is_safe = types.is_integer(own) or own == pa.float32()
    else:
        is_safe = own in _TEXT and kind in _TEXT
    if constants.null_count or not (is_safe or own == kind):
        raise UnsupportedError(f"constants of type {own} beside {kind}")
    try:
        return constants.cast(kind)
    except pa.ArrowInvalid as error:
        raise UnsupportedError(str(error)) from None


def _connected(symbol: str, left: Any, right: Any) -> Expression:
    return call(LOGIC[symbol], _flags(left), _flags(right))


_SYMBOLS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
# Each with its number of arguments, among which its options count.
_FUNCTIONS: dict[str, tuple[Callable[..., Expression], int]] = {
    **{name: (partial(_compared, symbol), 2) for name, symbol in _SYMBOLS.items()},
    "and_kleene": (partial(_connected, "&"), 2),
    "or_kleene": (partial(_connected, "|"), 2),
    "invert": (lambda flags: call(NOT, _flags(flags)), 1),
    "is_valid": (lambda values: call(HAS_VALUE, _column(values).expression), 1),
    "is_null": (_is_null, 2),
    "is_in": (_is_in, 2),
}

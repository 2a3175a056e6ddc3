"""Calling a function of a group with a stand-in, if its bytecode shows that nobody can tell.

The function runs as a copy that reaches nothing but constants and stand-ins: those of the group,
of NumPy and pandas, and of a few built-in functions. So it cannot have an effect.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .....runtime.errors import UnsupportedError
from .....table.columns.operands import FLOAT64, INT64
from ...expressions.comparison import compare
from ...expressions.terms import Term, mismatch
from ...expressions.values import choices, numeric
from ...expressions.values.examples import rehearsed
from ...expressions.values.pure import PLAIN_INSTRUCTIONS, Dialect, PureFunction, as_pure
from .operands import checked
from .reductions import REDUCTIONS
from .stand_ins import Column, Conversion, Rows, StandIn, Value
from .subsets import ALL_ROWS

# Methods, keywords, subscripts, and lists and dicts of the function's own.
_INSTRUCTIONS = (
    r"LOAD_METHOD|KW_NAMES|CALL_KW|BINARY_SUBSCR|UNARY_INVERT|UNPACK_SEQUENCE"
    r"|BUILD_(LIST|TUPLE|MAP|CONST_KEY_MAP)|LIST_EXTEND"
)
_CONSTANTS = (bool, int, float, str, type(None))
_AS_PYTHON = (np.float64, np.int64)


@dataclass(eq=False, repr=False)
class Array(StandIn):
    """A NumPy array with a value for each row of a group. A function can only return it."""

    _term: Term


@dataclass(eq=False, repr=False)
class Record(StandIn):
    """A Series of a group's single values, under labels of the function's choice."""

    _values: Mapping[str, Value]


@dataclass(eq=False, repr=False)
class _Module(StandIn):
    _members: Mapping[str, Any]

    def __getattr__(self, name: str) -> Any:
        return self._members[name] if name in self._members else super().__getattr__(name)


class Frozen:
    """A function that a pipeline holds, with the variables that it read when the step was written.

    If it cannot be traced, pandas gets it at once, and so calls the `original`.
    """

    def __init__(self, pure: PureFunction, original: Any = None) -> None:
        self.pure, self.original, self.__name__ = pure, original, pure.name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return (self.original or self._copy)(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Frozen, (self.pure,)

    @cached_property
    def _copy(self) -> Callable[..., Any]:
        return self.pure.function()


def traced(function: Any, group: StandIn, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Return what `function(group, *args, **kwargs)` makes of a stand-in."""
    if not all(map(_is_constant, (*args, *kwargs.values()))):
        raise UnsupportedError("arguments for a function that are not plain constants")
    if not {*np.geterr().values()} <= {"warn", "ignore"}:
        raise UnsupportedError("a function, while NumPy is set to act on floating-point errors")
    if id(function) in _MEANINGS:
        copy = _MEANINGS[id(function)]
    elif pure := function.pure if isinstance(function, Frozen) else as_pure(function, _OF_GROUPS):
        copy = pure.function(_meaning)
    else:
        raise UnsupportedError("a function that may have an effect, loops or reads other objects")
    try:
        result = copy(group, *map(_meaning, args), **{k: _meaning(v) for k, v in kwargs.items()})
    except UnsupportedError:
        raise
    except Exception as error:
        raise UnsupportedError(f"a function that needs the real rows: {error}") from None
    if isinstance(function, Frozen):
        function.original = None
    return result


def with_functions(change: Callable[[Any], Any], value: Any) -> Any:
    """Return an argument of `agg` and its kin, with each of the functions in it changed."""
    if type(value) in (list, tuple):
        return type(value)(with_functions(change, each) for each in value)
    if type(value) is dict:
        return {key: with_functions(change, each) for key, each in value.items()}
    if isinstance(value, pd.NamedAgg):
        function = with_functions(change, value.aggfunc)
        return pd.NamedAgg(value.column, function, *value.args, **value.kwargs)
    return change(value) if callable(value) else value


def frozen(function: Any) -> Any:
    """Return a function that keeps the variables which it reads now, if it can be traced."""
    pure = None if id(function) in _MEANINGS else as_pure(function, _OF_GROUPS)
    return function if pure is None else Frozen(pure, function)


def _is_constant(value: Any) -> bool:
    if type(value) is tuple:
        return all(type(each) in _CONSTANTS for each in value)
    return type(value) in _CONSTANTS or type(value) in _AS_PYTHON


def _meaning(value: Any) -> Any:
    return value.item() if type(value) in _AS_PYTHON else _MEANINGS.get(id(value), value)


def _length(rows: Any) -> Any:
    return rows._length() if isinstance(rows, Rows) else len(rows)


def _round(value: Any, digits: Any = None) -> Any:
    if isinstance(value, Column):
        return value.round(digits or 0)
    if not isinstance(value, Value):
        return round(value, digits)
    if value._in_python or digits is None or value._term.dtype != FLOAT64:
        raise mismatch("round", value._term)
    return replace(value, _term=numeric.rounded(value._term, digits))


def _ufunc(function: np.ufunc, *inputs: Any) -> Any:
    rows = next((each for each in inputs if isinstance(each, Column)), None)
    values = [each for each in inputs if isinstance(each, Value)]
    if rows is None and not values:
        return rehearsed(function, *inputs).item()
    for each in values:
        _require_wide(function.__name__, each._term)
    if rows is None:
        terms = (each._term if isinstance(each, Value) else each for each in inputs)
        return Value(values[0]._tracer, numeric.ufunc(function, *terms))
    if values:
        _require_wide(function.__name__, rows._term)
    term = numeric.ufunc(function, *map(rows._operand, inputs))
    return replace(rows, _term=term, _name=rows._shared_name(*inputs))


def _where(condition: Any, *values: Any) -> Array:
    if not isinstance(condition, Column) or condition._rows != ALL_ROWS or len(values) != 2:
        raise UnsupportedError("`np.where` that does not choose for each row of a group")
    for each in values:
        if isinstance(each, Value) and each._in_python:
            raise mismatch("np.where", each._term)
    term, _ = choices.chosen(np.where, *map(condition._operand, (condition, *values)))
    if term.numbers is None:
        raise mismatch("np.where", term)
    return Array(term)


def _require_wide(name: str, term: Term) -> None:
    if term.dtype not in (FLOAT64, INT64):
        raise mismatch(f"np.{name}", term)


def _series(name: str, rows: Any) -> Column:
    """NumPy's functions reduce a DataFrame as a whole, and not column by column."""
    if not isinstance(rows, Column) or rows._tracer.may_see_frames:
        raise UnsupportedError(f"`{name}` of something other than one Series")
    return rows


def _by_method(name: str, **fixed: Any) -> Callable[[Any], Any]:
    return lambda rows: getattr(_series(name, rows), name)(**fixed)


def _spread(name: str) -> Callable[..., Any]:
    return lambda rows, *, ddof=0: getattr(_series(name, rows), name)(ddof=ddof)


def _average(rows: Any, *, weights: Any) -> Value:
    rows, weights = (_series("average", each) for each in (rows, weights))
    _require_wide("average", rows._term)
    _require_wide("average", weights._term)
    floats = weights.astype("float64")
    total = floats.sum(skipna=False)
    total._term = checked(total._term, compare("!=", total._term, 0), "weights that sum to zero")
    return (rows * floats).sum(skipna=False) / total


def _median(rows: Any) -> Value:
    _require_wide("median", _series("median", rows)._term)
    return rows.median(skipna=False)


def _record(values: Any, index: Any = None) -> Record:
    if type(values) in (list, tuple) and type(index) is list and len(set(index)) == len(values):
        values, index = dict(zip(index, values, strict=True)), None
    is_plain = type(values) is dict and values and index is None
    if not is_plain or not all(type(k) is str and isinstance(v, Value) for k, v in values.items()):
        raise UnsupportedError("a new Series of anything but a group's single values, by name")
    return Record(values)


def _hidden(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: function(*args, **kwargs)


_UFUNCS = "sqrt square sign floor ceil trunc rint isnan isinf isfinite minimum maximum"
_NUMPY: dict[str, Any] = {
    **{name: _hidden(partial(_ufunc, getattr(np, name))) for name in _UFUNCS.split()},
    **{name: _by_method(name) for name in ("sum", "prod", "mean", "min", "max", "cumsum")},
    **{name: _spread(name) for name in ("var", "std")},
    "abs": abs,
    "average": _average,
    "median": _median,
    "where": _where,
}
_NUMBERS = {name: getattr(math, name) for name in ("nan", "inf", "pi", "e")}
_KNOWN = [
    (np, _Module(_NUMPY | _NUMBERS | {name: name for name in ("float64", "float32", "int64")})),
    (math, _Module(_NUMBERS)),
    (pd, _Module({"Series": _record})),
    (abs, abs),
    (len, _length),
    (round, _round),
    *((kind, Conversion(kind)) for kind in (int, float)),
    *((getattr(np, name), meaning) for name, meaning in _NUMPY.items()),
    *((getattr(pd.Series, name), _by_method(name)) for name in REDUCTIONS),
]
# By identity, since a function may read values that cannot be hashed.
_MEANINGS: dict[int, Any] = {id(known): meaning for known, meaning in _KNOWN}
_OF_GROUPS = Dialect(
    f"{PLAIN_INSTRUCTIONS}|{_INSTRUCTIONS}",
    r"[^_].*",
    lambda value: _is_constant(value) or id(value) in _MEANINGS,
)

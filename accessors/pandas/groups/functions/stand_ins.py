"""What a function is given in place of a group: objects that only record what is done to them.

A function may read any attribute without an underscore, so all of those are pandas' methods.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from .....plan.dag import Expression, Node
from .....plan.expressions import Reference, call
from .....runtime.errors import UnsupportedError
from .....table.columns.operands import FLOAT64
from .....table.scalar.nulls import MISSING_AS_NAN, UNMASKED_FLOATS
from .....table.specs import Reduction
from ....dispatch.refusals import require_among
from ...expressions.arithmetic import negate
from ...expressions.comparison import compare
from ...expressions.conditions import complete
from ...expressions.functions import FUNCTIONS, PROPERTIES, absolute, call_method, notna
from ...expressions.logic import invert
from ...expressions.symbols import ARITHMETIC, COMPARISONS, CONNECTIVES
from ...expressions.terms import Term, exact, mismatch
from ...frames.arguments import as_bool
from ...frames.columns import Storage, is_always_filled, storage_of
from ...frames.fields import Field
from ...frames.frame import Frame
from ...registry import METHODS, declining
from ..grouped import Grouped
from .operands import among_values, beside_rows, binary, unless, whole_seconds
from .reductions import PYTHON_COUNTS, REDUCTIONS, Sample, paired, size
from .subsets import ALL_ROWS, Subset
from .tracer import Tracer

_WINDOWS = ("cumsum", "cumprod", "cummin", "cummax", "shift", "diff", "pct_change", "rank")
_FILLS = ("ffill", "bfill")
_MOVING = ("rolling", "expanding", "ewm")
# pandas infers the dtype of these from each group's values, or gives several columns.
_BY_GROUP = ("apply", "map", "replace", "str.cat", "str.extract", "str.split", "str.rsplit")
_OPERATORS = ARITHMETIC | COMPARISONS | CONNECTIVES
_SPELLED_OUT = ARITHMETIC | COMPARISONS | {"div": "/"}
_CONSTANTS = (bool, int, float, str)


class StandIn:
    """Refuses whatever would show the function that it has no real values."""

    __iter__ = __hash__ = None  # type: ignore[assignment]

    def __getattr__(self, name: str) -> Any:
        raise UnsupportedError(f"a function that uses `{name}`")

    def __bool__(self) -> NoReturn:
        raise UnsupportedError("a function that branches on values")

    def __repr__(self) -> NoReturn:
        raise UnsupportedError("a function that makes text of values")

    def _binary(self, symbol: str, other: Any, is_swapped: bool = False) -> StandIn:
        raise UnsupportedError(f"`{symbol}` on a whole group")


@dataclass(eq=False, repr=False)
class Value(StandIn):
    """One value for each group. It is NumPy's scalar, unless it is `_in_python`'s types."""

    _tracer: Tracer
    _term: Term
    _in_python: bool = False

    def __getattr__(self, name: str) -> Any:
        if self._term.dtype.kind == "m" and name == "total_seconds":
            return lambda: Value(self._tracer, whole_seconds(self._term), True)
        if self._term.dtype.kind == "m" and name == "days":
            days = PROPERTIES["dt.days"](self._term)
            return Value(self._tracer, Term(days.expression, days.dtype), True)
        return super().__getattr__(name)

    def __neg__(self) -> Value:
        return replace(self, _term=negate(self._term))

    def __abs__(self) -> Value:
        return replace(self, _term=absolute(self._term))

    def _binary(self, symbol: str, other: Any, is_swapped: bool = False) -> StandIn:
        if isinstance(other, Column):
            return other._binary(symbol, self, not is_swapped)
        pair = (other, self) if is_swapped else (self, other)
        left, right = (e._term if isinstance(e, Value) else _constant(e) for e in pair)
        first, second = (not isinstance(each, Value) or each._in_python for each in pair)
        term = among_values(symbol, left, right, (first, second))
        return Value(self._tracer, term, first and second)


@dataclass(eq=False, repr=False)
class Rows(StandIn):
    """A Series or a DataFrame with the `_rows` of each group."""

    _tracer: Tracer
    _rows: Subset

    def __getattr__(self, name: str) -> Any:
        if name in ("head", "tail"):
            return lambda n=5: replace(self, _rows=self._rows.end(self._tracer, name, n))
        return Subscript(self._in_shape) if name == "shape" else super().__getattr__(name)

    def _length(self) -> Value:
        raise NotImplementedError

    def _in_shape(self, axis: Any) -> Value:
        if type(axis) is not int or axis:
            raise UnsupportedError("a part of `shape` other than the rows")
        return self._length()

    def _operand(self, value: Any) -> Any:
        """Return an argument as a term with these rows, or as a constant."""
        if isinstance(value, Value):
            return self._tracer.spread(value._term)
        if not isinstance(value, Column):
            return _argument(value)
        if value._rows != self._rows:
            raise UnsupportedError("Series with different rows of a group")
        return value._term

    def _where(self, mask: Any) -> Self:
        if not isinstance(mask, Column):
            raise UnsupportedError("rows of a group that are not chosen by a mask")
        return replace(self, _rows=self._rows.where(self._operand(mask)))

    def _sorted(self, key: Term, *, ascending: Any = True, kind: Any = "stable") -> Self:
        require_among(("stable", "mergesort", "quicksort"), kind=kind)
        if self._tracer.may_see_frames:
            raise UnsupportedError("sorting in a function that may get several columns")
        rows = self._rows.sorted_by(self._tracer, key, not as_bool("ascending", ascending))
        return replace(self, _rows=rows)

    def _best(self, name: str, key: Term, n: Any) -> Self:
        return self._sorted(key, ascending=name == "nsmallest").head(n)


@dataclass(eq=False, repr=False)
class Column(Rows):
    """A Series."""

    _term: Term
    _name: Hashable

    def __getattr__(self, name: str) -> Any:
        if name in REDUCTIONS:
            return bound(self._reduce, name)
        if name in (*_WINDOWS, *_FILLS, *_MOVING):
            return bound(self._window, name)
        if name in _SPELLED_OUT:
            return lambda other: self._binary(_SPELLED_OUT[name], other)
        if name in ("str", "dt"):
            return _Namespace(self, name)
        if name in PROPERTIES:
            return replace(self, _term=PROPERTIES[name](self._term))
        if name in FUNCTIONS and name not in _BY_GROUP:
            return bound(self._elementwise, name)
        match name:
            case "size" if not self._tracer.may_see_frames:
                return self._length()
            case "iloc" | "iat":
                return Subscript(self._at)
            case "sort_values":
                return lambda **options: self._sorted(self._term, **options)
            case "nlargest" | "nsmallest":
                return lambda n=5: self._best(name, self._term, n)
            case "corr" | "cov" if not self._tracer.may_see_frames:
                return lambda other: self._paired(name, other)
            case "loc":
                return Subscript(self.__getitem__)
            case "dropna":
                return lambda: self[replace(self, _term=notna(self._term))]
        return super().__getattr__(name)

    def __getitem__(self, mask: Any) -> Column:
        if self._tracer.may_see_frames:  # A DataFrame keeps its rows, and masks the values.
            raise UnsupportedError("a mask in a function that may get several columns")
        return self._where(mask)

    def __neg__(self) -> Column:
        return replace(self, _term=negate(self._term))

    def __abs__(self) -> Column:
        return replace(self, _term=absolute(self._term))

    def __invert__(self) -> Column:
        return replace(self, _term=invert(self._term))

    def _length(self) -> Value:
        return Value(self._tracer, size(self._sample()), True)

    def _sample(self) -> Sample:
        """From now on these values are a column of the plan, so that they are computed once."""
        term = self._term
        if term.with_gaps is None and not isinstance(term.expression, Reference):
            self._term = Term(Reference(self._tracer.stored(exact(term))), term.dtype)
        return Sample(self._tracer, self._term, self._rows.kept)

    def _reduce(self, name: str, /, *args: Any, **kwargs: Any) -> Value:
        term = declining(REDUCTIONS[name])(self._sample(), *args, **kwargs)
        return Value(self._tracer, term, name in PYTHON_COUNTS)

    def _at(self, position: Any) -> Value:
        if type(position) is not int or position not in (0, -1):
            raise UnsupportedError("a position in a group other than the first or the last")
        if self._rows.places is None:
            how = Reduction("last" if position else "first", skip_missing=False)
            return Value(self._tracer, self._sample().value(how))
        row = self.tail(1) if position else self.head(1)
        return Value(self._tracer, row._sample().value(Reduction("first")))

    def _paired(self, name: str, other: Any) -> Value:
        if not isinstance(other, Column):
            raise mismatch(name, self._term, other)
        return Value(self._tracer, paired(name, self._sample(), self._operand(other)))

    def _binary(self, symbol: str, other: Any, is_swapped: bool = False) -> Column:
        if isinstance(other, Value):
            other = replace(other, _term=beside_rows(symbol, other._term, self._term))
        pair = self._term, self._operand(other if isinstance(other, StandIn) else _constant(other))
        term = binary(symbol, *(pair[::-1] if is_swapped else pair))
        return replace(self, _term=term, _name=self._shared_name(other))

    def _shared_name(self, *others: Any) -> Hashable:
        names = (each._name for each in others if isinstance(each, Column))
        return self._name if all(name == self._name for name in names) else None

    def _elementwise(self, name: str, /, *args: Any, **kwargs: Any) -> Column:
        if name == "clip":
            args, kwargs = _ordered_bounds(*args, **kwargs), {}
        if name in ("clip", "between"):
            for each in (*args, *kwargs.values()):
                if isinstance(each, Value):
                    beside_rows("<", each._term, self._term)
        keywords = {key: self._operand(each) for key, each in kwargs.items()}
        term = call_method(name, self._term, *map(self._operand, args), **keywords)
        if storage_of(term.dtype) is Storage.OPAQUE:
            raise mismatch(name, self._term)
        label = self._shared_name(*args, *kwargs.values()) if name == "between" else self._name
        return replace(self, _term=term, _name=label)

    def _window(self, name: str, /, *args: Any, **kwargs: Any) -> StandIn:
        """Plan the method of a whole Series, whose rules pandas applies to each group."""
        if self._rows != ALL_ROWS:
            raise UnsupportedError(f"`{name}` of some rows of a group")
        start = self._tracer.frame.plan
        frame, field = self._tracer.frame.computed(complete(self._term), self._term.dtype)
        series = frame.series(field, self._name)
        if storage_of(field.dtype) is Storage.OPAQUE:
            raise mismatch(name, self._term)
        keywords = {key: _argument(each) for key, each in kwargs.items()}
        result = METHODS["Series", name].build(series, *map(_argument, args), **keywords)
        if isinstance(result, Grouped):
            return _Moving(self, result, start)
        if name in _FILLS and is_always_filled(field.dtype):
            return self
        return self._in_groups(result, start, has_gaps=name == "shift")

    def _in_groups(self, result: Frame, start: Node, has_gaps: bool = False) -> Column:
        (field,) = result.fields
        values = self._tracer.within_groups(result.plan, start)(field.name)
        return replace(self, _term=_settled(field, values, has_gaps))


@dataclass(eq=False, repr=False)
class _Moving(StandIn):
    """The result of `rolling`, `expanding` or `ewm`, as it was `_planned` from the `_start`."""

    _column: Column
    _planned: Grouped
    _start: Node

    def __getattr__(self, name: str) -> Any:
        is_native = (self._planned.owner, name) in METHODS
        return bound(self._reduce, name) if is_native else super().__getattr__(name)

    def _reduce(self, name: str, /, *args: Any, **kwargs: Any) -> Column:
        result = METHODS[self._planned.owner, name].build(self._planned, *args, **kwargs)
        return self._column._in_groups(result, self._start)


@dataclass(eq=False, repr=False)
class _Namespace(StandIn):
    _column: Column
    _prefix: str

    def __getattr__(self, name: str) -> Any:
        return getattr(self._column, f"{self._prefix}.{name}")


@dataclass(eq=False, repr=False)
class Subscript(StandIn):
    """An attribute such as `loc`."""

    _read: Callable[[Any], StandIn]

    def __getitem__(self, key: Any) -> StandIn:
        return self._read(key)


@dataclass(eq=False, repr=False)
class Conversion(StandIn):
    """Python's `int` or `float`, which as an argument is the type itself."""

    _kind: type

    def __call__(self, value: Any) -> Any:
        if not isinstance(value, Value):
            return self._kind(_constant(value))
        term, dtype = value._term, np.dtype(self._kind)
        if term.numbers is None or not np.can_cast(term.numbers, dtype):
            raise mismatch(self._kind.__name__, term)
        return Value(value._tracer, Term(term.cast(dtype), dtype), True)


def bound(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Return a method. Unlike a `partial`, it has no attribute that leads to what it holds."""
    return lambda *args, **kwargs: function(name, *args, **kwargs)


def _constant(value: Any) -> Any:
    if type(value) not in _CONSTANTS:
        raise UnsupportedError(f"a function that computes with a {type(value).__name__}")
    return value


def _argument(value: Any) -> Any:
    if isinstance(value, Conversion):
        return value._kind
    if type(value) in (list, tuple):
        return type(value)(map(_constant, value))
    return None if value is None else _constant(value)


def _ordered_bounds(lower: Any = None, upper: Any = None) -> tuple[Any, Any]:
    """pandas swaps single values that are in the wrong order."""
    are_single = all(isinstance(each, Value | int | float) for each in (lower, upper))
    bounds = [each._term if isinstance(each, Value) else each for each in (lower, upper)]

    def guarded(bound: Any) -> Any:
        if not are_single or not isinstance(bound, Value):
            return bound
        return replace(bound, _term=unless(bound._term, compare(">", *bounds), "swapped bounds"))

    return guarded(lower), guarded(upper)


def _settled(field: Field, values: Expression, has_gaps: bool) -> Term:
    """Return a window's values in their final dtype. With `has_gaps`, every group has a gap."""
    dtype, rule = field.dtype, field.rule
    if rule is None:
        return Term(values, dtype)
    if storage_of(dtype) is not Storage.NUMPY:
        if (dtype.kind == "f" and not rule.keeps_nan) or isinstance(dtype, pd.ArrowDtype):
            raise UnsupportedError(f"this window of {dtype} values in a function")
        return Term(values, dtype)
    if dtype.kind == "f":
        return Term(call(UNMASKED_FLOATS, values, dtype), dtype)
    if not (has_gaps and rule.boxes_bool):
        return Term(values, dtype)
    if dtype.kind == "b":
        raise UnsupportedError("shifting bool values, which makes objects of them")
    return Term(call(MISSING_AS_NAN, values), FLOAT64)


def _define_operators() -> None:
    def define(kind: type, name: str, symbol: str, is_swapped: bool = False) -> None:
        setattr(kind, f"__{name}__", lambda own, other: own._binary(symbol, other, is_swapped))

    def refuse(own: Column, other: Any) -> NoReturn:
        raise UnsupportedError("a function that changes a Series in place")

    for name, symbol in _OPERATORS.items():
        define(StandIn, name, symbol)
        if name not in COMPARISONS:
            define(StandIn, f"r{name}", symbol, True)
            setattr(Column, f"__i{name}__", refuse)


_define_operators()

"""What a lambda or a `pd.col` computes, recorded so that a plan or pandas can do it later."""

from __future__ import annotations

import datetime
import operator
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.typing import Expression as ColumnExpression

from ....runtime.errors import UnsupportedError
from ..expressions import functions, logic
from ..expressions.arithmetic import calculate, negate
from ..expressions.assignment import term_of
from ..expressions.comparison import compare
from ..expressions.terms import Term, mismatch
from ..frames.boxed import fillna_as_objects
from ..frames.frame import Frame
from ..internals import evaluate
from .conversions import as_dtype, filled
from .snapshots import snapshot

_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
_ARITHMETIC["pow"] = "**"
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_CONNECTIVES = {"and_": "&", "or_": "|"}
_UNARY = {"neg": negate, "invert": logic.invert, "abs": functions.absolute}
_CONVERSIONS = {"astype": as_dtype, "fillna": filled}
_OPERATORS = {*_ARITHMETIC, *_COMPARISONS, *_CONNECTIVES, *_UNARY}
_REFERENCES = ("itself", "[]", ".", "col")
_MOST_OPERATIONS = 200

# For each special method, its function in `operator` and whether the operands are swapped.
SPECIAL_METHODS = {f"__{name.rstrip('_')}__": (name, False) for name in _OPERATORS} | {
    f"__r{name.rstrip('_')}__": (name, True) for name in (*_ARITHMETIC, *_CONNECTIVES)
}
METHODS = {*functions.FUNCTIONS, *_CONVERSIONS}


class UnknownColumnError(UnsupportedError):
    """A formula names a column that the frame lacks, so pandas is sure to raise."""


@dataclass(eq=False, slots=True)
class Formula:
    """An operation on formulas and constants. Call it on a pandas object to compute it there.

    Attributes:
        name: "itself" for the object; "[]", "." or "col" for a column; else an operator, a method
            such as "str.len", or a property.
        known: Its result, if it is only ever applied to one frame and pandas has done that.
    """

    name: str
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    size: int = 1
    known: Any = None

    @classmethod
    def of(cls, name: str, /, *args: Any, **kwargs: Any) -> Formula:
        """Record an operation, with its constants as they are now."""
        size = 1
        for each in *args, *kwargs.values():
            if isinstance(each, Formula):
                size += each.size
            elif isinstance(each, Iterator):
                raise UnsupportedError("an iterator, which can be read only once")
        if size > _MOST_OPERATIONS:
            raise UnsupportedError(f"an expression of more than {_MOST_OPERATIONS} operations")
        return cls(name, tuple(map(snapshot, args)), kwargs and snapshot(kwargs), size)

    def __call__(self, obj: Any) -> Any:
        """Compute this in pandas."""
        if self.known is not None:
            return self.known
        args, kwargs = self._arguments(lambda each: each(obj))
        if self.name == "col":  # which has an error of its own for a wrong name
            return evaluate(pd.col(*args), obj)
        if self.name in _REFERENCES:
            return (operator.getitem if self.name == "[]" else getattr)(obj, *args) if args else obj
        if self.name in _OPERATORS:
            return getattr(operator, self.name)(*args)
        if self.name == "fillna":
            return fillna_as_objects(*args, **kwargs)
        attribute = operator.attrgetter(self.name)(args[0])
        return attribute if self.name in functions.PROPERTIES else attribute(*args[1:], **kwargs)

    def term(self, frame: Frame) -> Term:
        """Translate this for a plan, or raise UnsupportedError."""
        name = self.name
        if name in _REFERENCES:
            position = frame.position(*self.args) if self.args else 0
            if position is None:
                raise UnknownColumnError("a label that names no column")
            return term_of(frame.fields[position])
        args, kwargs = self._arguments(lambda each: each.term(frame))
        if name in _ARITHMETIC:
            return calculate(_ARITHMETIC[name], *args)
        if name in _COMPARISONS:
            return _compared(_COMPARISONS[name], *args)
        if name in _CONNECTIVES:
            return logic.join(_CONNECTIVES[name], args)
        if name in _CONVERSIONS and len(args) == 2 and not kwargs:
            return _CONVERSIONS[name](*args)
        if function := _UNARY.get(name) or functions.PROPERTIES.get(name):
            return function(*args)
        return functions.call(name, *args, **kwargs)

    def label(self, frame: Frame) -> Hashable:
        """Return the name that pandas gives the result: its columns', if they agree."""
        labels = self.labels(frame.name)
        return labels.pop() if len(labels) == 1 else None

    def labels(self, own: Hashable = None) -> set[Hashable]:
        """Return the labels of the columns that this reads. `own` is that of "itself"."""
        if self.name in _REFERENCES:
            return {self.args[0] if self.args else own}
        parts = (a for a in (*self.args, *self.kwargs.values()) if isinstance(a, Formula))
        return set().union(*(part.labels(own) for part in parts))

    def _arguments(self, value_of: Callable[[Formula], Any]) -> tuple[list[Any], dict[str, Any]]:
        def value(each: Any) -> Any:
            return value_of(each) if isinstance(each, Formula) else each

        return [*map(value, self.args)], {key: value(each) for key, each in self.kwargs.items()}


def _compared(symbol: str, left: Term, right: Any) -> Term:
    """Decline the constants that a query reads otherwise than an operator does."""
    is_date = type(right) is datetime.date and not left.in_arrow
    if is_date or (isinstance(right, np.generic) and left.numbers == np.float32):
        raise mismatch(symbol, left, right)
    return compare(symbol, left, right)


def traced(value: Any, *, of_series: bool) -> Any:
    """Return the formula for a function or a `pd.col`. Anything else comes back as it is."""
    if not callable(value) or isinstance(value, Formula):
        return value
    try:
        if isinstance(value, ColumnExpression) and not of_series:
            result = evaluate(value, _AnyColumns())
        else:
            result = value(_Column(Formula("itself")) if of_series else _Columns())
    except Exception:  # pandas will call it on the real rows, and raise what is really wrong
        return value
    return result._formula if isinstance(result, _Column) else value


class _Proxy:
    """Declines every question whose answer depends on the rows."""

    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to our operators

    def _decline(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnsupportedError("this use of a column in a function")

    __bool__ = __len__ = __iter__ = __contains__ = __array__ = __hash__ = _decline
    __repr__ = __eq__ = __setitem__ = _decline


class _Columns(_Proxy):
    """Stands for a DataFrame."""

    def __getitem__(self, label: Any) -> _Column:
        if isinstance(label, slice) or callable(label) or not pd.api.types.is_hashable(label):
            self._decline()
        return _Column(Formula("[]", (label,)))

    def __getattr__(self, name: str) -> _Column:
        if name.startswith("_") or hasattr(pd.DataFrame, name):
            self._decline()
        return _Column(Formula(".", (name,)))


class _AnyColumns(_Columns):
    """Tells `pd.col`, which asks first, that its column exists. The step finds out if not."""

    @property
    def columns(self) -> _AnyColumns:
        return self

    def __contains__(self, label: Any) -> bool:  # type: ignore[override]
        return True

    def __getitem__(self, label: Any) -> _Column:
        return _Column(Formula("col", (label,)))


class _Column(_Proxy):
    """Stands for a Series, or with a `prefix` for its `str` or `dt`."""

    def __init__(self, formula: Formula, prefix: str = "") -> None:
        self._formula, self._prefix = formula, prefix

    def __getattr__(self, name: str) -> Any:
        name = self._prefix + name
        if name in ("str", "dt"):
            return _Column(self._formula, f"{name}.")
        if name in functions.PROPERTIES:
            return _Column(Formula.of(name, self._formula))
        if name not in METHODS:
            self._decline()
        return lambda *args, **kwargs: _applied(name, self, *args, **kwargs)


def _applied(name: str, /, *args: Any, **kwargs: Any) -> _Column:
    def recorded(each: Any) -> Any:
        if isinstance(each, _Columns):
            each._decline()
        return each._formula if isinstance(each, _Column) else each

    keywords = {key: recorded(each) for key, each in kwargs.items()}
    return _Column(Formula.of(name, *map(recorded, args), **keywords))


def _special(name: str, is_swapped: bool) -> Callable[..., _Column]:
    return lambda *operands: _applied(name, *(operands[::-1] if is_swapped else operands))


for _name, _meaning in SPECIAL_METHODS.items():
    setattr(_Column, _name, _special(*_meaning))

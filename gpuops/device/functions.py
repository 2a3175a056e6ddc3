"""Checks of users' operators, predicates and comparisons, made before any kernel runs."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from ..runtime.errors import CompileError
from ..runtime.language import Items, Scalar, struct
from ..runtime.launch import item_dtype
from ..thread import operators, ticks
from ..thread.operators import Less, Op
from .inputs import fields_of, value_dtype

Function = Callable[..., Any]


@struct
class _Applied:
    """Never run: its item type is what the function returns for such items."""

    function: Function
    items: Items

    def __getitem__(self, i: int) -> Scalar:
        return self.function(self.items[i])


@struct
class _AppliedToTwo:
    function: Function
    items: Items

    def __getitem__(self, i: int) -> Scalar:
        return self.function(self.items[i], self.items[i])


def returned_dtype(name: str, function: Function, dtype: np.dtype, operands: int = 1) -> np.dtype:
    """Return the dtype that the argument `name` returns for one or two items of `dtype`."""
    if not isinstance(function, FunctionType):
        raise TypeError(f"{name} must be a function written with def or lambda, not {function!r}")
    probe = _Applied if operands == 1 else _AppliedToTwo
    try:
        return item_dtype(probe(function, _no_items(dtype)))
    except CompileError as error:
        raise CompileError(f"{name} cannot be compiled for items of {dtype}: {error}") from None


@functools.lru_cache(maxsize=256)
def _no_items(dtype: np.dtype) -> np.ndarray:
    return np.empty(0, value_dtype(dtype))


def as_predicate(name: str, function: Function, dtype: np.dtype, operands: int = 1) -> Function:
    """Check that a function answers with a bool."""
    returned = returned_dtype(name, function, dtype, operands)
    if returned != np.bool_:
        raise TypeError(f"{name} must return a bool, not {returned}")
    return function


def as_operator(name: str, function: Function, dtype: np.dtype) -> Op:
    """Check that a function combines two items into one more of their kind."""
    returned, wanted = returned_dtype(name, function, dtype, 2), value_dtype(dtype)
    if _same_layout(returned, wanted):
        return function
    if returned.names or wanted.names or returned.kind not in _NARROWS_TO[wanted.kind]:
        raise TypeError(f"{name} returns {returned} for items of {wanted}; it must keep their type")
    return operators.Narrowed(function)


_NARROWS_TO = {"b": "b", "i": "biu", "u": "biu", "f": "biuf"}


def _same_layout(a: np.dtype, b: np.dtype) -> bool:
    if a.names and b.names:
        return len(a) == len(b) and all(map(_same_layout, fields_of(a), fields_of(b)))
    return a == b


def as_comparison(less: Function | None, descending: bool, dtype: np.dtype) -> Less:
    """Return the user's `less`, or else the order in which `sort` leaves items of `dtype`."""
    if less is not None:
        if descending:
            raise ValueError("give either less or descending, not both")
        return as_predicate("less", less, dtype, 2)
    if descending:
        return operators.descending
    return ticks.ascending if dtype.kind in "mM" else operators.ascending

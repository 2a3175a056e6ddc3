"""Checks of users' operators, predicates and comparisons, made before any kernel runs."""

from types import BuiltinFunctionType, FunctionType

import numpy as np

from ...runtime.errors import CompileError
from ...runtime.language.core import Function, static
from ...runtime.launch.kernels import result_dtype
from ...thread import operators, ticks
from ...thread.operators import Less, Op
from .inputs import fields_of, value_dtype, zero_item

_NARROWS_TO = {"b": "b", "i": "biu", "u": "biu", "f": "biuf"}


def returned_dtype(name: str, function: Function, dtype: np.dtype, operands: int = 1) -> np.dtype:
    """Return the dtype that the argument `name` returns for one or two items of `dtype`."""
    if not isinstance(function, FunctionType | BuiltinFunctionType | np.ufunc):
        raise TypeError(f"{name} must be a plain function, not {function!r}")
    try:
        return result_dtype(function, *[zero_item(dtype)] * operands)
    except CompileError as error:
        raise CompileError(f"{name} cannot be compiled for items of {dtype}: {error}") from None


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


def _same_layout(a: np.dtype, b: np.dtype) -> bool:
    if a.names and b.names:
        return a.names == b.names and all(map(_same_layout, fields_of(a), fields_of(b)))
    return a == b


def as_comparison(less: Function | None, descending: bool, dtype: np.dtype) -> Less:
    """Return the user's `less`, or else the order in which `sort` leaves items of `dtype`."""
    if less is not None:
        if descending:
            raise ValueError("give either less or descending, not both")
        return as_predicate("less", less, dtype, 2)
    if descending:  # NaT is the lowest int64, so it comes last unaided.
        return _for_each_field(dtype, operators.descending, operators.descending)
    return _for_each_field(dtype, operators.ascending, ticks.ascending)


def inequality(dtype: np.dtype) -> Less:
    """Return `!=` for items of `dtype`."""
    return _for_each_field(dtype, operators.differs, ticks.differs)


def _for_each_field(dtype: np.dtype, for_numbers: Less, for_times: Less) -> Less:
    if not dtype.names:
        return for_times if dtype.kind in "mM" else for_numbers
    compare: Less = operators.tie
    for at, field in reversed(list(enumerate(fields_of(dtype)))):
        first = _for_each_field(field, for_numbers, for_times)
        compare = operators.FieldByField(static(at), first, compare)
    return compare

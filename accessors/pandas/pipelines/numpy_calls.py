"""NumPy's ufuncs, `np.where` and `np.select` as steps.

Such a step's first argument says where its receiver stands among the function's arguments.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ..expressions.subqueries import with_scalars
from ..expressions.terms import Term
from ..expressions.values import choices, numeric
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..internals import values_of
from ..methods.elementwise import elementwise, named
from ..registry import FRAMES, step

UFUNCS = {each for each in vars(np).values() if isinstance(each, np.ufunc) and each.nout == 1}
# pandas answers these with its operators.
OPERATORS: dict[np.ufunc, str] = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "truediv",
    np.floor_divide: "floordiv",
    np.remainder: "mod",
    np.power: "pow",
    np.equal: "eq",
    np.not_equal: "ne",
    np.less: "lt",
    np.less_equal: "le",
    np.greater: "gt",
    np.greater_equal: "ge",
    np.bitwise_and: "and",
    np.bitwise_or: "or",
    np.bitwise_xor: "xor",
    np.negative: "neg",
    np.positive: "pos",
    np.absolute: "abs",
}


def choice_arguments(
    function: Any, args: Sequence[Any], kwargs: dict[str, Any]
) -> list[Any] | None:
    """Return the arguments of `np.where` or `np.select`: conditions, choices, and the default."""
    if function is np.where:
        return [*args] if len(args) == 3 and not kwargs else None
    given = dict(zip(("condlist", "choicelist", "default"), args, strict=False), **kwargs)
    conditions, values = given.get("condlist"), given.get("choicelist")
    if function is np.select and isinstance(conditions, list) and isinstance(values, list):
        is_paired = len(conditions) == len(values)
        return [*conditions, *values, given.get("default", 0)] if is_paired else None
    return None


def _select(*args: Any) -> np.ndarray:
    count = len(args) // 2
    return np.select(list(args[:count]), list(args[count:-1]), args[-1])


def _in_order(function: Callable[..., Any], own: Any, place: int, *others: Any) -> Any:
    return function(*others[:place], own, *others[place:])


def _ufunc(function: np.ufunc, frame: Frame, /, place: int, *others: Any) -> Frame:
    translate = partial(_in_order, partial(with_scalars, partial(numeric.ufunc, function)))
    if frame.has_attrs and any(isinstance(each, Frame | pd.Series) for each in others):
        raise UnsupportedError("a ufunc of two Series with `attrs` or flags")
    return named(elementwise(translate, frame, place, *others), others)


def _choice(function: Callable[..., Any], frame: Frame, /, place: int, *others: Any) -> Outcome:
    """The result is an array. A step that only puts it in a column takes the plan instead."""
    dtypes: list[np.dtype] = []

    def translate(*arguments: Any) -> Term:
        term, dtype = choices.chosen(function, *arguments)
        dtypes.append(dtype)
        return term

    column = elementwise(
        partial(_in_order, partial(with_scalars, translate)), frame, place, *others
    )
    column = replace(column.without_attrs(), name=None)
    return Outcome(lambda: np.asarray(values_of(column.collect()), dtypes[0]), source=column)


def _register(
    owners: Sequence[Any], name: str, function: Callable[..., Any], build: Callable[..., Any]
) -> None:
    in_pandas = partial(_in_order, function)
    register = step(*owners, name=f"np.{name}", in_pandas=in_pandas, takes_pipelines=True)
    register(partial(build, function))


for _each in UFUNCS - OPERATORS.keys():
    _register(FRAMES, _each.__name__, _each, _ufunc)
_register(["Series"], "where", np.where, _choice)
_register(["Series"], "select", _select, _choice)

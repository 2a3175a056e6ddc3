"""The functions of a column as methods of a Series, and its operators."""

import datetime
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ..expressions import logic
from ..expressions.arithmetic import calculate, negate
from ..expressions.assignment import computed
from ..expressions.comparison import compare
from ..expressions.functions import FUNCTIONS, PROPERTIES, absolute, call_method
from ..expressions.subqueries import with_scalars
from ..expressions.symbols import ARITHMETIC, COMPARISONS, CONNECTIVES
from ..expressions.terms import Term, mismatch, term_of
from ..frames.aligning import column_of
from ..frames.arguments import blaming
from ..frames.frame import Frame
from ..frames.scalar import Scalar, applied
from ..registry import FRAMES, STEPS, method, step
from .querying import why_no_gain

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_UNARY = {"neg": negate, "invert": logic.invert, "abs": absolute}
# These have methods of their own, which take or give the several columns of a DataFrame.
_ELSEWHERE = ("isin", "map", "astype", "fillna", "str.extract", "str.split", "str.rsplit")
_OF_FRAMES_TOO = ("isna", "isnull", "notna", "notnull", "abs", "round", "clip")

# For each binary operator's special method, the one that the other operand would answer with.
REFLECTIONS = {f"__{name}__": f"__{other}__" for name, other in _MIRRORED.items()}
for _name in (*ARITHMETIC, *CONNECTIVES):
    REFLECTIONS |= {f"__{_name}__": f"__r{_name}__", f"__r{_name}__": f"__{_name}__"}
# For each operator such as `+=`, the plain one.
AUGMENTED = {f"__i{name}__": f"__{name}__" for name in (*ARITHMETIC, *CONNECTIVES)}
UNARY_OPERATORS = tuple(f"__{name}__" for name in _UNARY)


def elementwise(
    translate: Callable[..., Term], frame: Frame, /, *args: Any, **kwargs: Any
) -> Frame:
    """Apply a translation to each column. A Series may take others with the same rows."""
    values = [*args, *kwargs.values()]
    others = [at for at, each in enumerate(values) if isinstance(each, Frame | pd.Series)]
    if others and not frame.is_series:
        raise UnsupportedError("a DataFrame together with another pandas object")
    for at in others:
        attrs = getattr(values[at], "template", values[at]).attrs
        if attrs and attrs is not frame.template.attrs and attrs != frame.template.attrs:
            raise UnsupportedError("operands with different `attrs`")
        frame, field = column_of(frame, values[at])
        values[at] = term_of(field)
    keywords = dict(zip(kwargs, values[len(args) :], strict=True))
    terms = []
    for position, field in enumerate(frame.fields):
        with blaming(frame, None if frame.is_series else position):
            terms.append(translate(term_of(field), *values[: len(args)], **keywords))
    no_gain = why_no_gain(frame, *terms)
    frame, fields = computed(frame, *terms)
    return frame.with_fields(fields, frame.plan, no_gain)


def _function(name: str, frame: Frame, /, *args: Any, **kwargs: Any) -> Frame:
    result = elementwise(partial(call_method, name), frame, *args, **kwargs)
    return named(result, [*args, *kwargs.values()]) if name == "between" else result


@method("Series", name="map")
def _mapped(frame: Frame, /, *args: Any, **kwargs: Any) -> Frame:
    """A Series among the arguments is the table, and no operand."""
    return elementwise(lambda term: call_method("map", term, *args, **kwargs), frame)


def _binary(translate: Callable[[Any, Any], Term], frame: Frame, /, other: Any) -> Frame:
    if not frame.is_series and not (isinstance(other, Scalar) or pd.api.types.is_scalar(other)):
        raise UnsupportedError("a DataFrame together with more than one value")
    return named(elementwise(partial(with_scalars, translate), frame, other), [other])


def named(result: Frame, operands: Sequence[Any]) -> Frame:
    """A Series keeps its name only if the Series among the other operands have the same."""
    names: list[Hashable] = [each.name for each in operands if isinstance(each, Frame | pd.Series)]
    if any(type(name) is not type(result.name) or name != result.name for name in names):
        is_plain = all(isinstance(name, str | None) for name in (*names, result.name))
        if not is_plain:
            raise UnsupportedError("Series whose names differ and are not strings")
        return replace(result, name=None)
    return result


def _compared(symbol: str, left: Term, right: Any) -> Term:
    """Decline the constants that a query reads otherwise than an operator does."""
    is_date = type(right) is datetime.date and not left.in_arrow
    if is_date or (isinstance(right, np.generic) and left.numbers == np.float32):
        raise mismatch(symbol, left, right)
    return compare(symbol, left, right)


def _connected(symbol: str, left: Any, right: Any) -> Term:
    return logic.join(symbol, [left, right])


def _augmented(special: str, frame: Frame, /, other: Any) -> Frame:
    return replace(STEPS["Series", special].build(frame, other), name=frame.name)


def _swapped(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    return function(right, left)


def _operator(special: str, translate: Callable[..., Term], in_pandas: Callable[..., Any]) -> None:
    build = partial(elementwise if special in UNARY_OPERATORS else _binary, translate)
    register = partial(step, name=special, in_pandas=in_pandas, takes_pipelines=True)
    register(*FRAMES)(build)
    register("result")(partial(applied, in_pandas))


for _name in FUNCTIONS.keys() - _ELSEWHERE:
    _owners = FRAMES if _name in _OF_FRAMES_TOO else ("Series",)
    method(*_owners, name=_name, takes_pipelines=True)(partial(_function, _name))
for _name, _translate in PROPERTIES.items():
    method("Series", name=_name)(partial(elementwise, _translate))
for _name, _translate in _UNARY.items():
    _operator(f"__{_name}__", _translate, getattr(operator, f"__{_name}__"))
for _symbols, _meaning in (ARITHMETIC, calculate), (CONNECTIVES, _connected):
    for _name, _symbol in _symbols.items():
        _translate, _in_python = partial(_meaning, _symbol), getattr(operator, f"__{_name}__")
        _operator(f"__{_name}__", _translate, _in_python)
        _operator(f"__r{_name}__", partial(_swapped, _translate), partial(_swapped, _in_python))
for _name, _same in AUGMENTED.items():
    step(*FRAMES, name=_name, takes_pipelines=True)(partial(_augmented, _same))
for _name, _symbol in COMPARISONS.items():
    _operator(f"__{_name}__", partial(_compared, _symbol), getattr(operator, _name))
# `eq`, `add` and their kin are the operators under other names, unless they get more arguments.
_SPELLED_OUT = {name: name for name in (*COMPARISONS, *ARITHMETIC)} | {"div": "truediv"}
_SPELLED_OUT |= {
    f"r{name}": f"r{same}" for name, same in _SPELLED_OUT.items() if name not in _MIRRORED
}
for _name, _same in _SPELLED_OUT.items():
    step(*FRAMES, name=_name, takes_pipelines=True)(STEPS["Series", f"__{_same}__"].build)

"""Python's operators and numeric conversions of a pipeline."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from ..frames.scalar import Scalar
from ..methods.elementwise import AUGMENTED, REFLECTIONS, UNARY_OPERATORS
from ..registry import FRAMES, STEPS
from .calls import Handle
from .steps import PANDAS


class Operators(Handle):
    """Makes a step of each operator. A conversion such as `float` collects a single value."""

    __pandas_priority__ = 5000  # so that a Series or a DataFrame on the left defers to us

    def __round__(self, digits: int | None = None) -> Any:
        if self._is_result:
            return round(self.collect(), digits)
        return self._call("round", (digits or 0,), {})

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    if TYPE_CHECKING:  # These are made at the end of this file.

        def __neg__(self) -> Self: ...
        def __add__(self, other: Any) -> Self: ...
        def __radd__(self, other: Any) -> Any: ...
        def __float__(self) -> float: ...
        def __int__(self) -> int: ...

        __invert__ = __abs__ = __neg__
        __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __add__
        __and__ = __or__ = __xor__ = __lt__ = __le__ = __gt__ = __ge__ = __add__
        __eq__ = __ne__ = __add__  # type: ignore[assignment]
        __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = __radd__
        __rand__ = __ror__ = __rxor__ = __radd__

    @property
    def _is_result(self) -> bool:
        """Whether this is a single value, or something else that no plan can go on from."""
        return self._now.owner == "result"


def _binary(special: str) -> Callable[[Operators, Any], Any]:
    def apply(self: Operators, other: Any) -> Any:
        for each in (self, other) if isinstance(other, Operators) else (self,):
            each._settled()
        if isinstance(other, PANDAS) and (self._is_result or special.startswith("__r")):
            in_pandas: Any = STEPS["Series", special].in_pandas
            return in_pandas(self.collect(), other)  # pandas code goes on from it
        # A single value leaves the operation to the pipeline that has rows, or that has a plan.
        if self._is_result and isinstance(other, Operators):
            has_plan = isinstance(other._now.state, Scalar) and not isinstance(
                self._now.state, Scalar
            )
            if not other._is_result or has_plan:
                return other._call(REFLECTIONS[special], (self,), {})
        return self._call(special, (other,), {})

    return apply


def _augmented(special: str) -> Callable[[Operators, Any], Any]:
    def apply(self: Operators, other: Any) -> Any:
        if self._settled().owner not in FRAMES:
            return NotImplemented
        self._change(special, (other,))
        return self

    return apply


def _unary(special: str) -> Callable[[Operators], Operators]:
    return lambda self: self._then(special)


def _conversion(convert: Callable[[Any], Any]) -> Callable[[Operators], Any]:
    def converted(self: Operators) -> Any:
        if not self._is_result:
            raise TypeError(f"a pipeline that gives a {self._now.owner} is no single number")
        return convert(self.collect())

    return converted


for _special in REFLECTIONS:
    setattr(Operators, _special, _binary(_special))
for _special in AUGMENTED:
    setattr(Operators, _special, _augmented(_special))
for _special in (*UNARY_OPERATORS, "__pos__"):
    setattr(Operators, _special, _unary(_special))
for _convert in float, int, complex, operator.index:
    setattr(Operators, f"__{_convert.__name__}__", _conversion(_convert))
Operators.__hash__ = None  # type: ignore[assignment]

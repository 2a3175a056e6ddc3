"""How NumPy's functions reach a pipeline."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..methods.elementwise import REFLECTIONS
from ..registry import FRAMES
from .calls import Handle
from .numpy_calls import OPERATORS, UFUNCS, choice_arguments
from .snapshots import collected


class NumpyProtocols(Handle):
    """Makes a step of a ufunc, `np.where` or `np.select`. Other functions get the result."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if any(isinstance(each, Handle) for each in kwargs.get("out", ())):
            return NotImplemented
        if method == "__call__" and not kwargs:
            # A NumPy scalar on the left of a comparison comes as an array.
            inputs = tuple(e[()] if type(e) is np.ndarray and not e.ndim else e for e in inputs)
            if ufunc in OPERATORS:
                special = f"__{OPERATORS[ufunc]}__"
                if inputs[0] is self:
                    return getattr(self, special)(*inputs[1:])
                return getattr(self, REFLECTIONS[special])(inputs[0])
            if ufunc in UFUNCS and (made := _step(ufunc, inputs, FRAMES)) is not None:
                return made
        if method == "at" and isinstance(inputs[0], Handle):  # It would change a copy.
            return NotImplemented
        keywords = {key: collected(each) for key, each in kwargs.items()}
        return getattr(ufunc, method)(*map(collected, inputs), **keywords)

    def __array_function__(
        self, function: Any, types: Any, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> Any:
        arguments = choice_arguments(function, args, kwargs)
        made = None if arguments is None else _step(function, arguments, ("Series",))
        return function.__wrapped__(*args, **kwargs) if made is None else made


def _step(function: Callable[..., Any], arguments: Sequence[Any], owners: Sequence[str]) -> Any:
    """Add the call to the first pipeline among its arguments that has rows, if there is one."""
    for place, each in enumerate(arguments):
        if isinstance(each, Handle) and each._now.owner in owners:
            others = [*arguments[:place], *arguments[place + 1 :]]
            return each._call(f"np.{function.__name__}", [place, *others], {})
    return None

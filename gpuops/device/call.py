"""One public call: where it runs, its inputs in that space, and its results in the user's kind."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ..runtime import trace
from ..runtime.errors import DeviceMemoryError
from ..runtime.language.core import Items
from ..runtime.launch import interop
from ..runtime.launch.kernels import for_each
from ..runtime.launch.placement import Work, place, spill
from ..runtime.memory.spaces import DeviceArray, Space, space_of
from ..thread.iterators import Zip, copy_item
from .inputs import ArrayLike, Iterator, Stored, as_values, fields_of
from .unchecked import raw

# One array, or for tuples one array a field.
Columns = Any

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_COST_BYTES = 5  # One core streams this many bytes in the time of one unit of `cost`.

_second_try: ContextVar[Space | None] = ContextVar("second_try", default=None)


def primitive(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Mark a public primitive: profiles list it, and host data that fits no GPU goes to the CPU."""

    @functools.wraps(function)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        given = (*args, *kwargs.values())
        with trace.call(function.__name__, _rows(given) if trace.active() else 0):
            try:
                return function(*args, **kwargs)
            except DeviceMemoryError as error:
                if any(map(_is_on_device, given)):
                    raise
                cause = str(error)
            token = _second_try.set(spill(cause))
            try:
                return function(*args, **kwargs)
            finally:
                _second_try.reset(token)

    return run


def _rows(arguments: tuple[Any, ...]) -> int:
    """Return the length of the first argument, which has not been checked yet."""
    try:
        return len(arguments[0])
    except (TypeError, IndexError):
        return 0


def _is_on_device(argument: Any) -> bool:
    if isinstance(argument, Iterator):
        return any(isinstance(array, DeviceArray) for _, array in argument.arrays)
    return isinstance(argument, DeviceArray) or interop.is_on_gpu(argument)


class PrimitiveCall:
    """Runs where the first device input lives; with none, wherever `place` says is faster.

    Args:
        inputs: The call's checked inputs.
        cost: The work for an item of the longest input. At 1, about a nanosecond on one core.
        returned: The size of the results as a share of that of the inputs.
    """

    def __init__(self, *inputs: Iterator, cost: float = 1, returned: float = 1) -> None:
        pairs = [pair for items in inputs for pair in items.arrays]
        on_device = [pair for pair in pairs if not isinstance(pair[1], np.ndarray)]
        self.space: Space
        self._borrows = any(interop.is_borrowed(given) for given, _ in on_device)
        if on_device:
            self._model, array = on_device[0]
            self.space = space_of(array)
            trace.decided("cuda", "its input is on the GPU")
        else:
            self._model = pairs[0][0] if pairs else None
            bytes_in = sum(array.nbytes for _, array in pairs)
            bytes_out = returned * sum(items.size * items.dtype.itemsize for items in inputs)
            traffic = cost * _COST_BYTES * max(items.size for items in inputs)
            self.space = _second_try.get() or place(Work(bytes_in, int(bytes_out), traffic)).space

    def values(self, items: Iterator) -> Items:
        """Return the input for a kernel that computes with its values."""
        return items.values_in(self.space)

    def payload(self, items: Iterator) -> Items:
        """Return the input for a kernel that only moves it; `result` restores its dtype."""
        return raw(self.array(items)) if isinstance(items, Stored) else self.values(items)

    def array(self, items: Iterator) -> Columns:
        """Return the input in memory. It may be the user's own array, so it must not be changed."""
        if isinstance(items, Stored):
            return self.space.put(items.arrays[0][1])
        return self.filled(self.values(items), items.size, items.dtype)

    def empty(self, size: int, dtype: np.dtype) -> tuple[Columns, Items]:
        """Allocate a result, and return it with what a kernel writes its values to."""
        if dtype.names:
            fields = [self.empty(size, field) for field in fields_of(dtype)]
            columns, outputs = zip(*fields, strict=True)
            return columns, Zip(outputs)
        array = self.space.empty(size, dtype)
        return array, as_values(array)

    def filled(self, values: Items, size: int, dtype: np.dtype) -> Columns:
        """Store values as a new result of `dtype`."""
        columns, out = self.empty(size, dtype)
        for_each(copy_item, size, values, out)
        return columns

    def result(self, columns: Columns, dtype: np.dtype | None = None) -> ArrayLike:
        """Return new arrays in the kind that the user gave, converted to `dtype` if given."""
        if dtype is not None:
            same_bits = dtype.names is None and dtype.itemsize == columns.itemsize
            columns = (
                columns.view(dtype) if same_bits else self.filled(columns, len(columns), dtype)
            )
        if isinstance(columns, tuple):
            return tuple(self.result(column) for column in columns)
        if self._borrows:
            columns.space.synchronize()
        return interop.like(columns, self._model)

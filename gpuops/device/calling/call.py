"""One public call: where it runs, its inputs in that space, and its results in the user's kind."""

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ...runtime import trace
from ...runtime.errors import DeviceMemoryError
from ...runtime.language.arrays import start_of
from ...runtime.language.core import Items
from ...runtime.launch import interop
from ...runtime.launch.kernels import for_each
from ...runtime.launch.placement import Work, place, spill
from ...runtime.memory.spaces import HOST, Array, DeviceArray, Space, Targets
from ...runtime.memory.transfer import copy_on_host
from ...thread.iterators import Zip, copy_item
from ..unchecked import raw
from .inputs import ArrayLike, Iterator, Stored, as_values, fields_of
from .outputs import Output, as_output, as_tuple, overlap

# One array, or for tuples one array a field.
Columns = Any

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Of a scatter, or a count into many bins. More threads help little, since each reads all indices.
OWNED_COST = 30
_COST_BYTES = 5  # One core streams this many bytes in the time of one unit of `cost`.

_second_try: ContextVar[Space | None] = ContextVar("second_try", default=None)


def primitive(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Mark a public primitive: profiles list it, and host data that fits no GPU goes to the CPU."""

    def attempt(args: Any, kwargs: Any) -> Result:
        try:
            return function(*args, **kwargs)
        except DeviceMemoryError as error:
            if any(map(_is_on_device, (*args, *kwargs.values()))):
                raise
            cause = str(error)
        token = _second_try.set(spill(cause))
        try:
            return function(*args, **kwargs)
        finally:
            _second_try.reset(token)

    @functools.wraps(function)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if not trace.active():
            return attempt(args, kwargs)
        with trace.call(function.__name__, _rows((*args, *kwargs.values()))):
            return attempt(args, kwargs)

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

    _written: tuple[Array, ...] = ()

    def __init__(self, *inputs: Iterator, cost: float = 1, returned: float = 1) -> None:
        self._inputs, self._borrows = inputs, False
        self._home: Space = HOST  # Where the user gets the results.
        for items in inputs:
            for given, array in items.arrays:
                if isinstance(array, DeviceArray):
                    self._borrows |= interop.is_borrowed(given)
                    if self._home is HOST:
                        self._model, self._home = given, array.space
        self.space = self._place(cost, returned) if self._home is HOST else self._home
        if self._home is not HOST and trace.active():
            trace.decided("cuda", "its input is on the GPU")

    def _place(self, cost: float, returned: float) -> Space:
        pairs = [pair for items in self._inputs for pair in items.arrays]
        self._model = pairs[0][0] if pairs else None
        bytes_in = sum(array.nbytes for _, array in pairs)
        bytes_out = returned * sum(items.size * items.dtype.itemsize for items in self._inputs)
        traffic = cost * _COST_BYTES * max(items.size for items in self._inputs)
        return _second_try.get() or place(Work(bytes_in, int(bytes_out), traffic)).space

    def values(self, items: Iterator) -> Items:
        """Return the input for a kernel that computes with its values."""
        return items.values_in(self.space)

    def payload(self, items: Iterator) -> Items:
        """Return the input for a kernel that only moves it; `result` restores its dtype."""
        return raw(self.array(items)) if isinstance(items, Stored) else self.values(items)

    def array(self, items: Iterator) -> Columns:
        """Return the input in memory. It may be the user's own array, so it must not be changed."""
        if isinstance(items, Stored):
            return self.space.put(items.array)
        return self.filled(self.values(items), items.size, items.dtype)

    def output(
        self, out: ArrayLike, size: int | tuple[int, ...], dtype: np.dtype, is_room: bool = False
    ) -> Output | None:
        """Check the `out` of a call with one result. With `is_room`, that has at most this size."""
        return None if out is None else self._checked("out", out, size, dtype, is_room)

    def outputs(
        self, out: ArrayLike, size: int, *dtypes: np.dtype, is_room: bool = False
    ) -> Sequence[Output | None]:
        """Check the `out` of a call with several results, any entry of which may be None."""
        if out is None:
            return (None,) * len(dtypes)
        return [
            None if given is None else self._checked(f"out[{at}]", given, size, dtypes[at], is_room)
            for at, given in enumerate(as_tuple("out", out, len(dtypes)))
        ]

    def _checked(
        self, name: str, out: ArrayLike, size: int | tuple[int, ...], dtype: np.dtype, is_room: bool
    ) -> Output:
        shape = size if isinstance(size, tuple) else (size,)
        output = as_output(name, out, self._home, shape, dtype, is_room)
        for given, array in output.arrays():
            if any(overlap(array, read) for items in self._inputs for _, read in items.arrays):
                raise ValueError(f"{name} overlaps an input")
            if any(overlap(array, written) for written in self._written):
                raise ValueError(f"{name} overlaps another array of out")
            self._written += (array,)
            self._borrows |= self._home.on_gpu and interop.is_borrowed(given)
        return output

    def target(self, into: Output | None) -> Any:
        """Return the array of an output, if there is just one, and kernels can write to it."""
        if into and self.space is self._home and not isinstance(into.columns, tuple):
            return into.columns
        return None

    def targets(self, *outputs: Output | None) -> Targets:
        """Return the `target` of each output, or nothing if none was given."""
        return tuple(map(self.target, outputs)) if self._written else ()

    def empty(
        self, size: int, dtype: np.dtype, into: Output | None = None
    ) -> tuple[Columns, Items]:
        """Allocate a result, and return it with what a kernel writes its values to."""
        if dtype.names:
            places = into.fields() if into else [None] * len(dtype.names)
            fields = [
                self.empty(size, *pair) for pair in zip(fields_of(dtype), places, strict=True)
            ]
            columns, outputs = zip(*fields, strict=True)
            return columns, Zip(outputs)
        target = into and self.target(into)
        array = self.space.empty(size, dtype) if target is None else target[:size]
        return array, as_values(array)

    def filled(
        self, values: Items, size: int, dtype: np.dtype, into: Output | None = None
    ) -> Columns:
        """Store values as a result of `dtype`."""
        columns, out = self.empty(size, dtype, into)
        for_each(copy_item, size, values, out)
        return columns

    def result(
        self, columns: Columns, dtype: np.dtype | None = None, into: Output | None = None
    ) -> ArrayLike:
        """Return a result in the kind that the user gave, converted to `dtype` if given.

        It is copied to `into`, unless it was made there.
        """
        if dtype is not None and dtype is not columns.dtype:
            if dtype.names is None and dtype.itemsize == columns.itemsize:
                columns = columns.view(dtype)
            else:
                columns = self.filled(columns, len(columns), dtype, into)
        if isinstance(columns, tuple):
            places = into.fields() if into else [None] * len(columns)
            return tuple(
                self.result(part, None, at) for part, at in zip(columns, places, strict=True)
            )
        if into and columns.size and start_of(columns) != start_of(into.columns):
            _copy(columns, into.columns)
        if self._borrows:
            columns.space.synchronize()
        if into:
            return into.given[: columns.size] if into.is_room else into.given
        return interop.like(columns, self._model)


def _copy(source: Array, target: Array) -> None:
    if not isinstance(source, DeviceArray):
        copy_on_host(start_of(target), start_of(source), source.nbytes)
    elif isinstance(target, DeviceArray):
        source.space.copy(target.address, source.address, source.nbytes)
    else:
        source.space.download(start_of(target), source)

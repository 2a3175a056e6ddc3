"""Where arrays live: on the host or on a GPU."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ..capacity import Memory, host_bytes, require_room
from ..language.arrays import Absent, DeviceArray, address_of
from ..language.core import STRUCT_FIELDS, Items, Scalar, device
from ..setup_lock import undisturbed
from ..threads.pool import Chunks, run_tasks, split
from .transfer import join_on_host

__all__ = [
    "ARRAY_TYPES",
    "HOST",
    "Array",
    "DeviceArray",
    "Space",
    "Targets",
    "absent",
    "empty_or_given",
    "space_of",
    "to_host",
]

Array: TypeAlias = np.ndarray[Any, Any] | DeviceArray
Targets: TypeAlias = tuple[Array | None, ...]  # Where results may be made: for each, or none.
ARRAY_TYPES = DeviceArray, np.ndarray

# From this size on, malloc returns fresh pages, and faulting them in costs more than most kernels.
_POOLED_BYTES = 1 << 17


class Space(Memory, Protocol):
    """The host's memory, or one GPU's."""

    def empty(self, size: int, dtype: DTypeLike) -> Any:
        """Return an uninitialised array."""

    def zeros(self, size: int, dtype: DTypeLike) -> Any:
        """Return an array of zeros."""

    def put(self, array: Array) -> Any:
        """Return the array, contiguous and in this space. It is copied only if it is not."""

    def concatenate(self, arrays: Sequence[Array]) -> Any:
        """Join one or more arrays of one dtype, from anywhere, into a new one."""


class Host:
    """The host's memory."""

    on_gpu = False

    def empty(self, size: int, dtype: DTypeLike) -> np.ndarray[Any, Any]:
        """Return an uninitialised array, from Arrow's pool if it is large."""
        dtype = np.dtype(dtype)
        nbytes = int(size) * dtype.itemsize
        if nbytes < _POOLED_BYTES:
            return np.empty(size, dtype)
        # The pool would promise any size, and the system kill the process as it is filled.
        require_room(self, nbytes, "an array")
        return np.frombuffer(_pool_allocator()(nbytes), dtype)

    def available_bytes(self) -> int:
        """Return the most that one result may take."""
        return host_bytes()

    def zeros(self, size: int, dtype: DTypeLike) -> np.ndarray[Any, Any]:
        """Return an array of zeros."""
        result = self.empty(size, dtype)
        if result.nbytes < 8 * _POOLED_BYTES:
            result.view(np.uint8).fill(0)
        else:
            chunks = split(result.nbytes, _POOLED_BYTES)
            run_tasks(_clear_chunk, chunks.count, chunks, result.view(np.uint8))
        return result

    def put(self, array: Array) -> np.ndarray[Any, Any]:
        """Return the array, contiguous and on the host."""
        if isinstance(array, DeviceArray):
            result = self.empty(array.size, array.dtype)
            array.space.download(address_of(result), array)
            return result
        return array if array.flags.aligned and array.flags.c_contiguous else array.copy()

    def concatenate(self, arrays: Sequence[Array]) -> np.ndarray[Any, Any]:
        """Join arrays of one dtype into a new one."""
        result = self.empty(sum(map(len, arrays)), arrays[0].dtype)
        address = result.ctypes.data
        for on_gpu, run in itertools.groupby(arrays, lambda each: isinstance(each, DeviceArray)):
            pieces: list[Any] = [each if on_gpu else self.put(each) for each in run]
            if not on_gpu:
                join_on_host(address, [(piece.ctypes.data, piece.nbytes) for piece in pieces])
            for piece in pieces:
                if on_gpu:
                    piece.space.download(address, piece)
                address += piece.nbytes
        return result


@functools.cache
def _pool_allocator() -> Callable[[int], Any]:
    with undisturbed():
        import pyarrow as pa

    return pa.allocate_buffer


@device
def _clear_chunk(task: Scalar, chunks: Chunks, data: Items) -> None:
    start, stop = chunks.bounds(task)
    for i in range(start, stop):
        data[i] = 0


HOST = Host()
to_host = HOST.put


def absent(dtype: DTypeLike) -> Any:
    """Return a stand-in for an array that is not there; kernels test for it with `is_null`."""
    return Absent(np.dtype(dtype))


def empty_or_given(space: Space, size: int, dtype: np.dtype[Any], given: Array | None) -> Any:
    """Return an uninitialised array: the start of the one given, if its items are as wide."""
    if given is None or given.itemsize != dtype.itemsize or len(given) < size:
        return space.empty(size, dtype)
    return given[:size].view(dtype)


def space_of(*arguments: Any) -> Space:
    """Return the space of the first array among the arguments, or the host if there is none."""
    if arguments and type(arguments[0]) is DeviceArray:
        return arguments[0].space
    return _find_space(arguments) or HOST


def _find_space(values: Any) -> Space | None:
    for value in values:
        if type(value) is DeviceArray:
            return value.space
        look = _look_into(type(value))  # type: ignore[arg-type]
        if look and (space := look(value)):
            return space
    return None


@functools.cache
def _look_into(kind: type) -> Callable[[Any], Space | None] | None:
    """Return how to find the space of a value of this type. Every launch asks, several times."""
    if issubclass(kind, np.ndarray):
        return lambda _: HOST
    if hasattr(kind, STRUCT_FIELDS):
        return lambda value: _find_space(vars(value).values())
    return _find_space if issubclass(kind, tuple | list) else None

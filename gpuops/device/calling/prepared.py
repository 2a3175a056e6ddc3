"""A primitive that is called again with alike arguments goes straight to launching.

Arguments are alike if their CuPy arrays have the same dtypes, lengths and GPU, and the others are
equal. Then the checks pass as before, and the same kernels are launched on other addresses.
"""

import functools
import sys
from collections.abc import Callable, Hashable, Iterable
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ...runtime import options, trace
from ...runtime.language.fingerprint import code_of, is_self_contained
from ...runtime.launch.driver import gpu_numbered
from ...runtime.launch.interop import to_cupy
from ...runtime.launch.rehearsal import FIRST_ARRAY, Address, Rehearsal, UnrehearsableError
from ...runtime.memory.gpu import cut
from ...runtime.memory.spaces import DeviceArray

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_MOST_SIGNATURES = 64  # For each primitive.
_COMPARED_AS_THEY_ARE = frozenset((int, bool, str, NoneType, BuiltinFunctionType, np.ufunc))
_MET_ONCE, _UNPREPARABLE = "met once", "unpreparable"


def prepared(primitive: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Prepare a primitive's call once it is repeated.

    The primitive may read nothing but its arguments. If it waits for a length, all of its results
    must be cut to that.
    """
    calls: dict[Hashable, _PreparedCall | str] = {}

    @functools.wraps(primitive)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        cupy_array = getattr(sys.modules.get("cupy"), "ndarray", None)
        parts: list[Any] = [*kwargs]
        arrays: list[Any] = []
        if not (
            _sign((*args, *kwargs.values()) if kwargs else args, cupy_array, parts, arrays)
            and arrays
            and not trace.active()
            and options.device_memory_limit() is None
        ):
            return primitive(*args, **kwargs)
        signature = tuple(parts)
        call = calls.get(signature)
        if call is _MET_ONCE:
            call = calls[signature] = _prepare(primitive, args, kwargs, arrays)
        if type(call) is _PreparedCall:
            if (result := call.repeat(arrays)) is not None:
                return result
            calls[signature] = _UNPREPARABLE  # The next values may well be refused too.
        result = primitive(*args, **kwargs)
        if call is None:  # Only now are the arguments known to be good.
            if len(calls) >= _MOST_SIGNATURES:
                calls.clear()
            calls[signature] = _MET_ONCE
        return result

    return run


def _sign(values: Iterable[Any], cupy_array: Any, parts: list[Any], arrays: list[Any]) -> bool:
    """Append what makes arguments alike, and their arrays. Tell whether all are of known kinds."""
    for value in values:
        kind = type(value)
        if kind is cupy_array:
            parts += value.dtype, value.shape, value.strides, gpu_numbered(value.data.device_id)
            arrays.append(value)
        elif kind in _COMPARED_AS_THEY_ARE:
            parts += kind, value
        elif kind is float:
            parts += kind, value.hex()  # which tells the zeros apart
        elif kind is FunctionType and is_self_contained(value):
            parts.append(code_of(value))
        elif kind is tuple:
            parts += kind, len(value)
            if not _sign(value, cupy_array, parts, arrays):
                return False
        else:
            return False
    return True


def _prepare(
    primitive: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], arrays: list[Any]
) -> "_PreparedCall | str":
    gpus = {gpu_numbered(array.data.device_id) for array in arrays}
    if len(gpus) > 1 or not all(a.ndim == 1 and a.flags.c_contiguous for a in arrays):
        return _UNPREPARABLE
    rehearsal = Rehearsal(gpus.pop())

    def stand_in(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(stand_in, value))
        return rehearsal.given(value.size, value.dtype) if type(value) is type(arrays[0]) else value

    try:
        args = stand_in(args)
        result = primitive(*args, **{name: stand_in(value) for name, value in kwargs.items()})
        return _PreparedCall(rehearsal, result, arrays)
    except UnrehearsableError:
        return _UNPREPARABLE


class _PreparedCall:
    """A rehearsed call, and the slot, size and dtype of each of its results."""

    def __init__(self, rehearsal: Rehearsal, result: Any, arrays: list[Any]) -> None:
        self._rehearsal, self._is_tuple = rehearsal, isinstance(result, tuple)
        self._results: list[tuple[int, int, np.dtype]] = []
        if rehearsal.waits_for != "answer":
            self._results = list(map(_slot_filled_by, result if self._is_tuple else (result,)))
        elif result is not rehearsal:
            raise UnrehearsableError
        sizes = {at: x.size * x.dtype.itemsize for at, x in enumerate(arrays, FIRST_ARRAY)}
        # An `out` overlaps another array if the distance between them is within these bounds.
        self._overlaps = [
            (slot, other, -sizes[slot], sizes[other])
            for slot, _, _ in self._results
            for other in sizes
            if slot in sizes and other != slot
        ]

    def repeat(self, arrays: list[Any]) -> Any:
        """Return the results for these arrays, or None if the call has to be made in full."""
        addresses = [0] * FIRST_ARRAY
        owners: list[Any] = [None] * FIRST_ARRAY + arrays
        for array in arrays:
            addresses.append(array.data.ptr)
        for slot, other, low, high in self._overlaps:
            if low < addresses[slot] - addresses[other] < high:
                return None
        rehearsal, first_new = self._rehearsal, len(addresses)
        received = rehearsal.perform(addresses, owners)
        if rehearsal.waits_for == "answer":
            return received
        if received and rehearsal.waits_for == "refusal":
            return None
        is_cut, results = rehearsal.waits_for == "length", []
        for slot, size, dtype in self._results:
            if slot < first_new:
                results.append(owners[slot][:received] if is_cut else owners[slot])
            else:
                new = DeviceArray(rehearsal.gpu, addresses[slot], size, dtype, owners[slot])
                results.append(to_cupy(cut(new, received) if is_cut else new))
        return tuple(results) if self._is_tuple else results[0]


def _slot_filled_by(result: Any) -> tuple[int, int, np.dtype]:
    if not isinstance(result, DeviceArray) or not result.size:
        raise UnrehearsableError
    slot, offset = Address(result.address).split()
    if offset or slot < FIRST_ARRAY:
        raise UnrehearsableError
    return slot, result.size, result.dtype

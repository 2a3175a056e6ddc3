"""Uploads in two halves, for threads that make host data while another one drives the GPU.

The maker copies its values into pinned memory, so all that is left is to start the bus. The
ring's own copy would compete with the makers for their cores.
"""

import ctypes
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import trace
from ..language.arrays import DeviceArray
from .gpu import Gpu
from .transfer import copy_on_host

_SIZE_STEP = 1 << 20
_FEWEST_BYTES = 1 << 18
_MOST_SPARE_BYTES = 1280 << 20


class _Slab(NamedTuple):
    nbytes: int
    address: int
    owner: object
    idle: Any  # An event, recorded after the bus's last use of the slab.


_spare: dict[Gpu, list[_Slab]] = {}  # Pinning is slow. The longest unused comes first.
_spare_lock = threading.Lock()


def stage(
    gpu: Gpu, values: np.ndarray[Any, Any], *, on_all_cores: bool = False
) -> Callable[[], DeviceArray]:
    """Copy values, which may be strided, to pinned memory. Return what uploads them, once."""
    if values.nbytes < _FEWEST_BYTES:
        return partial(gpu.put, values)
    pinned, upload = reserve(gpu, len(values), values.dtype)
    if on_all_cores and values.flags.c_contiguous:
        copy_on_host(pinned.ctypes.data, values.ctypes.data, values.nbytes)
    else:
        np.copyto(pinned, values)
    return upload


def reserve(
    gpu: Gpu, size: int, dtype: np.dtype[Any]
) -> tuple[np.ndarray[Any, Any], Callable[[], DeviceArray]]:
    """Return an array to fill, and what uploads it, once. The array is valid only until then."""
    if size * dtype.itemsize < _FEWEST_BYTES:
        return (values := np.empty(size, dtype)), partial(gpu.put, values)
    gpu.bind_thread()
    slab = _borrow(gpu, size * dtype.itemsize)
    slab.idle.synchronize()
    memory = (ctypes.c_byte * (size * dtype.itemsize)).from_address(slab.address)

    def upload() -> DeviceArray:
        result = gpu.empty(size, dtype)
        trace.moved(to_device=result.nbytes)
        with trace.timed("transfer"):
            try:
                gpu.copy(result.address, slab.address, result.nbytes)
                gpu.record(slab.idle)
            except BaseException:  # The slab is about to be freed.
                gpu.synchronize()
                raise
            if trace.active():
                gpu.synchronize()
        _give_back(gpu, slab)
        return result

    return np.frombuffer(memoryview(memory), dtype), upload


def _borrow(gpu: Gpu, nbytes: int) -> _Slab:
    """Take an idle slab of about this size, or wait for one of two, which keep the bus busy."""
    nbytes += -nbytes % _SIZE_STEP
    with _spare_lock:
        spare = _spare.setdefault(gpu, [])
        fitting = [at for at, slab in enumerate(spare) if nbytes <= slab.nbytes < 2 * nbytes]
        for at in reversed(fitting):
            if spare[at].idle.done:
                return spare.pop(at)
        if len(fitting) > 1:
            return spare.pop(fitting[0])
    nbytes += nbytes // 8  # so that it serves the next piece too, if that is a little longer
    return _Slab(nbytes, *gpu.pin(nbytes), gpu.event())


def _give_back(gpu: Gpu, slab: _Slab) -> None:
    with _spare_lock:
        spare = _spare[gpu]
        spare.append(slab)
        while sum(each.nbytes for each in spare) > _MOST_SPARE_BYTES:
            spare.pop(0).idle.synchronize()

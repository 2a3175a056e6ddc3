"""Uploads in two halves, for threads that make host data while another one drives the GPU.

The maker copies its values into pinned memory, so all that is left is to start the bus. The
ring's own copy would compete with the makers for their cores.
"""

import ctypes
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import trace
from .arrays import DeviceArray
from .gpu import Gpu

_SLAB_BYTES = 2 << 20
_FEWEST_BYTES = 1 << 18
_MOST_SPARE = 384

_Slab = tuple[int, Any]  # an address, and what keeps it pinned

_spare: dict[Gpu, deque[_Slab]] = {}


def stage(gpu: Gpu, values: np.ndarray[Any, Any]) -> Callable[[], DeviceArray]:
    """Copy values, which may be strided, on this thread. Return what uploads them, once."""
    if values.nbytes < _FEWEST_BYTES:
        return partial(gpu.put, values)
    spare = _spare.setdefault(gpu, deque(maxlen=_MOST_SPARE))  # Pinning is slow.
    size, dtype, step = len(values), values.dtype, _SLAB_BYTES // values.itemsize
    slabs = {}
    for start in range(0, size, step):
        try:
            slabs[start] = address, _ = spare.pop()
        except IndexError:
            slabs[start] = address, _ = gpu.pin(_SLAB_BYTES)
        part = values[start : start + step]
        memory = (ctypes.c_byte * part.nbytes).from_address(address)
        np.copyto(np.frombuffer(memoryview(memory), dtype), part)

    def upload() -> DeviceArray:
        result = gpu.empty(size, dtype)
        trace.moved(to_device=result.nbytes)
        with trace.timed("transfer"):
            try:
                for start, (address, _) in slabs.items():
                    target = result[start : start + step]
                    gpu.copy(target.address, address, target.nbytes)
            finally:
                gpu.synchronize()
        spare.extend(slabs.values())
        slabs.clear()
        return result

    return upload

"""Take arrays from other libraries without copying them, and give results back in kind."""

import sys
from typing import Any

import numpy as np

from .arrays import DeviceArray
from .driver import gpu_numbered
from .gpu import Lease
from .memory import Array, to_host

_DLPACK_CUDA = (2, 13)  # Device and managed memory.


def as_array(x: Any, may_copy: bool = True) -> Array:
    """Return a NumPy array for host data, and a flat contiguous one for data on a GPU."""
    if isinstance(x, np.ndarray | DeviceArray):
        return x
    if not _is_on_gpu(x):
        is_foreign = hasattr(x, "__dlpack__") and not hasattr(x, "__array__")
        return np.from_dlpack(x) if is_foreign else np.asarray(x)
    import cupy

    if not isinstance(x, cupy.ndarray):
        # Both protocols order the current stream after the work that produces `x`.
        x = cupy.from_dlpack(x) if hasattr(x, "__dlpack__") else cupy.asarray(x)
    if not x.flags.c_contiguous:
        if not may_copy:
            raise ValueError("a kernel's GPU arrays must be contiguous")
        with x.device:
            x = cupy.ascontiguousarray(x)
    return DeviceArray(gpu_numbered(x.device.id), x.data.ptr, x.size, x.dtype, x.data)


def shape_of(x: Any) -> tuple[int, ...]:
    """Return the shape of anything that `as_array` takes."""
    if hasattr(x, "shape"):
        return tuple(x.shape)
    if hasattr(x, "__cuda_array_interface__"):
        return tuple(x.__cuda_array_interface__["shape"])
    return sys.modules["cupy"].from_dlpack(x).shape if _is_on_gpu(x) else as_array(x).shape


def like(result: Array, x: Any) -> Any:
    """Return `result` in the place where `x` is: as a PyTorch, CuPy or NumPy array."""
    if isinstance(x, DeviceArray):
        return result
    is_device_result = isinstance(result, DeviceArray) and _is_on_gpu(x)
    array = to_cupy(result) if is_device_result else to_host(result)
    torch = sys.modules.get("torch")
    return torch.from_dlpack(array) if torch and isinstance(x, torch.Tensor) else array


def _is_on_gpu(x: Any) -> bool:
    if hasattr(type(x), "__dlpack_device__") and not hasattr(x, "__arrow_c_array__"):
        return x.__dlpack_device__()[0] in _DLPACK_CUDA
    return hasattr(x, "__cuda_array_interface__")


def to_cupy(array: Any) -> Any:
    """Return a CuPy array over a device array's memory."""
    import cupy

    memory = array.owner.memory if isinstance(array.owner, Lease) else array.owner
    return cupy.ndarray(array.size, array.dtype, memory + (array.address - memory.ptr))

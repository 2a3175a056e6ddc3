"""Take arrays from other libraries without copying them, and give results back in kind."""

import sys
from typing import Any

import numpy as np

from ..language.arrays import DeviceArray
from ..memory.gpu import Allocation
from ..memory.spaces import ARRAY_TYPES, Array, to_host
from .driver import gpu_numbered

_DLPACK_CUDA = (2, 13)  # Device and managed memory.


def as_array(x: Any, may_copy: bool = True) -> Array:
    """Return a NumPy array for host data, and a flat contiguous one for data on a GPU."""
    if not _is_cupys(x):
        if isinstance(x, ARRAY_TYPES):
            return x
        if not is_on_gpu(x):
            is_foreign = hasattr(x, "__dlpack__") and not hasattr(x, "__array__")
            return np.from_dlpack(x) if is_foreign else np.asarray(x)
        x = _in_cupy(x)
    if not x.flags.c_contiguous:
        if not may_copy:
            raise ValueError("a kernel's GPU arrays must be contiguous")
        with x.device:
            x = sys.modules["cupy"].ascontiguousarray(x)
    memory = x.data
    return DeviceArray(gpu_numbered(memory.device_id), memory.ptr, x.size, x.dtype, memory)


def _is_cupys(x: Any) -> bool:
    return isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ()))


def _in_cupy(x: Any) -> Any:
    """Both protocols order the current stream after the work that produces `x`."""
    import cupy

    if not hasattr(x, "__dlpack__"):
        return cupy.asarray(x)
    with cupy.cuda.Device(x.__dlpack_device__()[1]):  # Each device has its own current stream.
        return cupy.from_dlpack(x)


def is_borrowed(x: Any) -> bool:
    """Tell whether a GPU array is neither ours nor CuPy's.

    Its library knows nothing of our stream, and may change or reuse the memory as soon as we
    return. So work on it must have finished by then.
    """
    return not isinstance(x, DeviceArray) and not _is_cupys(x)


def is_writable_kind(x: Any) -> bool:
    """Tell whether `as_array` shares the memory of an array that its library lets us change."""
    torch = sys.modules.get("torch")
    return isinstance(x, ARRAY_TYPES) or _is_cupys(x) or bool(torch and isinstance(x, torch.Tensor))


def shape_of(x: Any) -> tuple[int, ...]:
    """Return the shape of anything that `as_array` takes."""
    if hasattr(x, "shape"):
        return tuple(x.shape)
    if hasattr(x, "__cuda_array_interface__"):
        return tuple(x.__cuda_array_interface__["shape"])
    return _in_cupy(x).shape if is_on_gpu(x) else as_array(x).shape


def like(result: Array, x: Any) -> Any:
    """Return `result` in the place where `x` is: as a PyTorch, CuPy or NumPy array."""
    if isinstance(result, DeviceArray) and _is_cupys(x):
        return to_cupy(result)
    if isinstance(x, DeviceArray):
        return result
    is_device_result = isinstance(result, DeviceArray) and is_on_gpu(x)
    array = to_cupy(result) if is_device_result else to_host(result)
    torch = sys.modules.get("torch")
    return _to_torch(torch, array) if torch and isinstance(x, torch.Tensor) else array


def _to_torch(torch: Any, array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return torch.from_dlpack(array)
    with array.device:
        tensor, stream = torch.from_dlpack(array), torch.cuda.current_stream(array.device.id)
        if stream.cuda_stream == sys.modules["cupy"].cuda.get_current_stream().ptr:
            return tensor
    # Once it is dropped, CuPy would reuse the memory while PyTorch's stream may still read it.
    own = tensor.clone()
    stream.synchronize()
    return own


def is_on_gpu(x: Any) -> bool:
    """Tell whether another library's array is in a GPU's memory."""
    if hasattr(type(x), "__dlpack_device__") and not hasattr(x, "__arrow_c_array__"):
        return x.__dlpack_device__()[0] in _DLPACK_CUDA
    return hasattr(x, "__cuda_array_interface__")


def to_cupy(array: Any) -> Any:
    """Return a CuPy array over a device array's memory."""
    memory: Any = array.owner.memory if isinstance(array.owner, Allocation) else array.owner
    offset = array.address - memory.ptr
    return sys.modules["cupy"].ndarray(
        array.size, array.dtype, memory + offset if offset else memory
    )

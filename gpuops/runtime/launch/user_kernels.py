"""`@gpuops.kernel`: kernels that users write from the warp and block collectives."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..language.arrays import DeviceArray
from ..language.core import STRUCT_FIELDS, Function
from ..memory.gpu import BlockShape
from ..memory.spaces import Array, to_host
from . import driver
from .interop import as_array, is_borrowed
from .kernels import launch

_MOST_THREADS, _MOST_BLOCKS = 1024, 2**31 - 1
_PROTOCOLS = ("__dlpack_device__", "__cuda_array_interface__")


class Kernel:
    """A GPU kernel. `kernel[blocks](*arguments)` queues it on the current stream."""

    def __init__(self, function: Function, shape: BlockShape) -> None:
        self._function, self._shape = function, shape
        self.__doc__ = function.__doc__

    def __getitem__(self, blocks: int) -> Callable[..., None]:
        if not 0 <= operator.index(blocks) <= _MOST_BLOCKS:
            raise ValueError(f"blocks must be from 0 to {_MOST_BLOCKS}, not {blocks}")
        return functools.partial(self._launch, int(blocks))

    def _launch(self, blocks: int, *arguments: Any) -> None:
        arrays: dict[int, tuple[Any, Array]] = {}
        _map_arrays(lambda x: arrays.setdefault(id(x), (x, as_array(x, may_copy=False))), arguments)
        gpus = {array.space for _, array in arrays.values() if isinstance(array, DeviceArray)}
        if len(gpus) > 1:
            raise ValueError("a kernel's GPU arrays must all be on the same GPU")
        gpu = gpus.pop() if gpus else driver.current_gpu()
        placed = {
            key: gpu.put(array.ravel()) if isinstance(array, np.ndarray) else array
            for key, (_, array) in arrays.items()
        }
        values = _map_arrays(lambda x: placed[id(x)], arguments)
        launch(gpu, self._function, blocks, self._shape, *values)
        for key, (given, array) in arrays.items():
            if not isinstance(array, np.ndarray):
                if is_borrowed(given):
                    gpu.synchronize()
            elif array.flags.writeable:
                array[...] = to_host(placed[key]).reshape(array.shape)


def kernel(threads: int = 256) -> Callable[[Function], Kernel]:
    """Make a Python function a GPU kernel, to be run by `threads` threads in each block.

    Its arguments are numbers, functions, structs and arrays. GPU arrays must be contiguous and are
    used where they are. NumPy arrays are uploaded, and copied back unless they are read-only.
    """
    if not (isinstance(threads, int) and 0 < threads <= _MOST_THREADS and threads % 32 == 0):
        raise ValueError(f"threads must be a multiple of 32 up to {_MOST_THREADS}, not {threads!r}")
    return lambda function: Kernel(function, BlockShape(threads))


def _map_arrays(change: Callable[[Any], Any], value: Any) -> Any:
    """Replace each array in an argument, inside its tuples and structs too."""
    if isinstance(value, tuple):
        return tuple(_map_arrays(change, part) for part in value)
    if (fields := getattr(type(value), STRUCT_FIELDS, None)) is not None:
        return type(value)(*(_map_arrays(change, getattr(value, name)) for name in fields))
    is_array = isinstance(value, DeviceArray) or any(hasattr(value, n) for n in _PROTOCOLS)
    return change(value) if is_array else value

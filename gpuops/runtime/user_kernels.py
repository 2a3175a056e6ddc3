"""`@gpuops.kernel`: kernels that users write from the warp and block collectives."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import driver
from .arrays import DeviceArray
from .gpu import BlockShape
from .interop import as_array
from .language import Function
from .launch import launch
from .memory import to_host

_MOST_THREADS, _MOST_BLOCKS = 1024, 2**31 - 1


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
        values = [_in_place(x) if _is_array(x) else x for x in arguments]
        on_gpu = (value.space for value in values if isinstance(value, DeviceArray))
        gpu = next(on_gpu, None) or driver.current_gpu()
        on_host = {id(value): value for value in values if isinstance(value, np.ndarray)}
        copies = {key: gpu.put(array.ravel()) for key, array in on_host.items()}
        launch(gpu, self._function, blocks, self._shape, *(copies.get(id(v), v) for v in values))
        for key, array in on_host.items():
            if array.flags.writeable:
                array[...] = to_host(copies[key]).reshape(array.shape)


def kernel(threads: int = 256) -> Callable[[Function], Kernel]:
    """Make a Python function a GPU kernel, to be run by `threads` threads in each block.

    Its arguments are numbers, functions, structs and arrays. GPU arrays must be contiguous and are
    used where they are. NumPy arrays are uploaded, and copied back unless they are read-only.
    """
    if not (isinstance(threads, int) and 0 < threads <= _MOST_THREADS and threads % 32 == 0):
        raise ValueError(f"threads must be a multiple of 32 up to {_MOST_THREADS}, not {threads!r}")
    return lambda function: Kernel(function, BlockShape(threads))


def _is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") or hasattr(value, "__cuda_array_interface__")


def _in_place(value: Any) -> Any:
    return as_array(value, may_copy=False)

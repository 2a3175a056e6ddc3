"""The CUDA driver's functions that only queue work, called without letting go of the GIL.

CuPy lets go of it in each. While another thread is at work, getting it back takes many times as
long as the call.
"""

import array
import ctypes
import functools
from collections.abc import Callable
from typing import Any

from ..c_functions import function_address

_WORD, _INT = ctypes.c_uint64, ctypes.c_uint
_END, _BUFFER, _BUFFER_SIZE = range(3)  # CU_LAUNCH_PARAM_*


class Driver:
    """Each function returns None, or raises `error(status)`. Handles are integers."""

    def __init__(self, error: Callable[[int], Exception]) -> None:
        library = ctypes.PyDLL("libcuda.so.1")

        def function(name: str, *kinds: Any) -> Callable[..., None]:
            found = library[name]
            found.argtypes = kinds

            def call(*arguments: int) -> None:
                if status := found(*arguments):
                    raise error(status)

            return call

        self.clear = function("cuMemsetD8Async", _WORD, ctypes.c_ubyte, _WORD, _WORD)
        self.copy = function("cuMemcpyAsync", *[_WORD] * 4)
        self.record = function("cuEventRecord", _WORD, _WORD)
        self.wait = function("cuStreamWaitEvent", _WORD, _WORD, _INT)
        self._launch = function("cuLaunchKernel", _WORD, *[_INT] * 7, *[_WORD] * 3)

    def launch(
        self, kernel: int, blocks: int, threads: int, shared: int, stream: int, words: list[int]
    ) -> None:
        """Queue a kernel whose parameters are all 64 bits wide."""
        extra = array.array("q", [_BUFFER, 0, _BUFFER_SIZE, 0, _END, 8 * len(words), *words])
        at = extra.buffer_info()[0]
        extra[1], extra[3] = at + 48, at + 40
        self._launch(kernel, blocks, 1, 1, threads, 1, 1, shared, stream, 0, at if words else 0)


@functools.cache
def address_of_function(name: str) -> int:
    """Return where any of the driver's functions is, for compiled code to call."""
    return function_address(ctypes.CDLL("libcuda.so.1")[name])

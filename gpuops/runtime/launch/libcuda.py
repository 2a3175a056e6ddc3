"""The CUDA driver's functions that only queue work, called without letting go of the GIL.

CuPy lets go of it in each. While another thread is at work, getting it back takes many times as
long as the call.
"""

import ctypes
import functools
import struct
from collections.abc import Callable
from typing import Any, TypeAlias

from ..c_functions import function_address

# Takes the blocks, the stream and the argument words, and returns a status.
Launch: TypeAlias = Callable[[int, int, list[int]], int]

_WORD, _INT = ctypes.c_uint64, ctypes.c_uint
_END, _BUFFER, _BUFFER_SIZE = range(3)  # CU_LAUNCH_PARAM_*
# A CUlaunchConfig: the grid, the block, shared bytes, the stream, and no attributes.
_CONFIG = "=7I4xQ16x"
_MOST_PARAMETER_BYTES = 32 << 10


class Driver:
    """Each function returns the driver's status, which is zero on success. Handles are integers."""

    def __init__(self) -> None:
        library = ctypes.PyDLL("libcuda.so.1")

        def function(name: str, *kinds: Any) -> Callable[..., int]:
            found = library[name]
            found.argtypes = kinds
            return found

        self.clear = function("cuMemsetD8Async", _WORD, ctypes.c_ubyte, _WORD, _WORD)
        self.copy = function("cuMemcpyAsync", *[_WORD] * 4)
        self.record = function("cuEventRecord", _WORD, _WORD)
        self.wait = function("cuStreamWaitEvent", _WORD, _WORD, _INT)
        self._launch = library["cuLaunchKernelEx"]
        self._idle_forms: list[tuple[Any, Any]] = []

    def prepare(self, kernel: Any, threads: int, shared: int) -> Launch:
        """Return what queues one of CuPy's kernels, whose parameters are all 64 bits wide."""
        call, handle, idle = self._launch, ctypes.c_void_p(kernel.ptr), self._idle_forms
        vars(handle)["owner"] = kernel  # CuPy unloads a kernel that is dropped.

        def launch(blocks: int, stream: int, words: list[int]) -> int:
            try:
                form, extra = taken = idle.pop()
            except IndexError:
                form, extra = taken = _new_form()
            count = len(words)
            _filler(count)(form, 0, blocks, 1, 1, threads, 1, 1, shared, stream, 8 * count, *words)
            status: int = call(form, handle, None, extra if count else None)
            idle.append(taken)
            return status

        return launch


@functools.cache
def _filler(word_count: int) -> Callable[..., None]:
    return struct.Struct(f"{_CONFIG}Q{word_count}q").pack_into


def _new_form() -> tuple[Any, Any]:
    """Return room for a launch's configuration, size and words, and the pointers to the last two.

    Filling it takes a third of the time in which ctypes would convert each number.
    """
    size_at = struct.calcsize(_CONFIG)
    form = (_WORD * ((size_at + 8 + _MOST_PARAMETER_BYTES) // 8))()
    size = ctypes.addressof(form) + size_at
    return form, (_WORD * 5)(_BUFFER, size + 8, _BUFFER_SIZE, size, _END)


@functools.cache
def address_of_function(name: str) -> int:
    """Return where any of the driver's functions is, for compiled code to call."""
    return function_address(ctypes.CDLL("libcuda.so.1")[name])

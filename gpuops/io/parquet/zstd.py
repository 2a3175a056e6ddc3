"""libzstd's functions, for compiled code to call without the GIL."""

import ctypes
import functools
import importlib.util

from ...runtime.c_functions import function_address
from ...runtime.language.core import struct

_MODULE = "zstandard._cffi"
_FUNCTIONS = "ZSTD_createDCtx", "ZSTD_decompressDCtx", "ZSTD_freeDCtx"


@struct
class Library:
    """The addresses of `create()`, `decompress(context, target, room, source, size)` and `free`."""

    create: int
    decompress: int
    free: int


@functools.cache
def library() -> Library:
    """Return the functions, or zeros if they are out of reach.

    A private module of zstandard's is a whole libzstd, and exports its stable C interface.
    """
    try:
        found = ctypes.CDLL(importlib.util.find_spec(_MODULE).origin)  # type: ignore[union-attr]
        return Library(*(function_address(found[x]) for x in _FUNCTIONS))
    except (AttributeError, ImportError, OSError):
        return Library(0, 0, 0)

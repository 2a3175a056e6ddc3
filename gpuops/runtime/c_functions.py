"""Functions of C libraries, for compiled code to call."""

import ctypes
from typing import Any


def function_address(function: Any) -> int:
    """Return the address of a ctypes function."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0

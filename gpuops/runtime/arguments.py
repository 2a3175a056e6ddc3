"""Split a kernel's arguments into the types it is compiled for and the words it is passed."""

import functools
import struct
from collections.abc import Hashable
from typing import Any

import numpy as np

from .arrays import Absent, DeviceArray
from .fingerprint import code_of
from .language import STRUCT_FIELDS, static

# A description is None, the name of a scalar type, or a tuple that starts with one of these.
ARRAY, TUPLE, STRUCT, CONSTANT, LITERAL = "array", "tuple", "struct", "constant", "literal"

_WORD, _DOUBLE = struct.Struct("q"), struct.Struct("d")


def describe(value: Any, words: list[int]) -> Hashable:
    """Return a value's description, and append one int64 for each array or number in it."""
    kind = type(value)
    if kind is DeviceArray:
        words.append(value.address)
        return _describe_array(value.dtype)
    if kind is int:
        words.append(_signed(value))
        return "int64" if value < 2**63 else "uint64"
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("a kernel's arrays must be contiguous")
        words.append(value.ctypes.data)
        return _describe_array(value.dtype)
    if isinstance(value, tuple):
        return (TUPLE, *[describe(part, words) for part in value])
    if (fields := getattr(kind, STRUCT_FIELDS, None)) is not None:
        return (STRUCT, code_of(kind), *[describe(getattr(value, f), words) for f in fields])
    if kind is static:
        return (LITERAL, int(value))
    if value is None:
        return None
    if callable(value):
        return (CONSTANT, code_of(value))
    if kind is Absent:
        words.append(0)
        return _describe_array(value.dtype)
    return _describe_scalar(value, words)


def _signed(value: int) -> int:
    if not -(2**63) <= value < 2**64:
        raise OverflowError(f"{value} does not fit in 64 bits")
    return value - 2**64 if value >= 2**63 else value


def _describe_scalar(value: Any, words: list[int]) -> Hashable:
    if isinstance(value, np.void):
        return describe(tuple(value[name] for name in value.dtype.names or ()), words)
    scalar: Any = np.asarray(value)
    name = _describe_item(scalar.dtype)
    if scalar.ndim:
        raise TypeError(f"a kernel cannot take a {type(value).__name__}")
    if name in ("float32", "float64"):
        words.append(_WORD.unpack(_DOUBLE.pack(value))[0])
    else:
        words.append(_signed(int(scalar.view(name))))
    return name


@functools.cache
def _describe_array(dtype: np.dtype[Any]) -> Hashable:
    return (ARRAY, _describe_item(dtype))


@functools.cache
def _describe_item(dtype: np.dtype[Any]) -> Hashable:
    if dtype.names is not None:
        item = (TUPLE, *[_describe_item(dtype[name]) for name in dtype.names])
        if dtype_of(item).itemsize != dtype.itemsize:
            raise TypeError(f"a kernel's structured arrays must be aligned, unlike {dtype}")
        return item
    if not dtype.isnative or dtype.kind not in "biufmM" or dtype.itemsize > 8:
        raise TypeError(f"a kernel cannot take values of dtype {dtype}")
    return "int64" if dtype.kind in "mM" else "uint16" if dtype == np.float16 else dtype.name


def dtype_of(item: Any) -> np.dtype[Any]:
    """Return the dtype of arrays that hold the described number or tuple."""
    if isinstance(item, str):
        return np.dtype(item)
    return np.dtype([("", dtype_of(part)) for part in item[1:]], align=True)

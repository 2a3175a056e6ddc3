"""Split a kernel's arguments into the types it is compiled for and the words it is passed."""

import functools
import struct
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import numpy as np

from ..errors import ConstantsNeededError
from . import closures
from .arrays import Absent, DeviceArray, address_of
from .core import STRUCT_FIELDS, static
from .fingerprint import code_of, is_fixed

# A description is None, the name of a scalar type, or a tuple that starts with one of these.
ARRAY, TUPLE, STRUCT, CONSTANT, LITERAL = "array", "tuple", "struct", "constant", "literal"
CAPTURED = "captured"

Loaded = TypeVar("Loaded")

_WORD, _DOUBLE = struct.Struct("q"), struct.Struct("d")
_library_functions: dict[Any, Hashable] = {}


def specialise(
    load: Callable[..., Loaded], call: tuple[Any, ...], *settings: Any
) -> tuple[Loaded, list[int]]:
    """Return `load(description, *settings)` for `(function, *arguments)`, and the words to pass."""
    while True:
        words: list[int] = []
        try:
            return load(describe(call, words), *settings), words
        except ConstantsNeededError as needed:
            closures.make_constant(needed.variables)


def captured_variables(description: Any) -> Iterator[str]:
    """Yield the variables of users' functions that a call passes as arguments."""
    if isinstance(description, tuple):
        if description[0] == CAPTURED:
            yield description[1]
        else:
            for part in description[1:]:
                yield from captured_variables(part)


def describe(value: Any, words: list[int]) -> Hashable:
    """Return a value's description, and append one int64 for each array or number in it."""
    return _describer(type(value))(value, words)  # type: ignore[arg-type]


@functools.cache
def _describer(kind: type) -> Callable[[Any, list[int]], Hashable]:
    """This runs for every argument of every launch, so each type's way is looked up once."""
    if kind is closures.Closure:
        return _closure
    if (fields := getattr(kind, STRUCT_FIELDS, None)) is not None:
        return lambda value, words: (
            STRUCT,
            code_of(kind),
            *[_describer(type(v := getattr(value, name)))(v, words) for name in fields],  # type: ignore[arg-type]
        )
    if kind is closures.Captured:
        return _captured
    if issubclass(kind, tuple):
        return lambda value, words: (TUPLE, *[_describer(type(v))(v, words) for v in value])  # type: ignore[arg-type]
    if issubclass(kind, DeviceArray | Absent | np.ndarray):
        return _host_array if issubclass(kind, np.ndarray) else _device_array
    if kind is static:
        return lambda value, _: (LITERAL, int(value))
    if kind is type(None):
        return lambda *_: None
    if issubclass(kind, Callable):  # type: ignore[arg-type]
        return _function
    if issubclass(kind, np.void):
        return lambda value, words: describe(tuple(value), words)
    if kind in (int, bool) or (issubclass(kind, np.generic) and np.dtype(kind).kind in "biu"):
        return _integer if kind is int else functools.partial(_typed_integer, np.dtype(kind).name)
    return _scalar


def _function(function: Any, words: list[int]) -> Hashable:
    if (known := _library_functions.get(function)) is not None:
        return known
    if (closure := closures.convert(function)) is not None:
        return _closure(closure, words)
    description = CONSTANT, code_of(function)
    if is_fixed(function):
        _library_functions[function] = description
    return description


def _closure(closure: closures.Closure, words: list[int]) -> Hashable:
    function = CONSTANT, code_of(closure.function)
    return STRUCT, code_of(closures.Closure), function, describe(closure.captured, words)


def _captured(number: closures.Captured, words: list[int]) -> Hashable:
    return CAPTURED, number.variable, number.position, number.bounds, describe(number.value, words)


def _device_array(array: DeviceArray | Absent, words: list[int]) -> Hashable:
    words.append(array.address)
    return _describe_array(array.dtype)


def _host_array(array: np.ndarray, words: list[int]) -> Hashable:
    if not array.flags.c_contiguous:
        raise ValueError("a kernel's arrays must be contiguous")
    words.append(address_of(array))
    return _describe_array(array.dtype)


def _integer(value: int, words: list[int]) -> Hashable:
    if not -(2**63) <= value < 2**64:
        raise OverflowError(f"{value} does not fit in 64 bits")
    words.append(value - 2**64 if value >= 2**63 else value)
    return "uint64" if value >= 2**63 else "int64"


def _typed_integer(name: str, value: Any, words: list[int]) -> Hashable:
    word = int(value)
    words.append(word - 2**64 if word >= 2**63 else word)
    return name


def _scalar(value: Any, words: list[int]) -> Hashable:
    if not isinstance(value, np.generic):
        if not isinstance(value, int | float):
            raise TypeError(f"a kernel cannot take a {type(value).__name__}")
        value = np.asarray(value)[()]
    name: Any = _describe_item(value.dtype)
    if name in ("float32", "float64"):
        words.append(_WORD.unpack(_DOUBLE.pack(value))[0])
    else:
        _integer(int(value if value.dtype.kind in "biu" else value.view(name)), words)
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

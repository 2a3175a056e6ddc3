"""Split a kernel's arguments into the types it is compiled for and the words it is passed."""

import functools
import operator
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ..errors import ConstantsNeededError
from . import closures
from .arrays import Absent, DeviceArray, address_of
from .core import STRUCT_FIELDS, static
from .fingerprint import code_of, is_fixed

# A type is None, the name of a scalar type, or a tuple that starts with one of these.
ARRAY, TUPLE, STRUCT, CONSTANT, LITERAL = "array", "tuple", "struct", "constant", "literal"
CAPTURED = "captured"
# Every launch describes its call, so a description is flat, which is quick to make and to hash.
# A type with parts is `(_GROUP, how many, *its start)` and then they. A literal is its number.
_GROUP = "group"

Loaded = TypeVar("Loaded")
_Describer: TypeAlias = Callable[[Any, list[Hashable], list[int]], None]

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


def describe(call: tuple[Any, ...], words: list[int]) -> Hashable:
    """Return a call's description, and append one int64 for each array or number in it."""
    types: list[Hashable] = []
    _describe_each(call, types, words)
    return tuple(types)


def type_of_call(description: Any) -> Any:
    """Return the type of the tuple `(function, *arguments)` that was described."""
    rest = iter(description)

    def nested(first: Any) -> Any:
        if isinstance(first, int):
            return LITERAL, int(first)
        if isinstance(first, tuple) and first[0] == _GROUP:
            return *first[2:], *[nested(next(rest)) for _ in range(first[1])]
        return first

    return TUPLE, *map(nested, rest)


def captured_variables(kind: Any) -> Iterator[str]:
    """Yield the variables of users' functions that a call of this type passes as arguments."""
    if isinstance(kind, tuple):
        if kind[0] == CAPTURED:
            yield kind[1]
        else:
            for part in kind[1:]:
                yield from captured_variables(part)


def _describe_each(values: Iterable[Any], types: list[Hashable], words: list[int]) -> None:
    """The commonest arguments are handled here, since a call would double their cost."""
    for value in values:
        kind = type(value)
        if kind is DeviceArray:
            types.append(_describe_array(value.dtype))
            words.append(value.address)
        elif kind is int and -(2**63) <= value < 2**63:
            types.append("int64")
            words.append(value)
        elif kind is static or value is None:
            types.append(value)
        else:
            _describer(kind)(value, types, words)  # type: ignore[arg-type]


@functools.cache
def _describer(kind: type) -> _Describer:
    if kind is closures.Closure:
        return _closure
    if hasattr(kind, STRUCT_FIELDS):
        return _struct_describer(kind)
    if kind is closures.Captured:
        return _captured
    if issubclass(kind, tuple | np.void):
        return _tuple
    if issubclass(kind, DeviceArray | Absent | np.ndarray):
        return _host_array if issubclass(kind, np.ndarray) else _device_array
    if issubclass(kind, Callable):  # type: ignore[arg-type]
        return _function
    if kind is int:
        return _integer
    if kind in (bool, float) or (issubclass(kind, np.generic) and np.dtype(kind).kind in "biuf"):
        return _number_describer(np.dtype(kind))
    return _other_scalar


def _struct_describer(kind: type) -> _Describer:
    fields = getattr(kind, STRUCT_FIELDS)
    fixed = is_fixed(kind) and (_GROUP, len(fields), STRUCT, code_of(kind))
    read = operator.attrgetter(*fields) if fields else lambda _: ()
    is_single = len(fields) == 1

    def describe_struct(value: Any, types: list[Hashable], words: list[int]) -> None:
        types.append(fixed or (_GROUP, len(fields), STRUCT, code_of(kind)))
        _describe_each((read(value),) if is_single else read(value), types, words)

    return describe_struct


def _tuple(value: Any, types: list[Hashable], words: list[int]) -> None:
    types.append((_GROUP, len(value), TUPLE))
    _describe_each(value, types, words)


def _function(function: Any, types: list[Hashable], words: list[int]) -> None:
    if (known := _library_functions.get(function)) is not None:
        types.append(known)
    elif (closure := closures.convert(function)) is not None:
        _closure(closure, types, words)
    else:
        types.append((CONSTANT, code_of(function)))
        if is_fixed(function):
            _library_functions[function] = types[-1]


def _closure(closure: closures.Closure, types: list[Hashable], words: list[int]) -> None:
    types += (_GROUP, 2, STRUCT, code_of(closures.Closure)), (CONSTANT, code_of(closure.function))
    _tuple(closure.captured, types, words)


def _captured(number: closures.Captured, types: list[Hashable], words: list[int]) -> None:
    types.append((_GROUP, 1, CAPTURED, number.variable, number.position, number.bounds))
    _describe_each((number.value,), types, words)


def _device_array(array: DeviceArray | Absent, types: list[Hashable], words: list[int]) -> None:
    types.append(_describe_array(array.dtype))
    words.append(array.address)


def _host_array(array: np.ndarray, types: list[Hashable], words: list[int]) -> None:
    if not array.flags.c_contiguous:
        raise ValueError("a kernel's arrays must be contiguous")
    types.append(_describe_array(array.dtype))
    words.append(address_of(array))


def _integer(value: int, types: list[Hashable], words: list[int]) -> None:
    if not -(2**63) <= value < 2**64:
        raise OverflowError(f"{value} does not fit in 64 bits")
    types.append("uint64" if value >= 2**63 else "int64")
    words.append(value - 2**64 if value >= 2**63 else value)


def _number_describer(dtype: np.dtype[Any]) -> _Describer:
    name: Any = _describe_item(dtype)
    is_stored_as_bits = dtype.name != name

    def describe_float(value: Any, types: list[Hashable], words: list[int]) -> None:
        types.append(name)
        words += _WORD.unpack(_DOUBLE.pack(value))

    def describe_integer(value: Any, types: list[Hashable], words: list[int]) -> None:
        word = int(value.view(name) if is_stored_as_bits else value)
        types.append(name)
        words.append(word - 2**64 if word >= 2**63 else word)

    return describe_float if name in ("float32", "float64") else describe_integer


def _other_scalar(value: Any, types: list[Hashable], words: list[int]) -> None:
    if not isinstance(value, np.generic | int | float):
        raise TypeError(f"a kernel cannot take a {type(value).__name__}")
    value = np.asarray(value)[()]
    _number_describer(value.dtype)(value, types, words)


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

"""What the primitives accept: arrays of any library, and iterators over them."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...runtime.language.core import Items, Scalar
from ...runtime.launch import interop
from ...runtime.memory.spaces import Array, Space, to_host
from ...thread.half import Halves
from ...thread.iterators import Anchored

ArrayLike = Any

INT64 = np.dtype(np.int64)  # Of indices and counts.
_KIND_NAMES = {"b": "bools", "i": "integers", "u": "integers", "f": "floats"}


@dataclass(slots=True, repr=False, eq=False)
class Iterator:
    """A sequence that is computed inside the kernel that reads it. Any primitive accepts one."""

    size: int
    dtype: np.dtype  # structured if the items are tuples
    arrays: tuple[tuple[ArrayLike, Array], ...]  # each as the user gave it, and as we read it
    bind: Callable[[Space], Items]

    def values_in(self, space: Space) -> Items:
        """Return what a kernel in `space` indexes to read the items."""
        if space.on_gpu and not self.arrays:
            return Anchored(self.bind(space), space.empty(1, np.uint8))
        return self.bind(space)

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<gpuops iterator over {self.size} items of {self.dtype}>"


class Stored(Iterator):
    """An iterator that reads one array from start to end."""

    __slots__ = ("array",)

    def __init__(self, given: ArrayLike, array: Array) -> None:
        self.size, self.dtype, self.array = array.size, array.dtype, array
        self.arrays = ((given, array),)

    def values_in(self, space: Space) -> Items:
        return as_values(space.put(self.array))

    bind = values_in  # type: ignore[assignment]


def as_input(
    name: str, given: ArrayLike, kinds: str | None = None, flatten: bool = False
) -> Iterator:
    """Check the argument `name`, and that its dtype is of one of NumPy's `kinds`, if given."""
    if kinds and "f" not in kinds and isinstance(given, (list, tuple)) and not given:
        given = np.empty(0, np.int64)  # NumPy would make floats of it.
    items = given if isinstance(given, Iterator) else _stored(name, given, flatten)
    if kinds is not None and items.dtype.kind not in kinds:
        names = dict.fromkeys(_KIND_NAMES.get(kind, "times") for kind in kinds)
        found = "tuples" if items.dtype.names else items.dtype
        raise TypeError(f"{name} must hold {' or '.join(names)}, not {found}")
    return items


def _stored(name: str, given: ArrayLike, flatten: bool) -> Stored:
    array = interop.as_array(given)
    dtype, is_on_host = array.dtype, isinstance(array, np.ndarray)
    if is_on_host and isinstance(given, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; fill it or drop its masked items first")
    if dtype.kind not in "biufmM" or dtype.itemsize > 8:
        raise TypeError(f"{name} has dtype {dtype}; use bools, integers, floats or times")
    shape = array.shape if is_on_host else interop.shape_of(given)
    if len(shape) != 1 and not flatten:
        raise ValueError(f"{name} must have one dimension, not the shape {shape}")
    if is_on_host:
        native = dtype if dtype.isnative else dtype.newbyteorder("=")
        array = np.ascontiguousarray(array, native).reshape(-1)
    return Stored(given, array)


def as_values(array: Array) -> Items:
    """Return what a kernel indexes to read or write the array's values rather than its bits."""
    return Halves(array) if array.dtype.type is np.float16 else array


def value_dtype(dtype: np.dtype) -> np.dtype:
    """Return the dtype that kernels compute with for items of `dtype`."""
    if dtype.names:
        return tuple_dtype([value_dtype(field) for field in fields_of(dtype)])
    if dtype.kind in "mM":
        return np.dtype(np.int64)
    return np.dtype(np.float32) if dtype == np.float16 else dtype


def tuple_dtype(fields: list[np.dtype]) -> np.dtype:
    """Return the dtype of tuples with these fields."""
    return np.dtype([("", field) for field in fields], align=True)


def fields_of(dtype: np.dtype) -> list[np.dtype]:
    """Return the fields of a dtype of tuples."""
    return [dtype[name] for name in dtype.names or ()]


@functools.cache
def zero_item(dtype: np.dtype) -> Scalar:
    """Return the kernel's value for an item of `dtype` whose bits are all zero."""
    return np.zeros(1, value_dtype(dtype))[0]


def require_same_length(**inputs: Iterator) -> None:
    """Raise ValueError unless the named inputs are equally long."""
    (first_name, first), *others = inputs.items()
    for name, other in others:
        if other.size != first.size:
            raise ValueError(f"{name} has {other.size} items, but {first_name} has {first.size}")


def as_count(name: str, given: Any) -> int:
    """Check that an argument is an integer from 0 to the largest int64."""
    try:
        count = operator.index(given)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {given!r}") from None
    if not 0 <= count < 2**63:
        raise ValueError(f"{name} must be from 0 to 2**63 - 1, not {count}")
    return count


def as_scalar(name: str, given: Any) -> Any:
    """Check that an argument is one value, and fetch it if it is an array's, as `x.max()` is."""
    if isinstance(given, (int, float, np.generic)):
        return given
    if interop.shape_of(given) != ():
        raise TypeError(f"{name} must be a single value, not {given!r}")
    return to_host(interop.as_array(given)).reshape(())[()]


def as_item(name: str, given: Any, dtype: np.dtype) -> Scalar:
    """Convert an argument to the kernel's value for an item of `dtype`, losing only precision."""
    if dtype.names:
        if not isinstance(given, tuple) or len(given) != len(dtype.names):
            raise TypeError(f"{name} must be a tuple of {len(dtype.names)} items, not {given!r}")
        return tuple(as_item(name, *pair) for pair in zip(given, fields_of(dtype), strict=True))
    found = np.asarray(as_scalar(name, given))
    if found.dtype.kind not in (dtype.kind if dtype.kind in "mM" else "biuf"):
        raise TypeError(f"{name} must be a value of {dtype}, not {given!r}")
    with np.errstate(invalid="ignore"):
        item = found.astype(dtype)
    is_nat = dtype.kind in "mM" and np.isnat(found)
    if dtype.kind != "f" and not is_nat and item != found:
        raise ValueError(f"{name} is {given!r}, which {dtype} cannot hold")
    return item.astype(value_dtype(dtype))[()]

"""Telling which rows of a column are missing, by its mask or by a sentinel among its values."""

import functools
from dataclasses import replace

import numpy as np

from ...device.unchecked import materialize, raw
from ...runtime.language.core import Items, Scalar, choose, device, is_null, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, absent, space_of
from ...thread.key_bits import word_dtype
from .layouts import WIDE, FixedColumn, Loaded


@struct
class Mask:
    """A validity array, or true everywhere if that is absent."""

    validity: Items

    def __getitem__(self, row: int) -> bool:
        return is_null(self.validity) or self.validity[row]


@struct
class Present:
    """True where a row is neither masked nor a sentinel.

    One test of the bits finds NaN, NaT, -1 or nothing, so dtypes of one width share kernels.
    """

    mask: Mask
    bits: Items
    flip: Scalar
    keep: Scalar
    highest: Scalar

    def __getitem__(self, row: int) -> bool:
        return self.mask[row] & (((self.bits[row] ^ self.flip) & self.keep) <= self.highest)


@struct
class Always:
    """`Present` for a column that has every value. Its tests disappear when compiling."""

    def __getitem__(self, row: int) -> bool:
        return True


@struct
class NotNan:
    """`Present` for floats without a mask, in one instruction."""

    values: Items

    def __getitem__(self, row: int) -> bool:
        return self.values[row] == self.values[row]


@struct
class Finite:
    """`Present` for floats of which the infinities are missing too."""

    values: Items

    def __getitem__(self, row: int) -> bool:
        return abs(self.values[row]) < np.inf


def mask(validity: Array | None) -> Mask:
    """Return the iterator over an optional validity array."""
    return Mask(absent(np.bool_) if validity is None else validity)


def present(column: FixedColumn) -> Present:
    """Return the iterator that is true where a row has a value."""
    test = _sentinel_test(column.dtype, column.sentinel)
    return Present(mask(column.validity), raw(column.values), *test)


def validity_of(column: Loaded) -> Array | None:
    """Return a validity array that takes sentinels into account, or None if none is needed."""
    if isinstance(column, FixedColumn) and column.sentinel:
        return materialize(present(column), len(column))
    return column.validity


def both_valid(a: Array | None, b: Array | None) -> Array | None:
    """Return the validity of rows that need a value on both sides."""
    if a is None or b is None:
        return b if a is None else a
    both = space_of(a).empty(len(a), np.bool_)
    for_each(_both, len(a), a, b, both)
    return both


def with_validity(column: Loaded, validity: Array | None) -> Loaded:
    """Mask a new column, and write NaN, NaT or -1 under its missing rows."""
    if validity is not None and isinstance(column, FixedColumn) and column.dtype != WIDE:
        for_each(_blank, len(column), raw(column.values), validity, sentinel_bits(column.dtype))
    return replace(column, validity=validity)


def sentinel_of(dtype: np.dtype) -> np.ndarray:
    """Return NaN, NaT or -1 as an array of no dimensions, or zero for a dtype with none of them."""
    return np.array({"f": np.nan, "m": "NaT", "M": "NaT", "i": -1}.get(dtype.kind, 0), dtype)


@functools.cache
def sentinel_bits(dtype: np.dtype) -> Scalar:
    """Return the bits of the dtype's sentinel."""
    return sentinel_of(dtype).view(word_dtype(dtype))[()]


@functools.cache
def _sentinel_test(dtype: np.dtype, sentinel: bool) -> tuple[Scalar, Scalar, Scalar]:
    zero = word_dtype(dtype).type(0)
    if not sentinel or dtype.kind in "bu":
        return zero, zero, zero
    if dtype.kind == "f":
        return zero, ~zero >> 1, dtype.type(np.inf).view(zero.dtype)
    return ~sentinel_bits(dtype), ~zero, ~zero - 1


@device
def _blank(row: int, bits: Items, validity: Items, sentinel: Scalar) -> None:
    bits[row] = choose(validity[row], bits[row], sentinel)


@device
def _both(row: int, a: Items, b: Items, both: Items) -> None:
    both[row] = a[row] & b[row]

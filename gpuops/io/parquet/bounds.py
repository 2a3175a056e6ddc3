"""The bounds of a column in row groups, from those statistics that can be relied on."""

import functools
import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..arrow_columns import is_bytes, plain_type

# From these versions on, writers order strings, decimals and unsigned numbers as their type does.
_ORDERS_BY_TYPE_SINCE = {
    "parquet-cpp-arrow": (4,),
    "parquet-mr": (1, 10),
    "parquet-rs": (40,),
    "DuckDB": (),
    "Polars": (),
}
_DTYPES = {"BOOLEAN": "u1", "INT32": "i4", "INT64": "i8", "FLOAT": "f4", "DOUBLE": "f8"}


class Bounds(NamedTuple):
    """For each of some chunks, its lowest and its highest value if they are known.

    Times are counts of their unit here, and decimals the integer of their digits.
    """

    kind: pa.DataType
    values: np.ndarray
    is_known: np.ndarray

    @classmethod
    def unknown(cls, count: int) -> "Bounds":
        """Return the bounds of chunks of which nothing is known."""
        return cls(pa.null(), np.zeros((count, 2)), np.zeros(count, bool))


def is_signed(physical: str, kind: pa.DataType) -> bool:
    """Whether values sort as the signed numbers that they are stored as."""
    return physical in _DTYPES and not pa.types.is_unsigned_integer(kind)


def bounds_of(
    footer: bytes, places: np.ndarray, physical: str, kind: pa.DataType, writer: str
) -> Bounds:
    """Read the bounds at the `bound_places` of a footer."""
    kind, is_known = plain_type(kind), places[:, 0, 0] >= 0
    if not is_known.any() or not (is_signed(physical, kind) or _orders_by_type(writer)):
        return Bounds.unknown(len(places))
    if code := _DTYPES.get(physical):
        dtype = np.dtype(code if is_signed(physical, kind) else code.replace("i", "u"))
        at_each_byte = np.ndarray(len(footer) - dtype.itemsize, dtype, footer, strides=1)
        values = at_each_byte[places[:, :, 0]]
    elif pa.types.is_decimal(kind) or is_bytes(kind):
        parts = [footer[start:stop] for start, stop in places.reshape(-1, 2).tolist()]
        numbers = (int.from_bytes(each, signed=True) for each in parts)
        values = np.fromiter(parts if is_bytes(kind) else numbers, object).reshape(-1, 2)
    else:
        return Bounds.unknown(len(places))
    return Bounds(kind, values, is_known & (values[:, 0] <= values[:, 1]))  # A NaN spoils both.


def as_arrays(bounds: Iterable[Bounds], kind: pa.DataType) -> list[pa.Array]:
    """Return the lowest and the highest values of them all, as two arrays of one type."""
    sides = []
    for (stored, _), alike in groupby(bounds, lambda each: (each.kind, each.values.dtype)):
        _, *parts = zip(*alike, strict=True)
        values, is_known = map(np.concatenate, parts)
        try:
            sides.append([_array(each, ~is_known, stored).cast(kind) for each in values.T])
        except (ValueError, TypeError, OverflowError, pa.ArrowException):
            sides.append([pa.nulls(len(values), kind)] * 2)
    return [*map(pa.concat_arrays, zip(*sides, strict=True))]


def _array(values: np.ndarray, mask: np.ndarray, kind: pa.DataType) -> pa.Array:
    if pa.types.is_null(kind):
        return pa.nulls(len(values))
    if pa.types.is_decimal(kind):
        digits = [each.to_bytes(kind.byte_width, "little", signed=True) for each in values.tolist()]
        return pa.array(digits, pa.binary(kind.byte_width), mask).view(kind)
    if is_bytes(kind):  # Text that is cut inside a character still bounds the bytes.
        return pa.array(values, pa.large_binary(), mask).view(kind)
    return pa.array(values, mask=mask).cast(pa.date32() if pa.types.is_date(kind) else kind)


@functools.lru_cache(maxsize=64)
def _orders_by_type(writer: str) -> bool:
    name, _, rest = writer.partition(" ")
    version = tuple(map(int, re.findall(r"\d{1,9}", rest)[:2]))
    return name in _ORDERS_BY_TYPE_SINCE and version >= _ORDERS_BY_TYPE_SINCE[name]

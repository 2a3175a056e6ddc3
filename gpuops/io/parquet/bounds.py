"""The bounds of a column in row groups, from those statistics that can be relied on."""

import functools
import re
import struct
from collections.abc import Callable, Sequence
from typing import Any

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
_FORMATS = {"BOOLEAN": "<?", "INT32": "<i", "INT64": "<q", "FLOAT": "<f", "DOUBLE": "<d"}

# Times are counts of their unit here, and decimals the integer of their digits.
Bounds = tuple[Any, Any]
UNKNOWN: Bounds = None, None


def is_signed(physical: str, kind: pa.DataType) -> bool:
    """Whether values sort as the signed numbers that they are stored as."""
    return physical in _FORMATS and not pa.types.is_unsigned_integer(kind)


def bounds_of(
    stored: Sequence[tuple[bytes, bytes] | None], physical: str, kind: pa.DataType, writer: str
) -> list[Bounds]:
    """Return the values of chunks' stored bounds, in a column of this type."""
    value_of = _parser(physical, plain_type(kind))
    if value_of is None or not (is_signed(physical, kind) or _orders_by_type(writer)):
        return [UNKNOWN] * len(stored)

    def parsed(pair: tuple[bytes, bytes]) -> Bounds:
        try:
            lowest, highest = value_of(pair[0]), value_of(pair[1])
        except UnicodeDecodeError:  # It is cut inside a character.
            return UNKNOWN
        return (lowest, highest) if lowest <= highest else UNKNOWN  # A NaN spoils both.

    return [parsed(pair) if pair else UNKNOWN for pair in stored]


def as_arrays(bounds: Sequence[Bounds], stored: pa.DataType, kind: pa.DataType) -> list[pa.Array]:
    """Return the lowest and the highest values of type `stored` as two arrays of type `kind`."""
    try:
        return [_array(side, plain_type(stored)).cast(kind) for side in zip(*bounds, strict=True)]
    except (ValueError, TypeError, OverflowError, pa.ArrowException):
        return [pa.nulls(len(bounds), kind)] * 2


def _parser(physical: str, kind: pa.DataType) -> Callable[[bytes], Any] | None:
    if layout := _FORMATS.get(physical):
        is_unsigned = pa.types.is_unsigned_integer(kind)
        unpack = struct.Struct(layout.upper() if is_unsigned else layout).unpack
        return lambda stored: unpack(stored)[0]
    if pa.types.is_decimal(kind):
        return functools.partial(int.from_bytes, signed=True)
    if is_bytes(kind):
        return bytes.decode if kind == pa.large_string() else bytes
    return None


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if not pa.types.is_decimal(kind):
        return pa.array(values, pa.date32() if pa.types.is_date(kind) else kind)
    width = kind.byte_width
    digits = [x if x is None else x.to_bytes(width, "little", signed=True) for x in values]
    return pa.array(digits, pa.binary(width)).view(kind)


@functools.lru_cache(maxsize=64)
def _orders_by_type(writer: str) -> bool:
    name, _, rest = writer.partition(" ")
    version = tuple(map(int, re.findall(r"\d{1,9}", rest)[:2]))
    return name in _ORDERS_BY_TYPE_SINCE and version >= _ORDERS_BY_TYPE_SINCE[name]

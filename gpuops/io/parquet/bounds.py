"""The bounds of a column in row groups, from those statistics that can be relied on."""

import functools
import re
from collections.abc import Sequence
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from ..arrow_columns import plain_type

# The format's first statistics compared all values as signed, byte arrays a byte at a time, and
# pyarrow does not say whether it has read those. From these versions on, writers use the new ones.
_ORDERS_BY_TYPE_SINCE = {
    "parquet-cpp-arrow": (4,),
    "parquet-mr": (1, 10),
    "parquet-rs": (40,),
    "DuckDB": (),
    "Polars": (),
}
_SIGNED = ("BOOLEAN", "INT32", "INT64", "FLOAT", "DOUBLE")

Bounds = tuple[object, object]
UNKNOWN: Bounds = None, None


def bounds_of(statistics: pq.Statistics | None, kind: pa.DataType, writer: str) -> Bounds:
    """Return a column chunk's lowest and highest value, for an array of its type."""
    if statistics is None or not statistics.has_min_max:
        return UNKNOWN
    is_signed = statistics.physical_type in _SIGNED and not pa.types.is_unsigned_integer(kind)
    if statistics.physical_type == "INT96" or not (is_signed or _orders_by_type(writer)):
        return UNKNOWN
    try:
        if pa.types.is_temporal(kind) and kind != pa.date64():  # Python has no nanoseconds.
            lowest, highest = statistics.min_raw, statistics.max_raw
        else:
            lowest, highest = statistics.min, statistics.max
        return (lowest, highest) if lowest <= highest else UNKNOWN  # A NaN spoils both.
    except (ValueError, TypeError, ArithmeticError):  # such as text that is cut inside a character
        return UNKNOWN


def is_signed_integer(physical: str, kind: pa.DataType) -> bool:
    """Whether values are stored as integers that mean the same in Arrow, and sort by their sign."""
    types = pa.types
    is_time = types.is_temporal(kind) and kind != pa.date64()
    is_number = types.is_signed_integer(kind) or types.is_decimal(kind)
    return physical in ("INT32", "INT64") and (is_time or is_number)


def scaled(bounds: list[Bounds], kind: pa.DataType) -> list[Bounds]:
    """Return stored integers as the decimals that they stand for, if they do."""
    if not pa.types.is_decimal(kind):
        return bounds
    unit = f"e{-kind.scale}"
    return [
        UNKNOWN if low is None else (Decimal(f"{low}{unit}"), Decimal(f"{high}{unit}"))
        for low, high in bounds
    ]


def as_arrays(bounds: Sequence[Bounds], stored: pa.DataType, kind: pa.DataType) -> list[pa.Array]:
    """Return the lowest and the highest values of type `stored` as two arrays of type `kind`."""
    try:
        return [pa.array(side, plain_type(stored)).cast(kind) for side in zip(*bounds, strict=True)]
    except (ValueError, TypeError, OverflowError, pa.ArrowException):
        return [pa.nulls(len(bounds), kind)] * 2


@functools.lru_cache(maxsize=64)
def _orders_by_type(writer: str) -> bool:
    name, _, rest = writer.partition(" ")
    version = tuple(map(int, re.findall(r"\d{1,9}", rest)[:2]))
    return name in _ORDERS_BY_TYPE_SINCE and version >= _ORDERS_BY_TYPE_SINCE[name]

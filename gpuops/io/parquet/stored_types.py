"""Which of Parquet's types our kernels decode, and to which columns."""

import functools
import json
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...thread.parquet import tables as t
from ..arrow_columns import is_bytes, plain_type, value_dtype
from ..reader import Target

# A string is decoded to the addresses at which it starts and stops.
BOUNDS = np.dtype([("start", np.int64), ("stop", np.int64)])

_STORED_WIDTHS = {"INT32": 4, "INT64": 8, "FLOAT": 4, "DOUBLE": 8}
_UNITS = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}


class Leaf(NamedTuple):
    """What a file's schema says of a flat column. `logical` is the JSON of a time's type."""

    physical: str
    length: int
    logical: str
    is_optional: bool


class Decoding(NamedTuple):
    """How a column's stored values become those of its target. See the fields of `tables`."""

    storage: int
    stored_width: int
    is_optional: bool
    dtype: np.dtype
    target: Target

    @property
    def is_categorical(self) -> bool:
        """Whether it needs every page to be of dictionary codes."""
        return self.target.categories is not None

    def fields(self) -> list[int]:
        """Return its row in a table of columns, without addresses."""
        fill = -1 if self.is_categorical else self.target.sentinel and _missing_bits(self.dtype)
        known = [self.storage, self.stored_width, self.is_optional, self.dtype.itemsize, fill]
        return known + [0] * (t.COLUMN_FIELDS - len(known))


@functools.cache
def _missing_bits(dtype: np.dtype) -> int:
    return int(np.array("nan" if dtype.kind == "f" else "nat", dtype).view(f"i{dtype.itemsize}"))


def decoding_of(leaf: Leaf, stored: pa.DataType, target: Target) -> Decoding | None:
    """Return how to decode a column that pyarrow reads as `stored`, or None to leave it to that."""
    if plain_type(stored) != target.kind or isinstance(stored, pa.BaseExtensionType):
        return None
    if is_bytes(target.kind):
        is_strings = leaf.physical == "BYTE_ARRAY"
        return Decoding(t.STRINGS, 4, leaf.is_optional, BOUNDS, target) if is_strings else None
    dtype = np.dtype(np.int64) if target.is_short else value_dtype(target.kind)
    if dtype is None or (source := _source(leaf, target.kind)) is None:
        return None
    storage, width = source
    if storage in (t.SIGNED, t.UNSIGNED) and width == dtype.itemsize:
        storage = t.VERBATIM
    elif storage != t.VERBATIM and dtype.itemsize == 4:
        return None
    return Decoding(storage, width, leaf.is_optional, dtype, target)


def _source(leaf: Leaf, stored: pa.DataType) -> tuple[int, int] | None:
    """Return the storage and the width of values that need no change of unit."""
    types, physical = pa.types, leaf.physical
    width = _STORED_WIDTHS.get(physical, leaf.length)
    if physical == "BOOLEAN":
        return (t.BITS, 0) if types.is_boolean(stored) else None
    if physical == "INT96":
        return (t.INT96, 12) if types.is_timestamp(stored) and stored.unit == "ns" else None
    if types.is_floating(stored):
        return (t.VERBATIM, width) if width == stored.byte_width else None
    if physical == "FIXED_LEN_BYTE_ARRAY":
        return (t.BIG_ENDIAN, width) if types.is_decimal(stored) and 0 < width <= 16 else None
    if physical not in ("INT32", "INT64"):
        return None
    if types.is_integer(stored) or types.is_decimal(stored):
        return t.UNSIGNED if types.is_unsigned_integer(stored) else t.SIGNED, width
    if types.is_timestamp(stored) or types.is_time(stored):
        is_unchanged = _UNITS.get(json.loads(leaf.logical).get("timeUnit")) == stored.unit
    else:
        is_unchanged = types.is_duration(stored) or types.is_date32(stored)
    return (t.SIGNED, width) if is_unchanged and width == stored.byte_width else None

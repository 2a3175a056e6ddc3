"""A column's values without its nulls, as a Parquet file stores them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from ...runtime.memory.spaces import HOST
from ...table.columns.layouts import FixedColumn, StringColumn
from ...table.columns.strings import strings_of
from ...thread.strings import Strings
from ..arrow_columns import from_arrow, is_bytes, plain_type, value_dtype
from .dictionaries import Texts, Words
from .encodings import LENGTH_BYTES, SLACK, put_decimals, put_strings, short_decimals

# Physical types, by their numbers in parquet.thrift.
_NUMBER_TYPES = {"i4": 1, "u4": 1, "i8": 2, "u8": 2, "f4": 4, "f8": 5}
_BYTE_ARRAY, _FIXED_LENGTH = 6, 7
_INT64_DIGITS = 18


class Numbers:
    """Values of one width. With `decimal_bytes`, int64 stored in so many, highest first."""

    def __init__(self, values: np.ndarray, decimal_bytes: int = 0) -> None:
        self._values, self._decimal_bytes = values, decimal_bytes
        self.type = _FIXED_LENGTH if decimal_bytes else _NUMBER_TYPES[values.dtype.str[1:]]
        self.keys = Words(values.view(f"u{values.itemsize}"), decimal_bytes or values.itemsize)

    def take(self, rows: np.ndarray) -> "Numbers":
        """Return some of the values."""
        return Numbers(self._values[rows], self._decimal_bytes)

    def offsets(self, rows: Any) -> Any:
        """Return where these values start, in the plain encoding of all."""
        return rows * self.keys.width

    def put(self, bounds: np.ndarray, out: np.ndarray, places: np.ndarray) -> list[Any]:
        """Encode the values between each two bounds at their place. Return the extremes of all."""
        if self._decimal_bytes:
            put_decimals(self._values, self._decimal_bytes, bounds, out, places)
        else:
            for at, (start, stop) in zip(places, pairwise(bounds), strict=True):
                data = self._values[start:stop].view(np.uint8)
                out[at : at + len(data)] = data
        values = self._values[bounds[0] : bounds[-1]]
        return [values.min(), values.max()]

    def spelled(self, lowest: Any, highest: Any) -> list[bytes]:
        """Return two extremes as statistics have them."""
        if size := self._decimal_bytes:
            return [int(each).to_bytes(size, "big", signed=True) for each in (lowest, highest)]
        # The format asks for bounds that hold for either zero.
        zero = self._values.dtype.type(0)
        return [(lowest or -zero).tobytes(), (highest or zero).tobytes()]


class ByteArrays:
    """Strings or binary values, and the running total of their lengths."""

    type = _BYTE_ARRAY

    def __init__(self, strings: Strings, totals: np.ndarray) -> None:
        self._strings, self._totals, self.keys = strings, totals, Texts(strings)

    def take(self, rows: np.ndarray) -> "ByteArrays":
        """Return some of the values."""
        starts, stops = self._strings.starts[rows], self._strings.stops[rows]
        some = replace(self._strings, starts=starts, stops=stops)
        return ByteArrays(some, np.append(0, (stops - starts).cumsum()))

    def offsets(self, rows: Any) -> Any:
        """Return where these values start, in the plain encoding of all."""
        return self._totals[rows] - self._totals[0] + LENGTH_BYTES * rows

    def put(self, bounds: np.ndarray, out: np.ndarray, places: np.ndarray) -> list[Any]:
        """Encode the values between each two bounds at their place. Return the extremes of all."""
        return put_strings(self._strings, bounds, out, places)

    def spelled(self, lowest: bytes, highest: bytes) -> list[bytes]:
        """Return two extremes as statistics have them."""
        return [lowest, highest]


def plain_pages(
    values: Numbers | ByteArrays, bounds: np.ndarray, heads: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], list[Any]]:
    """Return each head and then the values between two bounds, and any extremes of all values."""
    sizes = np.diff(values.offsets(bounds))
    ends = (sizes + list(map(len, heads))).cumsum()
    out = HOST.empty(ends[-1] + SLACK, np.uint8)
    extremes = values.put(bounds, out, ends - sizes) if bounds[0] < bounds[-1] else []
    pages = [out[start:stop] for start, stop in pairwise([0, *ends.tolist()])]
    for page, head in zip(pages, heads, strict=True):
        page[: len(head)] = head
    return pages, extremes


def stored_values(column: pa.ChunkedArray) -> Numbers | ByteArrays | None:
    """Return the values that are not null, or None if there are none or pyarrow has to write them.

    It gets the types that it converts, and NaN, for which the format's rules are still changing.
    """
    kind = column.type
    if column.null_count == len(column) or not (is_bytes(kind) or _is_stored_as_held(kind)):
        return None
    if is_bytes(kind) or (pa.types.is_integer(kind) and kind.bit_width < 32):
        column = column.cast(plain_type(kind) if is_bytes(kind) else pa.int32())
    present = column.drop_null() if column.null_count else column
    found = from_arrow(present.combine_chunks() if present.num_chunks > 1 else present)
    if isinstance(found, StringColumn):
        return ByteArrays(strings_of(found), np.asarray(found.offsets))
    assert isinstance(found, FixedColumn)
    values = np.asarray(found.values)
    if pa.types.is_decimal128(kind):
        units = short_decimals(values, kind.precision)
        width = ((10**kind.precision - 1).bit_length() + 8) // 8  # with a bit for the sign
        return None if units is None else Numbers(units, width)
    if values.dtype.kind == "f" and np.isnan(values.min()):
        return None
    return Numbers(values.view(np.int64) if values.dtype.kind in "mM" else values)


def _is_stored_as_held(kind: pa.DataType) -> bool:
    types = pa.types
    if isinstance(kind, pa.BaseExtensionType) or value_dtype(kind) is None:
        return False
    if types.is_decimal128(kind):
        return kind.precision <= _INT64_DIGITS
    if types.is_timestamp(kind) or types.is_time(kind):
        return kind.unit != "s"
    return not (types.is_boolean(kind) or types.is_float16(kind) or types.is_date64(kind))

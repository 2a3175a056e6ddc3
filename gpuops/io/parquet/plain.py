"""A column's values without its nulls, as a Parquet file stores them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...table.columns.layouts import FixedColumn, StringColumn
from ...thread.strings import Strings
from ..arrow_columns import from_arrow, is_bytes, plain_type, value_dtype
from .encodings import LENGTH_BYTES, Words, plain_strings

# Physical types, by their numbers in parquet.thrift.
_NUMBER_TYPES = {"i4": 1, "u4": 1, "i8": 2, "u8": 2, "f4": 4, "f8": 5}
_BYTE_ARRAY, _FIXED_LENGTH = 6, 7
_INT64_DIGITS = 18


class Plain(NamedTuple):
    """Some values in the plain encoding, and the lowest and the highest of them likewise."""

    data: np.ndarray
    extremes: list[bytes]


class Numbers:
    """Values of one width. With `decimal_bytes`, int64 stored in so many, highest first."""

    def __init__(self, values: np.ndarray, decimal_bytes: int = 0) -> None:
        self._values, self._decimal_bytes = values, decimal_bytes
        self._width = decimal_bytes or values.itemsize
        self.type = _FIXED_LENGTH if decimal_bytes else _NUMBER_TYPES[values.dtype.str[1:]]
        self.keys = Words(values.view(f"u{values.itemsize}"), self._width)

    def offsets(self, rows: np.ndarray) -> np.ndarray:
        """Return where these values start, in the plain encoding of all."""
        return rows * self._width

    def plain(self, rows: np.ndarray | None = None) -> Plain:
        """Encode all values, or these."""
        values = self._values if rows is None else self._values[rows]
        extremes = np.array([values.min(), values.max()])
        if values.dtype.kind == "f":  # The format asks for bounds that hold for either zero.
            extremes = np.where(extremes == 0, np.array([-0.0, 0.0], values.dtype), extremes)
        return Plain(
            self._bytes(values), [each.tobytes() for each in np.split(self._bytes(extremes), 2)]
        )

    def _bytes(self, values: np.ndarray) -> np.ndarray:
        if not self._decimal_bytes:
            return values.view(np.uint8)
        layout = {"names": ["low"], "formats": [f"V{self._width}"], "offsets": [8 - self._width]}
        return values.byteswap().view(np.dtype(layout))["low"].copy().view(np.uint8)  # type: ignore[call-overload]


class ByteArrays:
    """Strings or binary values."""

    type = _BYTE_ARRAY

    def __init__(self, column: StringColumn) -> None:
        self._offsets = np.asarray(column.offsets)
        self.keys = Strings(self._offsets[:-1], self._offsets[1:], column.data, len(column.data))

    def offsets(self, rows: np.ndarray) -> np.ndarray:
        """Return where these values start, in the plain encoding of all."""
        return self._offsets[rows] - self._offsets[0] + LENGTH_BYTES * rows

    def plain(self, rows: np.ndarray | None = None) -> Plain:
        """Encode all values, or these."""
        if rows is None:
            return Plain(*plain_strings(self.keys, int(self._offsets[-1] - self._offsets[0])))
        starts, stops = self._offsets[rows], self._offsets[rows + 1]
        some = Strings(starts, stops, self.keys.data, self.keys.limit)
        return Plain(*plain_strings(some, int((stops - starts).sum())))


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
        return ByteArrays(found)
    assert isinstance(found, FixedColumn)
    values = np.asarray(found.values)
    if pa.types.is_decimal128(kind):
        low, high = values["low"].view(np.int64).copy(), values["high"]
        width = ((10**kind.precision - 1).bit_length() + 8) // 8  # with a bit for the sign
        fits = -(10**kind.precision) < low.min() and low.max() < 10**kind.precision
        return Numbers(low, width) if fits and np.array_equal(low >> 63, high) else None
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

"""A column's values without its nulls, as a Parquet file stores them."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...runtime.memory.spaces import HOST
from ...table.columns.layouts import FixedColumn, StringColumn
from ...table.columns.strings import strings_of
from ...thread.strings import Strings
from ..arrow_columns import from_arrow, is_bytes, plain_type, value_dtype
from .dictionaries import Texts, Words
from .encodings import LENGTH_BYTES, plain_decimals, plain_strings, short_decimals

# Physical types, by their numbers in parquet.thrift.
_NUMBER_TYPES = {"i4": 1, "u4": 1, "i8": 2, "u8": 2, "f4": 4, "f8": 5}
_BYTE_ARRAY, _FIXED_LENGTH = 6, 7
_INT64_DIGITS = 18

Rows = slice | np.ndarray


class Plain(NamedTuple):
    """Some bytes and then values in the plain encoding, and the lowest and highest of those."""

    data: np.ndarray
    extremes: list[Any]


class Numbers:
    """Values of one width. With `decimal_bytes`, int64 stored in so many, highest first."""

    def __init__(self, values: np.ndarray, decimal_bytes: int = 0) -> None:
        self._values, self._decimal_bytes = values, decimal_bytes
        self.type = _FIXED_LENGTH if decimal_bytes else _NUMBER_TYPES[values.dtype.str[1:]]
        self.keys = Words(values.view(f"u{values.itemsize}"), decimal_bytes or values.itemsize)
        self.nbytes = len(values) * self.keys.width

    def plain(self, start: np.ndarray, rows: Rows) -> Plain:
        """Encode one or more of the values, after some bytes."""
        values = self._values[rows]
        if self._decimal_bytes:
            data = plain_decimals(start, values, self._decimal_bytes)
        else:
            data = HOST.empty(len(start) + values.nbytes, np.uint8)
            np.concatenate([start, values.view(np.uint8)], out=data)
        return Plain(data, [values.min(), values.max()])

    def bounds(self, lowest: Any, highest: Any) -> list[bytes]:
        """Return two extremes as statistics have them."""
        if size := self._decimal_bytes:
            return [int(each).to_bytes(size, "big", signed=True) for each in (lowest, highest)]
        # The format asks for bounds that hold for either zero.
        zero = self._values.dtype.type(0)
        return [(lowest or -zero).tobytes(), (highest or zero).tobytes()]


class ByteArrays:
    """Strings or binary values."""

    type = _BYTE_ARRAY

    def __init__(self, column: StringColumn) -> None:
        self._all = strings_of(column)
        self.keys = Texts(self._all)
        self.nbytes = column.span.stop - column.span.start + LENGTH_BYTES * len(column)

    def plain(self, start: np.ndarray, rows: Rows) -> Plain:
        """Encode one or more of the values, after some bytes."""
        starts, stops = self._all.starts[rows], self._all.stops[rows]
        nbytes = stops[-1] - starts[0] if isinstance(rows, slice) else (stops - starts).sum()
        some = Strings(starts, stops, self._all.data, self._all.limit)
        return Plain(*plain_strings(start, some, int(nbytes)))

    def bounds(self, lowest: bytes, highest: bytes) -> list[bytes]:
        """Return two extremes as statistics have them."""
        return [lowest, highest]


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

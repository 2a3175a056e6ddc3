"""Arrow arrays as table columns and back, sharing their buffers wherever the layouts agree."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..runtime.errors import UnsupportedError
from ..runtime.memory.spaces import Array
from ..table.columns.bitmaps import pack_bits
from ..table.columns.coded import CodedStrings
from ..table.columns.layouts import (
    WIDE,
    Bitmap,
    ChunkedColumn,
    Column,
    FixedColumn,
    Loaded,
    MaskedColumn,
    StringColumn,
    ViewColumn,
)
from ..table.columns.strings import with_short_offsets
from ..table.columns.views import views_of

_OFFSET_DTYPES = {
    pa.string(): np.int32,
    pa.binary(): np.int32,
    pa.large_string(): np.int64,
    pa.large_binary(): np.int64,
}
VIEW_TYPES = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_VIEW_IDS = {kind.id for kind in VIEW_TYPES}
_BYTES_IDS = _VIEW_IDS | {kind.id for kind in _OFFSET_DTYPES}  # A type is slow to hash.
_LARGE_IDS = {kind.id for kind in VIEW_TYPES.values()}
_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_FEW_CHUNKS, _SHORT_CHUNK_ROWS = 8, 1 << 13
_SHORT_CODES = 1 << 13


def has_column(arrow_type: pa.DataType) -> bool:
    """Whether arrays of this type convert to columns."""
    if isinstance(arrow_type, pa.BaseExtensionType):
        return False
    return arrow_type.id in _BYTES_IDS or value_dtype(arrow_type) is not None


def without_views(kind: pa.DataType) -> pa.DataType:
    """Return the type with offsets in place of string views, whose rows pyarrow cannot take."""

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(without_views(field.type))

    if isinstance(kind, pa.DictionaryType):
        return pa.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    if isinstance(kind, pa.StructType):
        return pa.struct(map(inner, kind))
    if isinstance(kind, pa.MapType):
        return pa.map_(inner(kind.key_field), inner(kind.item_field), kind.keys_sorted)
    if isinstance(kind, pa.LargeListType):
        return pa.large_list(inner(kind.value_field))
    if isinstance(kind, pa.ListType | pa.FixedSizeListType):
        return pa.list_(inner(kind.value_field), getattr(kind, "list_size", -1))
    return VIEW_TYPES[kind] if kind.id in _VIEW_IDS else kind


def as_type(values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """Cast only where the type differs. pyarrow breaks a list of nulls that it casts to itself."""
    if values.type == kind:
        return values
    result = values.cast(kind)
    if pa.types.is_nested(kind):
        result.validate()
    return result


def is_bytes(kind: pa.DataType) -> bool:
    """Whether these are strings or binary values, in any layout but a dictionary."""
    return kind.id in _BYTES_IDS


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Return the one type that stands for all layouts of the same values."""
    if pa.types.is_primitive(kind):
        return kind
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if pa.types.is_decimal32(kind) or pa.types.is_decimal64(kind):
        return pa.decimal128(kind.precision, kind.scale)
    if is_bytes(kind):
        return pa.large_string() if kind in _TEXT else pa.large_binary()
    return without_views(kind)


@functools.lru_cache(maxsize=256)
def value_dtype(arrow_type: pa.DataType) -> np.dtype | None:
    """Return the dtype of a fixed-width column of this type, or None if there is none."""
    types = pa.types
    if types.is_boolean(arrow_type):
        return np.dtype(bool)
    if types.is_timestamp(arrow_type):
        return np.dtype(f"M8[{arrow_type.unit}]")
    if types.is_duration(arrow_type):
        return np.dtype(f"m8[{arrow_type.unit}]")
    if types.is_decimal128(arrow_type):
        return WIDE
    if types.is_floating(arrow_type):
        return np.dtype(f"f{arrow_type.byte_width}")
    if types.is_unsigned_integer(arrow_type):
        return np.dtype(f"u{arrow_type.byte_width}")
    if types.is_integer(arrow_type) or types.is_date(arrow_type) or types.is_time(arrow_type):
        return np.dtype(f"i{arrow_type.byte_width}")
    return None


def from_arrow(array: pa.Array | pa.ChunkedArray) -> Column:
    """Describe an Arrow array as a column. Nothing is copied yet."""
    if not has_column(array.type):
        raise UnsupportedError(f"values of type {array.type}")
    count = getattr(array, "num_chunks", 1)
    if count > max(_FEW_CHUNKS, len(array) // _SHORT_CHUNK_ROWS) and array.type not in VIEW_TYPES:
        return _ShortChunks(array)
    columns = _from_chunks(array)
    return columns[0] if len(columns) == 1 else ChunkedColumn(columns)


@dataclass(frozen=True, eq=False)
class _InArrow:
    array: pa.ChunkedArray


class _ShortChunks(_InArrow, ChunkedColumn):
    """Chunks that pyarrow joins at first use, in less time than it takes to describe each."""

    def __len__(self) -> int:
        return len(self.array)

    @functools.cached_property
    def nbytes(self) -> int:
        head = self.array[:_SHORT_CHUNK_ROWS]  # Asking all chunks takes longer than joining them.
        return head.nbytes * len(self) // max(len(head), 1)

    @functools.cached_property
    def chunks(self) -> tuple[Any, ...]:  # type: ignore[override]
        # A table, unlike an array, keeps several chunks where offsets would overflow.
        return _from_chunks(pa.table([self.array], [""]).combine_chunks().column(0))

    def hand_over(self) -> tuple[Any, ...]:
        chunks = self.chunks
        vars(self).pop("chunks", None)
        return chunks


def _from_chunks(array: pa.Array | pa.ChunkedArray) -> tuple[Any, ...]:
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    # An empty array need not have any buffers, so a new one stands for all of them.
    filled = [chunk for chunk in chunks if len(chunk)] or [pa.array([], array.type)]
    dtype = value_dtype(array.type)
    return tuple(_from_chunk(chunk, dtype) for chunk in filled)


def to_arrow(column: Loaded, arrow_type: pa.DataType) -> pa.ChunkedArray:
    """Wrap a host column as an Arrow array of this type. Its values are not copied."""
    if isinstance(column, StringColumn) and arrow_type.id in _VIEW_IDS:
        pieces = with_short_offsets(column)
        chunks = [_array(arrow_type, piece, views_of(piece), piece.data) for piece in pieces]
    elif arrow_type.id in _LARGE_IDS and isinstance(column, CodedStrings) and _is_short(column):
        hidden = None if column.validity is None else ~np.asarray(column.validity)
        words = pa.array(column.dictionary, pa.large_binary()).view(arrow_type)
        chunks = [words.take(pa.array(column.codes, mask=hidden))]
    elif isinstance(column, StringColumn):
        short = _OFFSET_DTYPES[arrow_type] is np.int32
        pieces = with_short_offsets(column) if short else [column]
        chunks = [_array(arrow_type, piece, piece.offsets, piece.data) for piece in pieces]
    else:
        values = pack_bits(column.values) if column.dtype.kind == "b" else column.values
        chunks = [_array(arrow_type, column, values)]
    return pa.chunked_array(chunks, arrow_type)


def _is_short(column: CodedStrings) -> bool:
    """Whether pyarrow spells these out in less time than it takes to launch our kernels."""
    return len(column) + len(column.dictionary) <= _SHORT_CODES


def _from_chunk(chunk: pa.Array, dtype: np.dtype | None) -> Any:
    validity, *buffers = chunk.buffers()
    start, size = chunk.offset, len(chunk)
    column: FixedColumn | StringColumn | ViewColumn | Bitmap
    if dtype is None and chunk.type in VIEW_TYPES:
        views = _items(buffers[0], np.dtype(np.int32), 4 * start, 4 * size)
        column = ViewColumn(views, tuple(map(_bytes, buffers[1:])))
    elif dtype is None:
        offsets = _items(buffers[0], np.dtype(_OFFSET_DTYPES[chunk.type]), start, size + 1)
        column = StringColumn(offsets, _bytes(buffers[1]))
    elif dtype.kind == "b":
        column = Bitmap(_bytes(buffers[0]), start, size)
    else:
        column = FixedColumn(_items(buffers[0], dtype, start, size))
    if chunk.null_count:
        return MaskedColumn(column, Bitmap(_bytes(validity), start, size))
    return column


def _bytes(buffer: pa.Buffer | None) -> np.ndarray:
    return np.frombuffer(buffer or b"", np.uint8)


def _items(buffer: pa.Buffer | None, dtype: np.dtype, start: int, count: int) -> np.ndarray:
    items = np.frombuffer(buffer or b"", dtype, count, start * dtype.itemsize)
    return items if items.flags.aligned else items.copy()


def _array(arrow_type: pa.DataType, column: Loaded, *arrays: Array) -> pa.Array:
    validity = None if column.validity is None else pa.py_buffer(pack_bits(column.validity))
    buffers = [pa.py_buffer(array.view(np.uint8)) for array in arrays]
    return pa.Array.from_buffers(arrow_type, len(column), [validity, *buffers])

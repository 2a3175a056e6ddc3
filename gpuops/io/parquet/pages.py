"""Encoding a flat column chunk with our own kernels. pyarrow's codecs compress its pages."""

import functools
from typing import Any

import numpy as np
import pyarrow as pa

from .encodings import LENGTH_BYTES, dictionary_of, run_length_encoded
from .footer import BINARY, I32, I64, LIST, STRUCT, TRUE, Struct, struct_bytes
from .joining import Part
from .plain import stored_values

# Enumerations of parquet.thrift. The keys of structs below are the numbers of its fields.
CODECS = {"none": 0, "snappy": 1, "gzip": 2, "brotli": 4, "zstd": 6}
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_PLAIN, _RLE, _RLE_DICTIONARY = 0, 3, 8

_PAGE_BYTES = _DICTIONARY_BYTES = 1 << 20  # as in pyarrow
_PAGE_ROWS = 1 << 17
_MOST_CHUNK_BYTES = 1 << 30  # A page's size is an int32, however uneven the strings are.
_LONGEST_BOUND = 4096


def encode_chunk(field: pa.Field, column: pa.ChunkedArray, codec: str) -> Part | None:
    """Return the pages of a column, or None if pyarrow has to write it."""
    if (column.null_count and not field.nullable) or (values := stored_values(column)) is None:
        return None
    rows, count = len(column), len(column) - column.null_count
    nbytes = int(values.offsets(np.array(count)))
    if nbytes > _MOST_CHUNK_BYTES:
        return None
    # A dictionary that holds most of the values would only add their codes.
    coded = dictionary_of(values.keys, count, min(_DICTIONARY_BYTES, nbytes * 3 // 4))
    page_rows = _PAGE_ROWS if coded else min(max(rows * _PAGE_BYTES // nbytes, 1), _PAGE_ROWS)
    row_bounds = np.append(np.arange(0, rows, page_rows), rows)
    bounds, levels = _levels(column, row_bounds)

    pages = _Pages(codec)
    if coded:
        codes, firsts = coded
        plain, bits = values.plain(firsts), max((len(firsts) - 1).bit_length(), 1)
        pages.add(_DICTIONARY_PAGE, [plain.data], {7: _struct(len(firsts), _PLAIN)})
        bodies = [[np.array([bits], np.uint8), x] for x in run_length_encoded(codes, bounds, bits)]
    else:
        plain = values.plain()
        bodies = [[each] for each in np.split(plain.data, values.offsets(bounds))[1:-1]]
    first_data_page, encoding = pages.size, _RLE_DICTIONARY if coded else _PLAIN
    for size, its_levels, body in zip(np.diff(row_bounds).tolist(), levels, bodies, strict=True):
        pieces = [its_levels, *body] if field.nullable else body
        pages.add(_DATA_PAGE, pieces, {5: _struct(size, encoding, _RLE, _RLE)})

    kinds = [(_DICTIONARY_PAGE, _PLAIN, 1)] * bool(coded) + [(_DATA_PAGE, encoding, len(bodies))]
    details: Struct = {
        1: (I32, values.type),
        2: (LIST, (I32, sorted({_PLAIN, _RLE, encoding}))),
        3: (LIST, (BINARY, [field.name.encode()])),
        4: (I32, CODECS[codec]),
        5: (I64, rows),
        6: (I64, pages.plain_size),
        7: (I64, pages.size),
        9: (I64, first_data_page),
        **({11: (I64, 0)} if coded else {}),
        12: (STRUCT, _statistics(column.null_count, plain.extremes)),
        13: (LIST, (STRUCT, [_struct(*each)[1] for each in kinds])),
    }
    return Part([{2: (I64, 0), 3: (STRUCT, details)}], pages.pieces, pages.plain_size)


def _levels(column: pa.ChunkedArray, row_bounds: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the bounds of the pages among the values that are not null, and each one's levels."""
    if not column.null_count:
        return row_bounds, list(map(_levels_without_nulls, np.diff(row_bounds).tolist()))
    present = column.is_valid().to_numpy().astype(np.int32)
    bounds = np.append(0, np.add.reduceat(present, row_bounds[:-1]).cumsum())
    return bounds, list(map(_after_length, run_length_encoded(present, row_bounds, 1)))


@functools.lru_cache(maxsize=64)
def _levels_without_nulls(rows: int) -> np.ndarray:
    return _after_length(*run_length_encoded(np.ones(rows, np.int32), np.array([0, rows]), 1))


def _after_length(data: np.ndarray) -> np.ndarray:
    return np.append(np.frombuffer(len(data).to_bytes(LENGTH_BYTES, "little"), np.uint8), data)


def _struct(*numbers: int) -> tuple[int, Struct]:
    return STRUCT, {at: (I32, number) for at, number in enumerate(numbers, 1)}


def _statistics(nulls: int, extremes: list[bytes]) -> Struct:
    lowest, highest = extremes
    if max(map(len, extremes)) > _LONGEST_BOUND:
        return {3: (I64, nulls)}
    exact = TRUE, None
    return {3: (I64, nulls), 5: (BINARY, highest), 6: (BINARY, lowest), 7: exact, 8: exact}


class _Pages:
    """Headers and compressed pages, and their bytes with and without that compression."""

    def __init__(self, codec: str) -> None:
        self._codec = None if codec == "none" else pa.Codec(codec)
        self.pieces: list[Any] = []
        self.size = self.plain_size = 0

    def add(self, kind: int, pieces: list[np.ndarray], details: Struct) -> None:
        plain = np.concatenate(pieces) if pieces[1:] else pieces[0]
        stored = self._codec.compress(plain) if self._codec else plain
        header = struct_bytes(_struct(kind, len(plain), len(stored))[1] | details)
        self.pieces += header, stored
        self.size += len(header) + len(stored)
        self.plain_size += len(header) + len(plain)

"""Encoding a flat column chunk with our own kernels. pyarrow's codecs compress its pages."""

import functools
from concurrent.futures import Executor
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .dictionaries import dictionary_of
from .encodings import LENGTH_BYTES, run_length_encoded
from .footer import BINARY, I32, I64, LIST, STRUCT, TRUE, Struct, struct_bytes
from .joining import Part
from .plain import ByteArrays, Numbers, Plain, stored_values

# Enumerations of parquet.thrift. The keys of structs below are the numbers of its fields.
CODECS = {"none": 0, "snappy": 1, "gzip": 2, "brotli": 4, "zstd": 6}
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_PLAIN, _RLE, _RLE_DICTIONARY = 0, 3, 8

_PAGE_BYTES, _MOST_DICTIONARY_BYTES = 1 << 20, 4 << 20  # The first is as in pyarrow.
_PAGE_ROWS = 1 << 17
_MOST_CHUNK_BYTES = 1 << 30  # A page's size is an int32, however uneven the strings are.
_SHARED_BYTES = 6 << 20
_LONGEST_BOUND = 4096
_NO_BYTES = np.empty(0, np.uint8)


class _Page(NamedTuple):
    """A page as it is stored, its size without compression, and any values that may be extreme."""

    header: bytes
    body: Any
    plain_size: int
    extremes: list[Any]

    @property
    def size(self) -> int:
        return len(self.header) + len(self.body)


def encode_chunk(
    field: pa.Field, column: pa.ChunkedArray, codec: str, helpers: Executor | None = None
) -> Part | None:
    """Return the pages of a column, or None if pyarrow has to write it.

    `helpers` share the pages of a long one, which the rest of its row group would wait for.
    """
    if (column.null_count and not field.nullable) or (values := stored_values(column)) is None:
        return None
    rows, nbytes = len(column), values.nbytes
    if nbytes > _MOST_CHUNK_BYTES:
        return None
    coded = dictionary_of(values.keys, rows - column.null_count, nbytes, _dictionary_room(nbytes))
    page_rows = _PAGE_ROWS if coded else min(max(rows * _PAGE_BYTES // nbytes, 1), _PAGE_ROWS)
    spans = _spans(column, page_rows, has_levels=field.nullable)
    if coded:
        pages = _coded_pages(values, *coded, spans, codec)
    elif helpers and nbytes > _SHARED_BYTES:
        step = -(-len(spans) * _SHARED_BYTES // (2 * nbytes))
        shares = (spans[at : at + step] for at in range(0, len(spans), step))
        pages = [*chain(*helpers.map(lambda share: _plain_pages(values, share, codec), shares))]
    else:
        pages = _plain_pages(values, spans, codec)

    encoding, plain_size = _RLE_DICTIONARY if coded else _PLAIN, sum(x.plain_size for x in pages)
    kinds = [(_DICTIONARY_PAGE, _PLAIN, 1)] * bool(coded) + [(_DATA_PAGE, encoding, len(spans))]
    extremes = [each for page in pages for each in page.extremes]
    details: Struct = {
        1: (I32, values.type),
        2: (LIST, (I32, sorted({_PLAIN, _RLE, encoding}))),
        3: (LIST, (BINARY, [field.name.encode()])),
        4: (I32, CODECS[codec]),
        5: (I64, rows),
        6: (I64, plain_size),
        7: (I64, sum(page.size for page in pages)),
        9: (I64, pages[0].size if coded else 0),
        **({11: (I64, 0)} if coded else {}),
        12: (STRUCT, _statistics(column.null_count, values.bounds(min(extremes), max(extremes)))),
        13: (LIST, (STRUCT, [_struct(*each)[1] for each in kinds])),
    }
    pieces = [piece for page in pages for piece in (page.header, page.body)]
    return Part([{2: (I64, 0), 3: (STRUCT, details)}], pieces, plain_size)


def _dictionary_room(nbytes: int) -> int:
    """One that holds most of the values would only add their codes, and a large one is slow."""
    return max(min(nbytes * 3 // 4, _PAGE_BYTES), min(nbytes // 4, _MOST_DICTIONARY_BYTES))


class _Span(NamedTuple):
    """A data page's number of rows, their levels, and its place among the values without nulls."""

    rows: int
    levels: np.ndarray
    values: slice

    def details(self, encoding: int) -> Struct:
        return {5: _struct(self.rows, encoding, _RLE, _RLE)}


def _spans(column: pa.ChunkedArray, page_rows: int, *, has_levels: bool) -> list[_Span]:
    row_bounds = np.append(np.arange(0, len(column), page_rows), len(column))
    bounds, levels = _levels(column, row_bounds)
    parts = zip(np.diff(row_bounds).tolist(), levels, pairwise(bounds.tolist()), strict=True)
    return [_Span(rows, x if has_levels else _NO_BYTES, slice(*span)) for rows, x, span in parts]


def _plain_pages(values: Numbers | ByteArrays, spans: list[_Span], codec: str) -> list[_Page]:
    """Each page is compressed while it is still in the cache."""
    pages = []
    for span in spans:
        has_values = span.values.start < span.values.stop
        plain = values.plain(span.levels, span.values) if has_values else Plain(span.levels, [])
        pages.append(_page(_DATA_PAGE, plain, span.details(_PLAIN), codec))
    return pages


def _coded_pages(
    values: Numbers | ByteArrays,
    codes: np.ndarray,
    firsts: np.ndarray,
    spans: list[_Span],
    codec: str,
) -> list[_Page]:
    details = {7: _struct(len(firsts), _PLAIN)}
    pages = [_page(_DICTIONARY_PAGE, values.plain(_NO_BYTES, firsts), details, codec)]
    bits = max((len(firsts) - 1).bit_length(), 1)
    bounds = np.array([*(span.values.start for span in spans), len(codes)])
    for span, runs in zip(spans, run_length_encoded(codes, bounds, bits), strict=True):
        plain = Plain(np.concatenate([span.levels, np.array([bits], np.uint8), runs]), [])
        pages.append(_page(_DATA_PAGE, plain, span.details(_RLE_DICTIONARY), codec))
    return pages


def _page(kind: int, plain: Plain, details: Struct, codec: str) -> _Page:
    body = plain.data if codec == "none" else pa.Codec(codec).compress(plain.data)
    header = struct_bytes(_struct(kind, len(plain.data), len(body))[1] | details)
    return _Page(header, body, len(header) + len(plain.data), plain.extremes)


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

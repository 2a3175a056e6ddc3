"""Encoding a flat column chunk with our own kernels. pyarrow's codecs compress its pages."""

from concurrent.futures import Executor
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .dictionaries import dictionary_of
from .encodings import LENGTH_BYTES, run_length_encoded
from .footer import BINARY, I32, I64, LIST, STRUCT, TRUE, Struct, struct_bytes
from .joining import Part
from .plain import ByteArrays, Numbers, plain_pages, stored_values

# Enumerations of parquet.thrift. The keys of structs below are the numbers of its fields.
CODECS = {"none": 0, "snappy": 1, "gzip": 2, "brotli": 4, "zstd": 6}
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_PLAIN, _RLE, _RLE_DICTIONARY = 0, 3, 8

_PAGE_BYTES, _MOST_DICTIONARY_BYTES = 1 << 20, 4 << 20  # The first is as in pyarrow.
_PAGE_ROWS = 1 << 17
_MOST_CHUNK_BYTES = 1 << 30  # A page's size is an int32, however uneven the strings are.
# Pages are encoded in runs that fit a cache. Each pass pushes the interpreter out of the cache,
# so with a pass for each page, many threads would queue for the GIL.
_RUN_BYTES = 4 << 20
_LONGEST_BOUND = 4096
_NO_BYTES = np.empty(0, np.uint8)


class _Layout(NamedTuple):
    """Data pages: the rows and levels of each, and their bounds among the values without nulls."""

    rows: list[int]
    levels: list[np.ndarray]
    bounds: np.ndarray

    def part(self, first: int, count: int) -> "_Layout":
        pages, bounds = slice(first, first + count), self.bounds[first : first + count + 1]
        return _Layout(self.rows[pages], self.levels[pages], bounds)

    def details(self, encoding: int) -> list[Struct]:
        return [{5: _struct(rows, encoding, _RLE, _RLE)} for rows in self.rows]


class _Pages(NamedTuple):
    """Headers and bodies as they are stored, their size without compression, and any extremes."""

    pieces: list[Any]
    plain_size: int
    extremes: list[Any]

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces))


def encode_chunk(
    field: pa.Field, column: pa.ChunkedArray, codec: str, helpers: Executor | None = None
) -> Part | None:
    """Return the pages of a column, or None if pyarrow has to write it.

    `helpers` share the pages of a long one, which the rest of its row group would wait for.
    """
    if (column.null_count and not field.nullable) or (values := stored_values(column)) is None:
        return None
    rows, count = len(column), len(column) - column.null_count
    if (nbytes := int(values.offsets(count))) > _MOST_CHUNK_BYTES:
        return None
    coded = dictionary_of(values.keys, count, nbytes, _dictionary_room(nbytes))
    page_rows = _PAGE_ROWS if coded else min(max(rows * _PAGE_BYTES // nbytes, 1), _PAGE_ROWS)
    row_bounds = np.append(np.arange(0, rows, page_rows), rows)
    bounds, levels = _levels(column, row_bounds)
    levels = levels if field.nullable else [_NO_BYTES] * len(levels)
    layout, pages = _Layout(np.diff(row_bounds).tolist(), levels, bounds), len(levels)
    if coded:
        runs = _coded_pages(values, *coded, layout, codec)
    else:
        step = -(-pages * _RUN_BYTES // nbytes)
        parts = (layout.part(first, step) for first in range(0, pages, step))
        spread = helpers.map if helpers and step < pages else map
        runs = list(spread(partial(_plain_pages, values, codec), parts))

    encoding, plain_size = _RLE_DICTIONARY if coded else _PLAIN, sum(x.plain_size for x in runs)
    kinds = [(_DICTIONARY_PAGE, _PLAIN, 1)] * bool(coded) + [(_DATA_PAGE, encoding, pages)]
    extremes = [each for run in runs for each in run.extremes]
    details: Struct = {
        1: (I32, values.type),
        2: (LIST, (I32, sorted({_PLAIN, _RLE, encoding}))),
        3: (LIST, (BINARY, [field.name.encode()])),
        4: (I32, CODECS[codec]),
        5: (I64, rows),
        6: (I64, plain_size),
        7: (I64, sum(run.size for run in runs)),
        9: (I64, runs[0].size if coded else 0),
        **({11: (I64, 0)} if coded else {}),
        12: (STRUCT, _statistics(column.null_count, values.spelled(min(extremes), max(extremes)))),
        13: (LIST, (STRUCT, [_struct(*each)[1] for each in kinds])),
    }
    pieces = [piece for run in runs for piece in run.pieces]
    return Part([{2: (I64, 0), 3: (STRUCT, details)}], pieces, plain_size)


def _dictionary_room(nbytes: int) -> int:
    """One that holds most of the values would only add their codes, and a large one is slow."""
    return max(min(nbytes * 3 // 4, _PAGE_BYTES), min(nbytes // 4, _MOST_DICTIONARY_BYTES))


def _plain_pages(values: Numbers | ByteArrays, codec: str, layout: _Layout) -> _Pages:
    plain, extremes = plain_pages(values, layout.bounds, layout.levels)
    return _stored(_DATA_PAGE, plain, layout.details(_PLAIN), codec, extremes)


def _coded_pages(
    values: Numbers | ByteArrays, codes: np.ndarray, firsts: np.ndarray, layout: _Layout, codec: str
) -> list[_Pages]:
    """Return the dictionary page, and then the data pages."""
    count, bits = len(firsts), max((len(firsts) - 1).bit_length(), 1)
    entries, extremes = plain_pages(values.take(firsts), np.array([0, count]), [_NO_BYTES])
    parts = zip(layout.levels, run_length_encoded(codes, layout.bounds, bits), strict=True)
    plain = [np.concatenate([levels, np.array([bits], np.uint8), runs]) for levels, runs in parts]
    return [
        _stored(_DICTIONARY_PAGE, entries, [{7: _struct(count, _PLAIN)}], codec, extremes),
        _stored(_DATA_PAGE, plain, layout.details(_RLE_DICTIONARY), codec, []),
    ]


def _stored(
    kind: int, plain: list[np.ndarray], details: list[Struct], codec: str, extremes: list[Any]
) -> _Pages:
    bodies = plain if codec == "none" else list(map(pa.Codec(codec).compress, plain))
    headers = [
        struct_bytes(_struct(kind, len(page), len(body))[1] | more)
        for page, body, more in zip(plain, bodies, details, strict=True)
    ]
    pieces = [*chain(*zip(headers, bodies, strict=True))]
    return _Pages(pieces, sum(map(len, [*headers, *plain])), extremes)


def _levels(column: pa.ChunkedArray, row_bounds: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the bounds of the pages among the values that are not null, and each one's levels."""
    if not column.null_count:
        return row_bounds, list(map(_levels_without_nulls, np.diff(row_bounds).tolist()))
    present = column.is_valid().to_numpy().astype(np.int32)
    bounds = np.append(0, np.add.reduceat(present, row_bounds[:-1]).cumsum())
    return bounds, list(map(_after_length, run_length_encoded(present, row_bounds, 1)))


@lru_cache(maxsize=64)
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

"""Walking the page headers of column chunks in either space, to check them and list the pages."""

from typing import NamedTuple

import numpy as np

from ...runtime.language.core import (
    Items,
    Scalar,
    advance,
    device,
    is_null,
    load_unaligned,
    local_array,
)
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, absent, space_of, to_host
from ...thread import snappy
from ...thread.parquet import tables as t
from . import page_header

# The fields of a chunk: what the footer says, its place in a batch, and what walking it finds.
(
    OFFSET,
    SIZE,
    PLAIN_SIZE,
    ROWS,
    CODEC,
    HEAD,  # Of a part of a chunk: after this many of its bytes, the next `GAP` are not read,
    GAP,
    SKIPPED_ROWS,  # and this many rows come before those that are wanted.
    FILE,
    COLUMN,
    FIRST_ROW,
    AT,
    FAULT,
    DATA_PAGES,
    DICTIONARY_PAGES,
    ENTRIES,
    HAS_PLAIN_VALUES,
    HAS_CHECKSUMS,
    _DATA_SLOT,
    _DICTIONARY_SLOT,
    _FIRST_ENTRY,
    CHUNK_FIELDS,
) = range(22)

# A chunk's faults. The first is none of the file's: it has something that we do not decode.
RARE, BAD_HEADER, BAD_SIZE, BAD_ROWS, BAD_DICTIONARY = range(1, 6)
FAULTS = {
    BAD_HEADER: "a page's header is damaged or cut short",
    BAD_SIZE: "a page's header claims a size that it cannot have",
    BAD_ROWS: "its pages have another number of rows than the footer says",
    BAD_DICTIONARY: "a dictionary page is missing, misplaced or too short",
}

_OLD_DICTIONARY_CODES = 2  # The name of both a dictionary's and its codes' encoding, before 2.0.
_LAST_ENCODING = 10
_NEGLIGIBLE = 1e-3  # as the cost of a chunk


class Pages(NamedTuple):
    """A table of pages, with offsets in place of addresses.

    Attributes:
        dictionaries: The number of dictionary pages, which come first.
        checksums: For each page, where its bytes start and stop, and their CRC or else -1.
    """

    table: np.ndarray
    dictionaries: int
    checksums: np.ndarray


def survey(data: Array, chunks: np.ndarray, columns: np.ndarray) -> None:
    """Fill in each chunk's fields from `FAULT` to `HAS_CHECKSUMS`."""
    walked = _walk_all(data, chunks, columns, absent(np.int64), absent(np.int64))
    chunks[:] = to_host(walked).reshape(chunks.shape)


def list_pages(data: Array, chunks: np.ndarray, columns: np.ndarray) -> Pages:
    """Return the pages of surveyed chunks without faults, which are in order of their columns."""
    counts = chunks[:, DATA_PAGES : ENTRIES + 1]
    before, (data_pages, dictionaries, _) = counts.cumsum(axis=0) - counts, counts.sum(axis=0)
    firsts = chunks[:, COLUMN].searchsorted(chunks[:, COLUMN])
    chunks[:, _DATA_SLOT : _FIRST_ENTRY + 1] = before
    chunks[:, _DATA_SLOT] += dictionaries
    chunks[:, _FIRST_ENTRY] -= before[firsts, 2]
    count = dictionaries + data_pages
    both, cut = space_of(data).empty(count * (t.PAGE_FIELDS + 3), np.int64), count * t.PAGE_FIELDS
    _walk_all(data, chunks, columns, both[:cut], both[cut:])
    table, checksums = np.split(to_host(both), [cut])
    return Pages(table.reshape(-1, t.PAGE_FIELDS), int(dictionaries), checksums.reshape(-1, 3))


def _walk_all(data: Array, chunks: np.ndarray, columns: np.ndarray, *tables: Items) -> Array:
    """On the host, one thread does this sooner than the pool, which may be reading."""
    both = space_of(data).put(np.concatenate([chunks, columns], axis=None))
    walked, columns = both[: chunks.size], both[chunks.size :]
    for_each(_walk_chunk, len(chunks), data, walked, columns, *tables, cost=_NEGLIGIBLE)
    return walked


@device
def _walk_chunk(
    number: int, data: Items, chunks: Items, columns: Items, table: Items, checksums: Items
) -> None:
    chunk = advance(chunks, number * CHUNK_FIELDS)
    column = advance(columns, chunk[COLUMN] * t.COLUMN_FIELDS)
    chunk[FAULT] = _walk(data, chunk, column, table, checksums)


@device
def _walk(data: Items, chunk: Items, column: Items, table: Items, checksums: Items) -> int:
    header, page = (
        local_array(page_header.HEADER_FIELDS, np.int64),
        local_array(t.PAGE_FIELDS, np.int64),
    )
    at, end, rows = chunk[AT], chunk[AT] + chunk[SIZE], np.int64(0)
    # What will be allocated has to agree with the footer, or be plausible in itself.
    room = max(chunk[PLAIN_SIZE], snappy.MOST_RATIO * chunk[SIZE])
    chunk[DATA_PAGES] = chunk[DICTIONARY_PAGES] = chunk[ENTRIES] = 0
    while rows < chunk[ROWS]:
        if at == end:
            return BAD_ROWS
        start = page_header.read_header(data, at, end, header)
        if start < 0:
            return BAD_HEADER
        size, plain_size = (
            header[page_header.COMPRESSED_SIZE],
            header[page_header.UNCOMPRESSED_SIZE],
        )
        at, room = start + size, room - plain_size
        if size < 0 or plain_size < 0 or at > end or room < 0:
            return BAD_SIZE
        page[t.CODEC] = chunk[CODEC]
        fault = describe_page(header, start, column, page) or _open_payload(data, page)
        if fault:
            return fault

        if page[t.KIND] == t.DICTIONARY:
            if chunk[DATA_PAGES] or chunk[DICTIONARY_PAGES] or not _fits(page, column):
                return BAD_DICTIONARY
            slot, page[t.FIRST] = chunk[_DICTIONARY_SLOT], chunk[_FIRST_ENTRY]
            chunk[DICTIONARY_PAGES], chunk[ENTRIES] = 1, page[t.COUNT]
        elif page[t.COUNT]:
            slot, page[t.FIRST] = chunk[_DATA_SLOT] + chunk[DATA_PAGES], chunk[FIRST_ROW] + rows
            chunk[DATA_PAGES] += 1
            chunk[HAS_PLAIN_VALUES] |= page[t.ENCODING] != t.DICTIONARY_CODES
            rows += page[t.COUNT]
        else:
            continue
        chunk[HAS_CHECKSUMS] |= header[page_header.CRC] != page_header.ABSENT
        if not is_null(table):
            page[t.COLUMN], page[t.FILE] = chunk[COLUMN], chunk[FILE]
            page[t.DICTIONARY_FIRST], page[t.DICTIONARY_COUNT] = chunk[_FIRST_ENTRY], chunk[ENTRIES]
            for k in range(t.PAGE_FIELDS):
                table[slot * t.PAGE_FIELDS + k] = page[k]
            crc = (
                -1
                if header[page_header.CRC] == page_header.ABSENT
                else header[page_header.CRC] & 0xFFFFFFFF
            )
            checksums[3 * slot], checksums[3 * slot + 1], checksums[3 * slot + 2] = start, at, crc
    return BAD_ROWS if rows > chunk[ROWS] else 0


@device
def describe_page(header: Items, start: Scalar, column: Items, page: Items) -> int:
    """Fill in what a header says of its page, whose bytes begin at `start`. Return a fault or 0."""
    kind, inner = header[page_header.TYPE], advance(header, page_header.INNER)
    encoding, repetitions, definitions = inner[2], np.int64(0), np.int64(0)
    if kind == t.DATA_V2 and inner[0] == 8:
        encoding, definitions, repetitions = inner[4], inner[5], inner[6]
        if inner[3] != inner[1] or not 0 <= inner[2] <= inner[1]:  # its rows, and its nulls
            return BAD_HEADER
        if inner[7] == 0:
            page[t.CODEC] = t.UNCOMPRESSED
    elif not ((kind == t.DATA_V1 and inner[0] == 5) or (kind == t.DICTIONARY and inner[0] == 7)):
        return BAD_HEADER
    if encoding == _OLD_DICTIONARY_CODES:
        encoding = t.PLAIN_VALUES if kind == t.DICTIONARY else t.DICTIONARY_CODES
    levels = repetitions + definitions
    page[t.KIND], page[t.ENCODING], page[t.COUNT] = kind, encoding, inner[1]
    page[t.LEVELS], page[t.LEVELS_SIZE] = start + repetitions, definitions
    page[t.AT], page[t.SIZE] = start + levels, header[page_header.COMPRESSED_SIZE] - levels
    page[t.PLAIN], page[t.PLAIN_SIZE] = 0, header[page_header.UNCOMPRESSED_SIZE] - levels
    if min(repetitions, definitions, page[t.SIZE], page[t.PLAIN_SIZE], page[t.COUNT]) < 0:
        return BAD_SIZE
    if not 0 <= encoding <= _LAST_ENCODING:
        return BAD_HEADER
    is_usual = encoding == t.PLAIN_VALUES or (
        kind != t.DICTIONARY
        and (encoding == t.DICTIONARY_CODES or (encoding == t.RLE and column[t.STORAGE] == t.BITS))
    )
    has_old_levels = kind == t.DATA_V1 and column[t.IS_OPTIONAL] != 0 and inner[3] != t.RLE
    is_huge = max(page[t.SIZE], page[t.PLAIN_SIZE]) > snappy.MOST_BYTES
    return RARE if has_old_levels or is_huge or not is_usual else 0


@device
def _open_payload(data: Items, page: Items) -> int:
    """Step over what comes before Snappy's tags, or before a literal that is the whole page."""
    if page[t.PLAIN_SIZE] == 0:  # Some writers compress nothing to no bytes at all.
        page[t.CODEC], page[t.SIZE] = t.UNCOMPRESSED, 0
    if page[t.CODEC] == t.UNCOMPRESSED:
        page[t.PLAIN_SIZE] = page[t.SIZE]
    elif page[t.CODEC] == t.SNAPPY:
        claimed, skipped = t.read_varint(load_unaligned(data, page[t.AT], np.uint64))
        at, size = page[t.AT] + skipped, page[t.SIZE] - skipped
        if claimed != page[t.PLAIN_SIZE] or claimed > snappy.MOST_RATIO * size:
            return BAD_SIZE
        length, distance, taken = snappy.read_tag(load_unaligned(data, at, np.uint64))
        if distance < 0 and length == claimed and taken == size:
            page[t.CODEC], at, size = t.UNCOMPRESSED, at + size - claimed, claimed
        page[t.AT], page[t.SIZE] = at, size
    return 0


@device
def _fits(dictionary: Items, column: Items) -> bool:
    """Tell whether a page is long enough for its entries. A string takes at least its length."""
    bits = 1 if column[t.STORAGE] == t.BITS else 8 * column[t.STORED_WIDTH]
    return dictionary[t.COUNT] * bits <= 8 * dictionary[t.PLAIN_SIZE]

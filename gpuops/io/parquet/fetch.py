"""The host's half of reading a batch of row groups: its pages, checked and ready for a space."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...runtime.memory.spaces import HOST, Space
from ...thread.parquet import tables as t
from ..positional import PART_BYTES, buffer_for, finish_reading, read_parts
from . import codecs, headers
from .headers import Pages
from .stored_types import Decoding

_OPEN_FILES = 32


class Span(NamedTuple):
    """Some row groups of one file.

    Attributes:
        open: Gives the file's descriptor.
        chunks: For each column and row group, the fields of `headers` before `FILE`.
    """

    path: str
    open: Callable[[], AbstractContextManager[int]]
    chunks: np.ndarray


@dataclass(frozen=True)
class ColumnChunks:
    """Columns of the same `size` rows, each stored in the same way in all the files."""

    size: int
    spans: Sequence[Span]
    names: Sequence[str]
    decodings: Sequence[Decoding]

    def damage(self, file: int, column: int, what: str) -> OSError:
        """Return the error for a damaged chunk."""
        return OSError(
            f"cannot read {self.spans[file].path}: column {self.names[column]!r}: {what}"
        )


class Fetched(NamedTuple):
    """A batch's pages.

    Attributes:
        data: Their bytes on the host, until `deliver` has returned them in the space.
        chunks: The surveyed chunks, by column and row group.
        columns: The table of columns, without addresses.
        usual: The columns that have nothing rare. Only their pages are listed.
    """

    batch: ColumnChunks
    data: np.ndarray
    deliver: Callable[[], Any]
    chunks: np.ndarray
    columns: np.ndarray
    usual: list[int]
    pages: Pages


def fetch(batch: ColumnChunks, space: Space) -> Fetched:
    """Read a batch and walk its pages, on all cores. Any thread may call this."""
    grid = _chunks_of(batch)
    chunks = grid.reshape(-1, headers.CHUNK_FIELDS)
    columns = np.array([decoding.fields() for decoding in batch.decodings], np.int64)
    needs_library = chunks[:, headers.CODEC].max() > t.SNAPPY
    data, deliver = _buffer(int(chunks[:, headers.SIZE].sum()), HOST if needs_library else space)
    _read(batch, chunks, data)

    headers.survey(data, chunks, columns)
    for chunk in chunks[chunks[:, headers.FAULT] > headers.RARE][:1]:
        what = headers.FAULTS[chunk[headers.FAULT]]
        raise batch.damage(chunk[headers.FILE], chunk[headers.COLUMN], what)
    categorical = [at for at, each in enumerate(batch.decodings) if each.is_categorical]
    grid[categorical, :, headers.FAULT] |= (
        headers.RARE * grid[categorical, :, headers.HAS_PLAIN_VALUES]
    )
    is_usual = grid[:, :, headers.FAULT].max(axis=1) == 0
    pages = headers.list_pages(data, chunks[is_usual[chunks[:, headers.COLUMN]]], columns)

    try:
        codecs.verify_checksums(data, pages)
        if needs_library:
            packed, (data, deliver) = data, _buffer(codecs.unpacked_size(pages.table), space)
            codecs.unpack(packed, pages.table, data)
    except codecs.PageError as error:
        page = pages.table[error.args[0]]
        raise batch.damage(page[t.FILE], page[t.COLUMN], error.args[1]) from error.__cause__
    return Fetched(batch, data, deliver, grid, columns, np.flatnonzero(is_usual).tolist(), pages)


def _chunks_of(batch: ColumnChunks) -> np.ndarray:
    known = np.concatenate([span.chunks for span in batch.spans], axis=1)
    grid = np.zeros((*known.shape[:2], headers.CHUNK_FIELDS), np.int64)
    grid[:, :, : headers.FILE] = known
    rows, sizes = known[:, :, headers.ROWS], known[:, :, headers.SIZE]
    groups = [span.chunks.shape[1] for span in batch.spans]
    grid[:, :, headers.FILE] = np.repeat(np.arange(len(groups)), groups)
    grid[:, :, headers.COLUMN] = np.arange(len(grid))[:, None]
    grid[:, :, headers.FIRST_ROW] = rows.cumsum(axis=1) - rows
    grid[:, :, headers.AT] = sizes.cumsum().reshape(sizes.shape) - sizes
    return grid


def _buffer(nbytes: int, space: Space) -> tuple[np.ndarray, Callable[[], Any]]:
    return buffer_for(nbytes + t.PADDING, space)


def _read(batch: ColumnChunks, chunks: np.ndarray, data: np.ndarray) -> None:
    """Read the chunks in parts short enough to share out evenly."""
    heads, chunks = chunks[chunks[:, headers.HEAD] > 0], chunks.copy()
    heads[:, headers.SIZE] = heads[:, headers.HEAD]
    chunks[:, headers.OFFSET] += chunks[:, headers.HEAD] + chunks[:, headers.GAP]
    chunks[:, headers.AT] += chunks[:, headers.HEAD]
    chunks[:, headers.SIZE] -= chunks[:, headers.HEAD]
    chunks = np.concatenate([heads, chunks])

    counts = -(-chunks[:, headers.SIZE] // PART_BYTES)
    parts = np.repeat(chunks[:, : headers.AT + 1], counts, axis=0)
    skipped = PART_BYTES * (np.arange(len(parts)) - np.repeat(counts.cumsum() - counts, counts))
    parts[:, headers.OFFSET] += skipped
    parts[:, headers.AT] += skipped
    parts[:, headers.SIZE] = np.minimum(parts[:, headers.SIZE] - skipped, PART_BYTES)
    parts = parts[np.lexsort((parts[:, headers.OFFSET], parts[:, headers.FILE]))]
    for first in range(0, len(batch.spans), _OPEN_FILES):
        with ExitStack() as stack:
            spans = batch.spans[first : first + _OPEN_FILES]
            files = np.array([stack.enter_context(span.open()) for span in spans])
            now = parts[slice(*parts[:, headers.FILE].searchsorted([first, first + len(spans)]))]
            reads = now[:, [headers.FILE, headers.AT, headers.SIZE, headers.OFFSET]].copy()
            reads[:, 0] = files[reads[:, 0] - first]
            for at in read_parts(data, reads):
                try:
                    finish_reading(data, *reads[at].tolist())
                except OSError as error:
                    file, column = now[at, headers.FILE], now[at, headers.COLUMN]
                    raise batch.damage(file, column, str(error)) from error

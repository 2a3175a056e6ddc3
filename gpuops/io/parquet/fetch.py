"""The first half of reading a batch of row groups: its pages, listed and checked."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...runtime.memory.spaces import HOST, Array, Space, to_host
from ...thread.parquet import tables as t
from ..positional import ReadError, read_parts
from . import codecs, headers
from .headers import Pages
from .stored_types import Decoding

_OPEN_FILES = 32
_TURN_BYTES = 192 << 20  # After so many, another scan may have the bus, or this one be abandoned.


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

    @property
    def nbytes(self) -> int:
        """About the size of the pages without compression, and of the columns."""
        stored = sum(int(span.chunks[:, :, headers.PLAIN_SIZE].sum()) for span in self.spans)
        return max(stored, 0) + 8 * self.size * len(self.names)

    def damage(self, file: int, column: int, what: str) -> OSError:
        """Return the error for a damaged chunk."""
        return OSError(
            f"cannot read {self.spans[file].path}: column {self.names[column]!r}: {what}"
        )


class Fetched(NamedTuple):
    """A batch's pages.

    Attributes:
        data: Their bytes.
        chunks: The surveyed chunks, by column and row group.
        columns: The table of columns, without addresses.
        usual: The columns that have nothing rare. Only their pages are listed.
    """

    batch: ColumnChunks
    data: Array
    chunks: np.ndarray
    columns: np.ndarray
    usual: list[int]
    pages: Pages


def fetch(batch: ColumnChunks, space: Space) -> Fetched:
    """Read a batch on all cores, and walk its pages."""
    grid = _chunks_of(batch)
    chunks = grid.reshape(-1, headers.CHUNK_FIELDS)
    columns = np.array([decoding.fields() for decoding in batch.decodings], np.int64)
    needs_library = chunks[:, headers.CODEC].max() > t.SNAPPY
    data = _read(batch, chunks, HOST if needs_library else space)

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
        if chunks[:, headers.HAS_CHECKSUMS].any():
            codecs.verify_checksums(to_host(data), pages)
        if needs_library:
            data = codecs.unpack(np.asarray(data), pages.table, space)
    except codecs.PageError as error:
        page = pages.table[error.args[0]]
        raise batch.damage(page[t.FILE], page[t.COLUMN], error.args[1]) from error.__cause__
    return Fetched(batch, data, grid, columns, np.flatnonzero(is_usual).tolist(), pages)


def _chunks_of(batch: ColumnChunks) -> np.ndarray:
    known = np.concatenate([span.chunks for span in batch.spans], axis=1)
    grid = np.zeros((*known.shape[:2], headers.CHUNK_FIELDS), np.int64)
    grid[:, :, : headers.FILE] = known
    rows, sizes = known[:, :, headers.ROWS], known[:, :, headers.SIZE].T
    groups = [span.chunks.shape[1] for span in batch.spans]
    grid[:, :, headers.FILE] = np.repeat(np.arange(len(groups)), groups)
    grid[:, :, headers.COLUMN] = np.arange(len(grid))[:, None]
    grid[:, :, headers.FIRST_ROW] = rows.cumsum(axis=1) - rows
    grid[:, :, headers.AT] = (sizes.cumsum().reshape(sizes.shape) - sizes).T  # as in the files
    return grid


def _read(batch: ColumnChunks, chunks: np.ndarray, space: Space) -> Array:
    """Read each chunk as two parts, which lie before and after its gap."""
    data = space.empty(chunks[:, headers.SIZE].sum() + t.PADDING, np.uint8)
    chunks = chunks.reshape(len(batch.names), -1, headers.CHUNK_FIELDS).transpose(1, 0, 2)
    files, offsets, sizes, heads, gaps = (
        chunks[:, :, field].ravel()
        for field in (headers.FILE, headers.OFFSET, headers.SIZE, headers.HEAD, headers.GAP)
    )
    parts = np.column_stack([files, offsets, heads, files, offsets + heads + gaps, sizes - heads])
    ends, start = sizes.cumsum(), 0
    while start < len(ends):
        first, at = files[start], ends[start] - sizes[start]
        stop = min(ends.searchsorted(at + _TURN_BYTES) + 1, files.searchsorted(first + _OPEN_FILES))
        with ExitStack() as stack:
            spans, now = batch.spans[first : files[stop - 1] + 1], parts[start:stop].reshape(-1, 3)
            descriptors = np.array([stack.enter_context(span.open()) for span in spans])
            now[:, 0] = descriptors[now[:, 0] - first]
            try:
                read_parts(data[at : ends[stop - 1]], now)
            except ReadError as error:
                chunk = start + error.part // 2
                raise batch.damage(files[chunk], chunk % len(batch.names), str(error)) from error
        start = stop
    return data

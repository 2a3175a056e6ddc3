"""Where a chunk's pages are in its file, so that a long row group can be read a part at a time."""

from typing import NamedTuple

import numpy as np

from ...runtime.language.core import Items, array_at, call_address, device, local_array
from ...runtime.threads.pool import run_tasks
from ...thread.parquet import tables as t
from ..positional import PREAD
from . import headers, page_header
from .stored_types import Decoding

# Only statistics of long strings make a header longer than the first of these.
_USUAL_HEADER_BYTES, _MOST_HEADER_BYTES = 256, 1 << 16
_PAGES_AT_ONCE = 1024


class PageIndex(NamedTuple):
    """A chunk, and the offset and first row of each data page and of the end."""

    chunk: np.ndarray
    offsets: np.ndarray
    rows: np.ndarray

    def covering(self, start: int, stop: int) -> np.ndarray:
        """Return the chunk of just the dictionary, and the pages that have these rows."""
        first, last = self.rows.searchsorted(start, "right") - 1, self.rows.searchsorted(stop)
        part = self.chunk.copy()
        part[headers.HEAD] = self.offsets[0] - part[headers.OFFSET]
        part[headers.GAP] = self.offsets[first] - self.offsets[0]
        part[headers.SIZE] = part[headers.HEAD] + self.offsets[last] - self.offsets[first]
        part[headers.ROWS] = self.rows[last] - self.rows[first]
        part[headers.SKIPPED_ROWS] = start - self.rows[first]
        return part


def index_pages(file: int, chunk: np.ndarray, decoding: Decoding) -> PageIndex | None:
    """Read only the headers of a chunk. Return None if one is rare or damaged."""
    column, buffer = np.array(decoding.fields()), np.empty(_MOST_HEADER_BYTES, np.uint8)
    end, found = chunk[headers.OFFSET] + chunk[headers.SIZE], []
    state = np.array([chunk[headers.OFFSET], 0, _PAGES_AT_ONCE])
    while state[2] == _PAGES_AT_ONCE:
        pages = np.empty((_PAGES_AT_ONCE, 2), np.int64)
        arguments = file, buffer.ctypes.data, int(end), int(chunk[headers.ROWS]), column
        run_tasks(_follow_headers, 1, PREAD, *arguments, state, pages)
        found.append(pages[: state[2]])
    if state[1] != chunk[headers.ROWS]:
        return None
    return PageIndex(chunk, *np.vstack([*found, state[:2]]).T)


@device
def _follow_headers(
    _: int,
    pread: int,
    file: int,
    buffer: int,
    end: int,
    rows: int,
    column: Items,
    state: Items,
    pages: Items,
) -> None:
    """List data pages from `state` on, which is an offset, a row and the number listed."""
    header, page = (
        local_array(page_header.HEADER_FIELDS, np.int64),
        local_array(t.PAGE_FIELDS, np.int64),
    )
    state[2] = 0
    while state[1] < rows and state[2] < _PAGES_AT_ONCE:
        length = np.int64(-1)
        for most in (_USUAL_HEADER_BYTES, _MOST_HEADER_BYTES):
            if length < 0:
                size = call_address(pread, file, buffer, min(most, end - state[0]), state[0])
                length = np.int64(
                    page_header.read_header(array_at(buffer), np.int64(0), size, header)
                )
        if length < 0 or headers.describe_page(header, length, column, page):
            return
        following = state[0] + length + header[page_header.COMPRESSED_SIZE]
        if following > end:
            return
        if page[t.KIND] != t.DICTIONARY:
            pages[2 * state[2]], pages[2 * state[2] + 1] = state[0], state[1]
            state[1] += page[t.COUNT]
            state[2] += 1
        state[0] = following

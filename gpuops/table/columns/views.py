"""Arrow's string views to and from strings that lie end to end. All of it runs on the host."""

from collections.abc import Sequence

import numpy as np

from ...runtime.language.core import Items, Scalar, array_at, device, is_null, load_unaligned
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import HOST, Array, absent
from ...thread.strings import Strings
from .chunks import for_each_run, running_total
from .layouts import StringColumn, ViewColumn
from .strings import copy_strings, strings_of

_VIEW_BYTES = 16
_INLINE_BYTES = 12


def strings_of_views(chunks: Sequence[ViewColumn], validity: Array | None) -> StringColumn:
    """Copy the strings of all chunks. The views of missing rows are not followed."""
    starts = running_total(map(len, chunks))
    size, anchor = int(starts[-1]), np.empty(1, np.uint8)
    views = np.array([chunk.views.ctypes.data for chunk in chunks]) - _VIEW_BYTES * starts[:-1]
    buffers = np.array([each.ctypes.data for chunk in chunks for each in chunk.buffers], np.int64)
    first_buffers = running_total(len(chunk.buffers) for chunk in chunks)
    # Counted from one address, the strings of all buffers are like those of a single array.
    strings = Strings(HOST.empty(size, np.int64), HOST.empty(size, np.int64), anchor, 0)
    present = absent(np.bool_) if validity is None else validity
    places = views, buffers, first_buffers, anchor.ctypes.data
    for_each_run(_locate, starts, places, present, strings)
    return copy_strings(strings, validity)


def views_of(column: StringColumn) -> np.ndarray:
    """Return two uint64 a row: views into `column.data`, which holds less than 2 GiB."""
    views = HOST.empty(2 * len(column), np.uint64)
    for_each(_make_view, len(column), strings_of(column), views, cost=3)
    return views


@device
def _locate(
    chunk: int, start: int, stop: int, places: tuple, present: Items, strings: Strings
) -> None:
    views, buffers, first_buffers, anchor = places
    for row in range(start, stop):
        address = views[chunk] + _VIEW_BYTES * row
        view, length, at = array_at(address), np.int64(0), address + 4
        if is_null(present) or present[row]:
            length = np.int64(load_unaligned(view, 0, np.int32))
        if length > _INLINE_BYTES:
            buffer = first_buffers[chunk] + np.int64(load_unaligned(view, 8, np.int32))
            at = buffers[buffer] + np.int64(load_unaligned(view, 12, np.int32))
        strings.starts[row], strings.stops[row] = at - anchor, at - anchor + length


@device
def _make_view(row: int, strings: Strings, views: Items) -> None:
    at: Scalar = np.int64(strings.starts[row])
    length: Scalar = np.int64(strings.length(row))
    views[2 * row] = np.uint64(length) | strings.word(at, min(length, 4)) << np.uint64(32)
    if length > _INLINE_BYTES:
        views[2 * row + 1] = np.uint64(at) << np.uint64(32)
    else:
        views[2 * row + 1] = strings.word(at + 4, max(length - 4, 0))

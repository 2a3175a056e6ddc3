"""Copying strings end to end: a thread for each short one, and many for a long one."""

import numpy as np

from ..runtime.language.core import (
    Items,
    advance,
    copy_bytes,
    device,
    load_unaligned,
    reinterpret,
    struct,
)
from ..runtime.launch.kernels import for_each, gpu_of
from ..runtime.memory.spaces import Array, to_host
from ..thread.operators import add, less
from ..thread.search import lower_bound
from ..thread.strings import Strings
from .scan import scan

_PIECE_BYTES = 1 << 12  # No thread copies across a multiple of this.


def end_to_end(strings: Strings, size: int) -> tuple[Array, Array]:
    """Return the int64 offsets and the bytes of a copy of the strings."""
    gpu = gpu_of(strings)
    offsets = gpu.empty(size + 1, np.int64)
    scan(_Lengths(strings, size), offsets, size + 1, add, np.int64(0))
    data = gpu.empty(int(to_host(offsets[size:])[0]), np.uint8)
    for_each(_copy, size, strings, offsets, data)
    for_each(_copy_rest, max(len(data) - 1, 0) // _PIECE_BYTES, strings, size, offsets, data)
    return offsets, data


@struct
class _Lengths:
    """The strings' lengths and then a zero, so that their exclusive scan ends with the total."""

    strings: Strings
    size: int

    def __getitem__(self, row: int) -> int:
        return self.strings.length(row) if row < self.size else 0


@device
def _copy(row: int, strings: Strings, offsets: Items, data: Items) -> None:
    source = advance(strings.data, strings.starts[row])
    room = _PIECE_BYTES - (offsets[row] & _PIECE_BYTES - 1)
    _copy_words(data, offsets[row], source, min(strings.length(row), room))


@device
def _copy_rest(piece: int, strings: Strings, size: int, offsets: Items, data: Items) -> None:
    """Copy the part of a string that began in an earlier piece."""
    at = (piece + 1) * _PIECE_BYTES
    row = lower_bound(offsets, size, at, less) - 1
    source = advance(strings.data, strings.starts[row] + at - offsets[row])
    _copy_words(data, at, source, min(offsets[row + 1] - at, _PIECE_BYTES))


@device
def _copy_words(data: Items, at: int, source: Items, count: int) -> None:
    """Copy to `data[at:]`. Scattered writes cost the same at any width, so most are of a word."""
    head = min(-at & 7, count)
    tail = (count - head) & 7
    copy_bytes(advance(data, at), source, head)
    for i in range(head, count - tail, 8):
        reinterpret(data, np.uint64)[(at + i) >> 3] = load_unaligned(source, i, np.uint64)
    copy_bytes(advance(data, at + count - tail), advance(source, count - tail), tail)

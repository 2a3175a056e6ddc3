"""What libraries do to pages, on host threads: checksums, and the codecs other than Snappy."""

import zlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ...runtime.language.arrays import address_of
from ...runtime.language.core import Items, advance, array_at, call_address, copy_bytes, device
from ...runtime.memory.pump import STRETCH_BYTES, fill
from ...runtime.memory.spaces import HOST, Array, Space
from ...runtime.threads.pool import split, thread_count
from ...thread.parquet import tables as t
from ..workers import Workers
from . import zstd
from .headers import Pages

_STREAMED = {t.GZIP: "gzip", t.BROTLI: "brotli", t.ZSTD: "zstd"}
_THREADED_BYTES = 1 << 18
_NO_MEMORY = -64  # as libzstd says it


class PageError(Exception):
    """A page is damaged. The arguments are its number, and how."""


def verify_checksums(data: np.ndarray, pages: Pages) -> None:
    """Raise PageError if a page has a checksum, and other bytes than that is of."""
    numbers = np.flatnonzero(pages.checksums[:, 2] >= 0)
    claims, view = pages.checksums[numbers].tolist(), data.data

    def verify(part: range) -> None:
        for at in part:
            start, stop, crc = claims[at]
            if zlib.crc32(view[start:stop]) != crc:
                raise PageError(numbers[at], "a page fails its CRC checksum")

    _share_out(verify, len(numbers), data.nbytes if claims else 0)


def unpack(data: np.ndarray, table: np.ndarray, space: Space) -> Array:
    """Return the pages in a space, and update their table. Only Snappy's stay compressed."""
    codecs, levels = table[:, t.CODEC], table[:, t.LEVELS_SIZE]
    sizes = np.where(codecs == t.SNAPPY, table[:, t.SIZE], table[:, t.PLAIN_SIZE])
    ends = np.append(0, (levels + sizes).cumsum())
    starts, library = ends[1:] - sizes, zstd.library()
    streamed = np.flatnonzero((codecs > t.SNAPPY) & ((codecs != t.ZSTD) | (library.create == 0)))
    out = (HOST if len(streamed) else space).empty(ends[-1] + t.PADDING, np.uint8)

    step = min(split(int(ends[-1]), _THREADED_BYTES // 4).length, STRETCH_BYTES)
    firsts = np.unique(np.append(ends.searchsorted(np.arange(0, ends[-1], step)), len(table)))
    made = sizes.copy()
    fill(out[: ends[-1]], ends[firsts], _unpack, library, address_of(data), table, firsts, made)
    for number in np.flatnonzero(made != sizes)[:1]:
        if made[number] == _NO_MEMORY:
            raise MemoryError("no room for ZSTD's state")
        raise PageError(number, "a page does not decompress (its ZSTD data is damaged)")

    def expand(part: range) -> None:
        for number in streamed[part]:
            page, start = table[number], starts[number]
            source = data[page[t.AT] : page[t.AT] + page[t.SIZE]]
            try:
                _stream(source, _STREAMED[page[t.CODEC]], out[start : start + sizes[number]])
            except (OSError, pa.ArrowInvalid) as error:
                raise PageError(number, f"a page does not decompress ({error})") from error

    _share_out(expand, len(streamed), sizes[streamed].sum())
    table[:, t.LEVELS], table[:, t.AT], table[:, t.SIZE] = starts - levels, starts, sizes
    table[codecs != t.SNAPPY, t.CODEC] = t.UNCOMPRESSED
    return out


@device
def _unpack(
    stretch: int,
    at: int,
    library: zstd.Library,
    data: int,
    table: Items,
    firsts: Items,
    made: Items,
) -> None:
    """Make some pages, other than streamed ones, and note the sizes that they turn out to have."""
    context = call_address(library.create) if library.create else np.int64(0)
    for number in range(firsts[stretch], firsts[stretch + 1]):
        page, size = advance(table, number * t.PAGE_FIELDS), made[number]
        copy_bytes(array_at(at), array_at(data + page[t.LEVELS]), page[t.LEVELS_SIZE])
        at, source = at + page[t.LEVELS_SIZE], data + page[t.AT]
        if page[t.CODEC] <= t.SNAPPY:
            copy_bytes(array_at(at), array_at(source), size)
        elif page[t.CODEC] == t.ZSTD and context:
            made[number] = call_address(library.decompress, context, at, size, source, page[t.SIZE])
        elif page[t.CODEC] == t.ZSTD and library.create:
            made[number] = _NO_MEMORY
        at += size
    if context:
        call_address(library.free, context)


def _stream(source: np.ndarray, codec: str, target: np.ndarray) -> None:
    """For these codecs, `Codec.decompress` would not tell if it had filled only part."""
    with pa.CompressedInputStream(pa.py_buffer(source), codec) as stream:
        if stream.readinto(target) != len(target) or stream.read(1):
            raise OSError("it has another size than its header says")


def _share_out(work: Callable[[range], None], count: int, nbytes: int) -> None:
    if nbytes < _THREADED_BYTES:
        return work(range(count))
    runs = split(count, 1).count * 2
    with Workers(thread_count(), "gpuops-codec") as pool:
        list(pool.map(work, (range(first, count, runs) for first in range(runs))))

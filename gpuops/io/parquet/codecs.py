"""What libraries do to pages, on host threads: checksums, and the codecs other than Snappy."""

import zlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ...runtime.language.core import Items, advance, array_at, copy_bytes, device
from ...runtime.threads.pool import run_tasks, split, thread_count
from ...thread.parquet import tables as t
from ..workers import Workers
from . import zstd
from .headers import Pages

_STREAMED = {t.GZIP: "gzip", t.BROTLI: "brotli", t.ZSTD: "zstd"}
_THREADED_BYTES = 1 << 18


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


def unpacked_size(table: np.ndarray) -> int:
    """Return the bytes that `unpack` writes."""
    return int(_unpacked_sizes(table).sum() + table[:, t.LEVELS_SIZE].sum())


def unpack(data: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """Move the pages to `out`, and update their table. Only Snappy's stay compressed."""
    sizes = _unpacked_sizes(table)
    starts = (sizes + table[:, t.LEVELS_SIZE]).cumsum() - sizes
    targets, codecs = out.ctypes.data + starts, table[:, t.CODEC]
    jobs = np.column_stack([targets, sizes, data.ctypes.data + table[:, t.AT], table[:, t.SIZE]])

    levels = table[:, t.LEVELS_SIZE]
    copies = np.column_stack([targets - levels, levels, data.ctypes.data + table[:, t.LEVELS]])
    copies = np.concatenate([copies[levels > 0], jobs[codecs <= t.SNAPPY, :3]])
    run_tasks(_copy, len(copies), copies.ravel())
    streamed = np.flatnonzero(codecs > t.SNAPPY)
    if len(numbers := np.flatnonzero(codecs == t.ZSTD)) and zstd.addresses():
        streamed = np.setdiff1d(streamed, numbers)
        for number in numbers[zstd.decompress(jobs[numbers]) != sizes[numbers]][:1]:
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


@device
def _copy(task: int, copies: Items) -> None:
    copy = advance(copies, 3 * task)
    copy_bytes(array_at(copy[0]), array_at(copy[2]), copy[1])


def _unpacked_sizes(table: np.ndarray) -> np.ndarray:
    return np.where(table[:, t.CODEC] == t.SNAPPY, table[:, t.SIZE], table[:, t.PLAIN_SIZE])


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

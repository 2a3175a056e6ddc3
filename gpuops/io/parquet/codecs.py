"""What libraries do to pages, on host threads: checksums, and the codecs other than Snappy."""

import zlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ...runtime.threads.pool import split, thread_count
from ...thread.parquet import tables as t
from ..workers import Workers
from .headers import Pages

_STREAMED = {t.GZIP: "gzip", t.BROTLI: "brotli"}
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
    fields = table[:, [t.CODEC, t.LEVELS, t.LEVELS_SIZE, t.AT, t.SIZE]]
    jobs = np.column_stack([fields, starts, sizes]).tolist()

    def move(part: range) -> None:
        zstd = pa.Codec("zstd")
        for number in part:
            codec, levels, levels_size, at, size, start, room = jobs[number]
            out[start - levels_size : start] = data[levels : levels + levels_size]
            source, target = data[at : at + size], out[start : start + room]
            try:
                if codec == t.ZSTD:
                    target[:] = np.frombuffer(zstd.decompress(source, room), np.uint8)
                elif codec in _STREAMED:
                    _stream(source, _STREAMED[codec], target)
                else:
                    target[:] = source
            except (OSError, pa.ArrowInvalid) as error:
                raise PageError(number, f"a page does not decompress ({error})") from error

    _share_out(move, len(jobs), out.nbytes)
    table[:, t.LEVELS], table[:, t.AT] = starts - table[:, t.LEVELS_SIZE], starts
    table[:, t.SIZE] = sizes
    table[table[:, t.CODEC] != t.SNAPPY, t.CODEC] = t.UNCOMPRESSED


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

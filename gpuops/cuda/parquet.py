"""Parquet pages on a GPU: a warp decompresses each 64 KiB, and then a block decodes each page."""

from typing import Any

import numpy as np

from ..block.chains import share_chain
from ..block.scan import exclusive_sum
from ..runtime.language import simt
from ..runtime.language.core import Items, Scalar, advance, array_at, device, reinterpret, struct
from ..runtime.launch.kernels import gpu_of, launch
from ..runtime.memory.gpu import BlockShape
from ..runtime.memory.spaces import Array
from ..thread.parquet import tables as t
from ..thread.parquet.pages import decode_page, note_fault
from ..thread.parquet.runs import Lookup, unpack_singly
from ..thread.snappy import BLOCK_BYTES
from .snappy import decompress, find_blocks, word_at

_FINDING, _EXPANDING, _DECODING = BlockShape(512), BlockShape(64, 16), BlockShape(128, 8)
_EXPANDING_WARPS = _EXPANDING.threads // 32


def decode(pages: np.ndarray, dictionaries: int, columns: Array) -> None:
    """Decode a table of pages on the host, of which the first few are the dictionaries."""
    gpu = gpu_of(columns)
    packed = np.flatnonzero(pages[:, t.CODEC] == t.SNAPPY)
    counts = np.maximum(-(-pages[packed, t.PLAIN_SIZE] // BLOCK_BYTES), 1)
    firsts, owners = counts.cumsum() - counts, np.repeat(np.arange(len(packed)), counts)
    parts = [pages.ravel(), packed, firsts, owners, np.full(len(owners), -1), 0 * packed]
    uploaded, ends = gpu.put(np.concatenate(parts)), np.cumsum([len(part) for part in parts])
    table, *lists = (uploaded[end - len(part) : end] for part, end in zip(parts, ends, strict=True))

    if len(packed):
        streams = _Streams(t.Tables(table, columns), *lists)
        if len(owners) > len(packed):
            launch(gpu, _find, len(packed), _FINDING, streams)
        for kernel, count in (_expand_block, len(owners)), (_expand_page, len(packed)):
            launch(gpu, kernel, -(-count // _EXPANDING_WARPS), _EXPANDING, streams, count)
    for first, stop in (0, dictionaries), (dictionaries, len(pages)):
        tables = t.Tables(table[first * t.PAGE_FIELDS :], columns)
        launch(gpu, _decode, stop - first, _DECODING, tables)


@struct
class _Streams:
    """The pages that Snappy has compressed, and their blocks.

    Attributes:
        numbers: Each stream's page.
        firsts: Each stream's first block.
        owners: Each block's stream.
        starts: Where each block's tags start in its stream, or -1.
        retries: For each stream, whether its blocks have failed to stand alone.
    """

    tables: t.Tables
    numbers: Items
    firsts: Items
    owners: Items
    starts: Items
    retries: Items

    def page(self, stream: Scalar) -> Items:
        return self.tables.page(self.numbers[stream])


@device
def _find(streams: _Streams) -> None:
    page, first = streams.page(simt.block_index()), streams.firsts[simt.block_index()]
    count = (page[t.PLAIN_SIZE] + BLOCK_BYTES - 1) // BLOCK_BYTES
    if count > 1:
        find_blocks(page[t.AT], page[t.AT] + page[t.SIZE], advance(streams.starts, first), count)


@device
def _expand_block(streams: _Streams, count: Scalar) -> None:
    block = np.int64(simt.block_index() * simt.block_warps() + simt.warp_index())
    if block >= count:
        return
    stream = streams.owners[block]
    page, out = streams.page(stream), (block - streams.firsts[stream]) * BLOCK_BYTES
    left = page[t.PLAIN_SIZE] - out
    start = streams.starts[block] if out else 0
    stop = streams.starts[block + 1] if left > BLOCK_BYTES else page[t.SIZE]
    plain, room = array_at(page[t.PLAIN] + out), np.int32(min(left, BLOCK_BYTES))
    size = np.int32(stop - start)
    if start < 0 or size < 0 or not decompress(page[t.AT] + start, size, plain, room):
        streams.retries[stream] = 1


@device
def _expand_page(streams: _Streams, count: Scalar) -> None:
    stream = np.int64(simt.block_index() * simt.block_warps() + simt.warp_index())
    if stream >= count or not streams.retries[stream]:
        return
    page = streams.page(stream)
    size, room = np.int32(page[t.SIZE]), np.int32(page[t.PLAIN_SIZE])
    if not decompress(page[t.AT], size, array_at(page[t.PLAIN]), room):
        note_fault(page, streams.tables.column(page), t.BAD_SNAPPY)


@device
def _decode(tables: t.Tables) -> None:
    page = tables.page(simt.block_index())
    decode_page(_Block(), page, tables.column(page))


@struct
class _Block:
    """The threads of a block, as a team."""

    @property
    def rank(self) -> Scalar:
        return np.int64(simt.thread_index())

    @property
    def size(self) -> Scalar:
        return np.int64(simt.block_threads())

    def word(self, address: Scalar) -> np.uint64:
        return word_at(address)

    def unpack(self, at: int, width: Scalar, count: Scalar, lookup: Lookup) -> bool:
        return unpack_singly(self, at, width, np.int64(0), count, lookup)

    def copy(self, target: int, source: int, count: Scalar) -> None:
        # Whole words where the target is aligned, and single bytes at both ends.
        head = min(-target & 7, count)
        words, i = reinterpret(array_at(target + head), np.uint64), self.rank
        while i < (count - head) >> 3:
            words[i] = word_at(source + head + 8 * i)
            i += self.size
        if self.rank < min(count, 8):
            for end in (self.rank, count - 1 - self.rank):
                array_at(target)[end] = array_at(source)[end]

    def sync(self) -> None:
        simt.barrier()

    def sums(self, value: Scalar) -> tuple[Scalar, Scalar]:
        return exclusive_sum(value)

    def share(self, chain: Any, start: int, end: int) -> tuple[Scalar, ...]:
        return share_chain(chain, start, end)

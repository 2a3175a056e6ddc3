"""The shape of each kernel's tiles, as measured on an H100."""

import functools
from typing import NamedTuple

from ..runtime.gpu import BlockShape
from ..runtime.language import static


class Tile(NamedTuple):
    """A block's shape, and the items that each of its threads holds."""

    block: BlockShape
    per_thread: static

    @property
    def size(self) -> int:
        """The items in one tile."""
        return self.block.threads * self.per_thread

    def count(self, items: int) -> int:
        """Return the tiles that `items` need."""
        return -(-items // self.size)


def tile(threads: int, per_thread: int, resident: int = 1) -> Tile:
    """Describe a tile. `resident` blocks must fit the registers of one multiprocessor."""
    return Tile(BlockShape(threads, resident), static(per_thread))


SELECT = tile(256, 16, 4)
HISTOGRAM = tile(512, 8, 2)
WIDE_HISTOGRAM = tile(1024, 16)
DIGIT_COUNTS = tile(512, 8, 2)
SHORT_RUNS = tile(256, 8, 4)

# By the bytes of a key and its value. The first that fits the GPU's shared memory is used.
_RADIX_PASS = {
    4: [tile(384, 20, 3)],
    8: [tile(384, 14, 3)],
    12: [tile(384, 12, 3), tile(256, 12, 2)],
    16: [tile(384, 8, 3)],
}


@functools.cache
def radix_pass(pair_bytes: int, shared_bytes: int) -> Tile:
    """Return the tile of one Onesweep pass."""
    choices = _RADIX_PASS[-(-pair_bytes // 4) * 4]
    return next(t for t in choices if _sorting_bytes(t, pair_bytes) <= shared_bytes)


@functools.cache
def segment_classes(pair_bytes: int, shared_bytes: int) -> tuple[Tile, ...]:
    """Return the tiles that sort one segment each, from the smallest to the largest."""
    per_thread = 16 if pair_bytes <= 8 else 8
    largest = (tile(threads, per_thread, 1024 // threads) for threads in (512, 256))
    fitting = next(t for t in largest if _sorting_bytes(t, pair_bytes) <= shared_bytes)
    return tile(32, per_thread, 16), tile(128, per_thread, 6), fitting


def _sorting_bytes(shape: Tile, pair_bytes: int) -> int:
    counters, offsets_and_rest = shape.block.threads * 32, 2560
    return shape.size * pair_bytes + counters + offsets_and_rest


@functools.cache
def scan(item_bytes: int) -> Tile:
    """Return the tile of a scan, by key or not."""
    return tile(
        256,
        min(15, 120 // item_bytes - 1 | 1) if item_bytes < 64 else 1,
        4 if item_bytes <= 8 else 2,
    )


@functools.cache
def reduce(item_bytes: int) -> Tile:
    """Return the tile of a reduction."""
    return tile(256, max(min(16, 64 // item_bytes), 1), 4 if item_bytes <= 16 else 2)


@functools.cache
def merge(item_bytes: int) -> Tile:
    """Return the tile of a merge. An odd share a thread keeps shared memory free of conflicts."""
    return tile(256, max(min(17, 72 // item_bytes) - 1, 0) | 1, 4 if item_bytes <= 16 else 2)

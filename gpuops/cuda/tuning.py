"""The shape of each kernel's tiles, as measured on an H100."""

import functools
from typing import NamedTuple

from ..runtime.errors import DeviceMemoryError
from ..runtime.language.core import static
from ..runtime.memory.gpu import BlockShape


class Tile(NamedTuple):
    """A block's shape, and the items that each of its threads holds."""

    block: BlockShape
    per_thread: static
    size: int  # The items in one tile.

    def count(self, items: int) -> int:
        """Return the tiles that `items` need."""
        return -(-items // self.size)


def tile(threads: int, per_thread: int, resident: int = 1) -> Tile:
    """Describe a tile. `resident` blocks must fit the registers of one multiprocessor."""
    return Tile(BlockShape(threads, resident), static(per_thread), threads * per_thread)


SELECT_BY_STORED_FLAGS = tile(512, 32, 3)
SELECT = tile(512, 16, 3)  # Smaller, so that items read for their flags are still in the L2 cache.
MARK, COMPACT = tile(512, 16, 2), BlockShape(128, 8)
HISTOGRAM = tile(512, 16, 3)
SPARSE_HISTOGRAM = tile(512, 8, 4)
WIDE_HISTOGRAM = tile(1024, 16)
SHORT_RUNS = tile(256, 8, 5)

# By the bytes of a key and its value. The first that fits the GPU's shared memory is used.
_RADIX_PASS = {
    4: [tile(384, 20, 3)],
    8: [tile(512, 16, 2), tile(384, 14, 2)],
    12: [tile(512, 12, 2), tile(256, 16, 2)],
    16: [tile(512, 11, 2), tile(256, 12, 2)],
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
def scan(item_bytes: int, by_key: bool, shared_bytes: int) -> Tile:
    """Return the tile of a scan. Large ones spread the cost of the look-back."""
    per_thread = _odd_share(120 if by_key else 184, item_bytes, 23)
    threads = _scanning_threads(32 * per_thread * item_bytes, item_bytes, shared_bytes)
    return tile(threads, per_thread, 3 if item_bytes <= 8 else 2)


class Walk(NamedTuple):
    """How the warps of a reduce-by-key go through their rows.

    Attributes:
        largest: The largest tile.
        at_once: The neighbouring items that a lane loads at once.
        held: The runs that a warp holds in shared memory.
    """

    largest: Tile
    at_once: static
    held: static


@functools.cache
def runs(item_bytes: int, run_bytes: int, shared_bytes: int) -> Walk:
    """Return the walk of a reduce-by-key."""
    if _suits_long_walks(run_bytes, item_bytes, shared_bytes):
        return Walk(tile(128, 64, 6), static(4), static(384))
    held = max(4096 // run_bytes, 1)
    threads = _scanning_threads(held * run_bytes, item_bytes, shared_bytes)
    largest = tile(threads, 32, 3 if item_bytes <= 8 else 2)
    return Walk(largest, static(4 if item_bytes <= 32 else 2), static(held))


@functools.cache
def lengths(item_bytes: int, run_bytes: int, shared_bytes: int) -> Walk:
    """Return the walk of a run-length encode, which needs fewer registers."""
    if _suits_long_walks(run_bytes, item_bytes, shared_bytes):
        return Walk(tile(256, 64, 4), static(4), static(384))
    return runs(item_bytes, run_bytes, shared_bytes)


def _suits_long_walks(run_bytes: int, item_bytes: int, shared_bytes: int) -> bool:
    """They wait less often, but 32 warps hold up to 192 KB of runs."""
    return item_bytes <= 8 and run_bytes <= 16 and shared_bytes >= 200 << 10


@functools.cache
def reduce(item_bytes: int) -> Tile:
    """Return the tile of a reduction."""
    return tile(256, max(min(16, 64 // item_bytes), 1), 4 if item_bytes <= 16 else 2)


@functools.cache
def merge(item_bytes: int, shared_bytes: int) -> Tile:
    """Return the tile of a merge, which is held in shared memory."""
    per_thread = _odd_share(100 if item_bytes <= 4 else 72, item_bytes, 25)
    threads = _fitting_threads(32 * per_thread * item_bytes, shared_bytes - 128, item_bytes)
    return tile(threads, per_thread, 4 if item_bytes <= 16 else 2)


@functools.cache
def merge_sort(item_bytes: int, shared_bytes: int) -> Tile:
    """Return the tile that is sorted before any merge. It is a power of two of a merge's tiles."""
    merged = merge(item_bytes, shared_bytes)
    tiles = 2 if item_bytes <= 4 else 4
    if item_bytes > 16 or tiles * merged.size * item_bytes > shared_bytes:
        return merged
    return tile(tiles * merged.block.threads, merged.per_thread, 4 // tiles)


def _scanning_threads(warp_bytes: int, item_bytes: int, shared_bytes: int) -> int:
    """A scan also keeps a total with a count for each warp, and eight for the look-back."""
    total_bytes, padding = item_bytes + 16, 128
    room = shared_bytes - 8 * total_bytes - padding
    return _fitting_threads(warp_bytes + total_bytes, room, item_bytes)


def _fitting_threads(warp_bytes: int, room: int, item_bytes: int) -> int:
    """Return 256 threads, or fewer if their warps need more shared memory than there is."""
    for warps in (8, 4, 2, 1):
        if warps * warp_bytes <= room:
            return 32 * warps
    raise DeviceMemoryError(f"items of {item_bytes:,} bytes do not fit this GPU's shared memory")


def _odd_share(thread_bytes: int, item_bytes: int, most: int) -> int:
    """An odd number of items for each thread keeps shared memory free of bank conflicts."""
    return max(min(thread_bytes // item_bytes, most) - 1, 0) | 1

"""Building a hash table of the distinct keys. Internal, unchecked."""

from dataclasses import dataclass

import numpy as np

from ..runtime import options
from ..runtime.language.core import Items, device, struct
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import Array, space_of, to_host
from ..thread.hash_table import CACHED_SLOTS, NARROW_ROWS, HashTable, Insertion, Keys, row_of
from ..thread.iterators import Counting
from .cardinality import estimate_with_long_tail
from .unchecked import backend, select

_FEWEST_SLOTS = 1 << 10
# The least and the most slots for each key, and how many a cache holds. In a cache a table may as
# well be sparse: long probes cost a CPU wrong guesses, and hold up a GPU's whole warp.
_ON_CPU, _ON_GPU = (2, 32, CACHED_SLOTS), (1.5, 8, 1 << 21)
_PROBES_WHEN_CROWDED = 128


@dataclass(frozen=True)
class Distinct:
    """The distinct keys: `rows` has the first row of each, in no particular order."""

    rows: Array
    slots: Array
    slot_of_row: Array
    capacity: int

    def number(self, order: Array) -> Array:
        """Return for each row the position of its key in `rows[order]`. Can be called once."""
        ids = self.slot_of_row
        numbers = space_of(ids).empty(self.capacity, ids.dtype)
        for_each(_number_slot, len(order), order, self.slots, numbers, cost=4)
        for_each(_renumber_row, len(ids), ids, numbers, cost=2)
        return ids


def id_dtype(count: int) -> type[np.signedinteger]:
    """Return the narrowest of int32 and int64 that can number `count` things."""
    return np.int32 if count <= 1 << 31 else np.int64


def build(keys: Keys, size: int, expected: int) -> tuple[HashTable, Array]:
    """Return a table of the keys and each row's slot. It grows if `expected` keys are too few."""
    space = space_of(keys)
    entry = np.uint32 if space.on_gpu and size <= NARROW_ROWS else np.uint64
    least, most, cached = _ON_GPU if space.on_gpu else _ON_CPU
    if space.on_gpu and options.device_memory_limit() is not None:
        most = 2
    while True:
        wanted = max(int(least * expected), min(most * expected, cached))
        bits = (max(_FEWEST_SLOTS, wanted) - 1).bit_length()
        capacity = 1 << bits
        table = HashTable(keys, space.zeros(capacity, entry), capacity - 1, np.uint64(64 - bits))
        slot_of_row, crowded = space.empty(size, id_dtype(capacity)), space.zeros(1, np.int32)
        holds_all = capacity >= int(least * size)
        probes = capacity if holds_all else _PROBES_WHEN_CROWDED
        backend("hash_table", keys).fill(Insertion(table, probes, slot_of_row, crowded), expected)
        if holds_all or not to_host(crowded)[0]:
            return table, slot_of_row
        expected = min(size, max(2 * capacity, estimate_with_long_tail(keys, size)))


def find_distinct(keys: Keys, size: int, expected: int) -> Distinct:
    """Find the distinct keys among `size` rows, given a guess at how many there are."""
    table, slot_of_row = build(keys, size, expected)
    capacity = table.last_slot + 1
    slots, rows = select((Counting(0), _Rows(table.slots)), table.slots, capacity)
    return Distinct(rows, slots, slot_of_row, capacity)


@struct
class _Rows:
    slots: Items

    def __getitem__(self, slot: int) -> int:
        return row_of(self.slots[slot])


@device
def _number_slot(position: int, order: Items, slots: Items, numbers: Items) -> None:
    numbers[slots[order[position]]] = position


@device
def _renumber_row(row: int, ids: Items, numbers: Items) -> None:
    ids[row] = numbers[ids[row]]

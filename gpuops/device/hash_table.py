"""A hash table of distinct keys, filled by all threads at once. Internal, unchecked.

A slot holds no key, only some bits of its hash and the lowest row that has it, so one table
serves keys of any kind (see `thread.hashes`). Which slot a key gets depends on the threads'
timing; the set of rows in the table does not.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..runtime import atomic
from ..runtime.language import Items, Scalar, device, prefetch, struct
from ..runtime.launch import for_each
from ..runtime.memory import Array, space_of, to_host
from ..thread.hashes import scattered_row
from ..thread.iterators import Counting
from .unchecked import select

Keys = Any

_ROW_BITS = 40
_ROW_MASK = np.uint64((1 << _ROW_BITS) - 1)
_FEWEST_SLOTS = 1 << 10
_PROBES_WHEN_CROWDED = 128
_UNSAMPLED_ROWS = 1 << 12
_CACHED_SLOTS = 1 << 14
_ROWS_AHEAD = 8
_COST = 10


@struct
class HashTable:
    """Open addressing with linear probing. An empty slot is 0, so rows are stored plus one."""

    keys: Keys
    slots: Items
    last_slot: int
    shift: np.uint64

    def home(self, code: np.uint64) -> Scalar:
        """Return the first slot to try for a hash."""
        return np.int64(code >> self.shift)

    def prefetch(self, hashes: Items, row: int) -> None:
        """Fetch what rows to come will read, one link of the chain at a time: slot, then key."""
        prefetch(self.slots, self.home(hashes[row + 3 * _ROWS_AHEAD]))
        self.keys.prefetch(
            max(_row_of(self.slots[self.home(hashes[row + 2 * _ROWS_AHEAD])]), 0),
            max(_row_of(self.slots[self.home(hashes[row + _ROWS_AHEAD])]), 0),
        )

    def holds(self, found: np.uint64, entry: np.uint64, keys: Keys, row: int) -> Scalar:
        """Return whether the entry `found` stands for the same key as `entry` does."""
        return (found ^ entry) <= _ROW_MASK and keys.equals(row, self.keys, _row_of(found))

    def insert(self, row: int, code: np.uint64, probes: int) -> int:
        """Return the slot of this row's key, or -1 if `probes` slots were all taken."""
        slot, entry = self.home(code), _entry(code, row)
        for _ in range(probes):
            # Most rows find their key with a lower row, and so write nothing.
            found = atomic.load(self.slots, slot)
            if found == 0:
                found = atomic.compare_and_swap(self.slots, slot, np.uint64(0), entry)
                if found == 0:
                    return slot
            if self.holds(found, entry, self.keys, row):
                if entry < found:
                    atomic.minimum(self.slots, slot, entry)
                return slot
            slot = (slot + 1) & self.last_slot
        return -1

    def find(self, keys: Keys, row: int) -> int:
        """Return the table's lowest row with the key that `row` has in `keys`, or -1."""
        code = keys.hash(row)
        slot, entry = self.home(code), _entry(code, row)
        for _ in range(self.last_slot + 1):  # A table sized by a guess may have no empty slot.
            found = self.slots[slot]
            if found == 0 or self.holds(found, entry, keys, row):
                return _row_of(found)
            slot = (slot + 1) & self.last_slot
        return -1


@device
def _entry(code: np.uint64, row: int) -> np.uint64:
    return (code << _ROW_BITS) | np.uint64(row + 1)


@device
def _row_of(entry: np.uint64) -> Scalar:
    return np.int64(entry & _ROW_MASK) - 1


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
    hashes = space.empty(size, np.uint64)
    for_each(_hash_row, size, keys, hashes, cost=2)
    while True:
        # While it fits the cache a table may as well be sparse, which saves mispredicted probes.
        wanted = min(2 * size, max(2 * expected, min(32 * expected, _CACHED_SLOTS)))
        bits = (max(_FEWEST_SLOTS, wanted) - 1).bit_length()
        capacity = 1 << bits
        table = HashTable(
            keys, space.zeros(capacity, np.uint64), capacity - 1, np.uint64(64 - bits)
        )
        slot_of_row, crowded = space.empty(size, id_dtype(capacity)), space.zeros(1, np.int32)
        holds_all = capacity >= 2 * size
        probes = capacity if holds_all else _PROBES_WHEN_CROWDED
        prefetched = size - 3 * _ROWS_AHEAD if capacity > _CACHED_SLOTS else 0
        job = _Insertion(hashes, probes, prefetched, slot_of_row, crowded)
        for_each(_insert_row, size, table, job, cost=_COST)
        if holds_all or not to_host(crowded)[0]:
            return table, slot_of_row
        expected = max(2 * capacity, _estimate_with_long_tail(keys, size))


def find_distinct(keys: Keys, size: int, expected: int) -> Distinct:
    """Find the distinct keys among `size` rows, given a guess at how many there are."""
    table, slot_of_row = build(keys, size, expected)
    capacity = table.last_slot + 1
    slots, rows = select((Counting(0), _Rows(table.slots)), table.slots, capacity)
    return Distinct(rows, slots, slot_of_row, capacity)


def estimate_distinct(keys: Keys, size: int, most: int | None = None) -> int:
    """Guess the number of distinct keys from how often a sample repeats itself.

    The guess may be rough if it is above `most`.
    """
    if size <= _UNSAMPLED_ROWS:
        return size
    return min(size, unseen_included(_sampled_hashes(keys, size, most)))


def _estimate_with_long_tail(keys: Keys, size: int) -> int:
    """Guess again by Heaps' law, for keys such as words, of which most are very rare."""
    sample = _sampled_hashes(keys, size)
    repeats = np.unique_counts(sample).counts
    return int(len(repeats) * (size / len(sample)) ** np.mean(repeats == 1))


def _sampled_hashes(keys: Keys, size: int, most: int | None = None) -> np.ndarray:
    # Even if all rows differ, a sample of this size draws about 18 of them twice.
    sampled = min(6 * math.isqrt(size), max(_UNSAMPLED_ROWS, 16 * (most or size)))
    hashes = space_of(keys).empty(sampled, np.uint64)
    for_each(_hash_sample, len(hashes), keys, size, hashes, cost=_COST)
    return to_host(hashes)


def unseen_included(sample: np.ndarray) -> int:
    """Return Chao's estimate of the distinct values in the population of a random sample."""
    repeats = np.unique_counts(sample).counts
    once, twice = np.count_nonzero(repeats == 1), np.count_nonzero(repeats == 2)
    return len(repeats) + int(once * (once - 1) // (2 * (twice + 1)))


@struct
class _Rows:
    slots: Items

    def __getitem__(self, slot: int) -> int:
        return _row_of(self.slots[slot])


@struct
class _Insertion:
    hashes: Items
    probes: int
    prefetched_rows: int
    slot_of_row: Items
    crowded: Items


@device
def _insert_row(row: int, table: HashTable, job: _Insertion) -> None:
    if row < job.prefetched_rows:
        table.prefetch(job.hashes, row)
    # A plain read, which a GPU serves from a near cache. A stale one costs only time.
    if job.crowded[0] == 0:
        slot = table.insert(row, job.hashes[row], job.probes)
        job.slot_of_row[row] = slot
        if slot < 0:
            job.crowded[0] = 1


@device
def _hash_row(row: int, keys: Keys, hashes: Items) -> None:
    hashes[row] = keys.hash(row)


@device
def _hash_sample(i: int, keys: Keys, size: int, hashes: Items) -> None:
    hashes[i] = keys.hash(scattered_row(i, size))


@device
def _number_slot(position: int, order: Items, slots: Items, numbers: Items) -> None:
    numbers[slots[order[position]]] = position


@device
def _renumber_row(row: int, ids: Items, numbers: Items) -> None:
    ids[row] = numbers[ids[row]]

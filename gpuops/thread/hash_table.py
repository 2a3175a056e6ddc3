"""A hash table of distinct keys, which all threads fill at once.

A slot holds no key, only some bits of its hash and the lowest row that has it, so one table
serves keys of any kind (see `hashes`). Which slot a key gets depends on the threads' timing; the
set of rows in the table does not.
"""

from typing import Any

import numpy as np

from ..runtime.language import atomic
from ..runtime.language.core import Items, Scalar, bit_width, device, item_type, struct, type_of
from .string_teams import Searcher

Keys = Any

CACHED_SLOTS = 1 << 14
NARROW_ROWS = (1 << 24) - 1  # Up to so many rows, slots may be uint32 rather than uint64.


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

    def is_alike(self, found: Scalar, code: np.uint64) -> Scalar:
        """Return whether the entry `found` has the bits of this hash."""
        return (found ^ self._entry(code, 0)) <= _row_mask(found)

    def insert(self, row: int, code: np.uint64, probes: int, team: Searcher) -> int:
        """Return the slot of this row's key, or -1 if `probes` slots were all taken."""
        slot, entry = self.home(code), self._entry(code, row)
        while probes > 0:
            # Most rows find their key with a lower row, and so write nothing. A stale read
            # costs only an atomic, since a slot never changes its key.
            slot, found, probes = self._next_alike(slot, entry, probes)
            if found == 0:
                found = atomic.compare_and_swap(self.slots, slot, type_of(entry)(0), entry)
            slot, found, probes = team.agree(slot), team.agree(found), team.agree(probes)
            if found == 0:
                return slot
            if self._holds(found, entry, self.keys.shared_by(team), row):
                if entry < found:
                    atomic.minimum(self.slots, slot, entry)
                return slot
            slot = (slot + 1) & self.last_slot
        return -1

    def find(self, keys: Keys, row: int) -> int:
        """Return the table's lowest row with the key that `row` has in `keys`, or -1."""
        code, probes = keys.hash(row), self.last_slot + 1  # There may be no empty slot.
        slot, entry = self.home(code), self._entry(code, 0)
        while probes > 0:
            slot, found, probes = self._next_alike(slot, entry, probes)
            if found == 0 or self._holds(found, entry, keys, row):
                return row_of(found)
            slot = (slot + 1) & self.last_slot
        return -1

    def _next_alike(self, slot: Scalar, entry: Scalar, probes: int) -> Scalar:
        """Go on to an empty slot, one with the same bits of hash, or the last of the `probes`.

        With this as a loop of its own, the lanes of a warp all compare their keys at once.
        """
        found = self.slots[slot]
        while (probes > 1) & (found != 0) & ((found ^ entry) > _row_mask(found)):
            slot, probes = (slot + 1) & self.last_slot, probes - 1
            found = self.slots[slot]
        return slot, found, probes - 1

    def _holds(self, found: Scalar, entry: Scalar, keys: Keys, row: int) -> Scalar:
        """Return whether the entry `found` stands for the same key as `entry` does."""
        return (found ^ entry) <= _row_mask(found) and keys.equals(row, self.keys, row_of(found))

    def _entry(self, code: np.uint64, row: int) -> Scalar:
        kind = item_type(self.slots)
        return kind(code << _row_bits(kind(0)) | np.uint64(row + 1))


@struct
class Insertion:
    """Puts rows into a table and notes their slots, until one finds none in so many `probes`."""

    table: HashTable
    probes: int
    slot_of_row: Items
    crowded: Items

    def is_given_up(self) -> bool:
        """A plain read, which a GPU serves from a near cache. A stale one costs only time."""
        return self.crowded[0] != 0

    def add(self, row: int, code: np.uint64, team: Searcher) -> int:
        """Insert a row that has this hash, and return its slot or -1."""
        slot = self.table.insert(row, code, self.probes, team)
        self.slot_of_row[row] = slot
        if slot < 0:
            self.crowded[0] = 1
        return slot


@device
def _row_bits(entry: Scalar) -> np.uint64:
    """Return 40 of 64 bits, or 24 of 32."""
    return np.uint64(bit_width(entry) // 2 + 8)


@device
def _row_mask(entry: Scalar) -> Scalar:
    return type_of(entry)((np.uint64(1) << _row_bits(entry)) - 1)


@device
def row_of(entry: Scalar) -> Scalar:
    """Return the row that a slot holds, or -1 if it is empty."""
    return np.int64(entry & _row_mask(entry)) - 1

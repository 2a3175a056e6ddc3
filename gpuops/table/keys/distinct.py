"""Distinct rows: the rows of each key bid for one slot, and all but the winner are repeats.

Keys need no order here, so unlike a groupby this never sorts, however many of them there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...device.cardinality import estimate_distinct
from ...device.hash_table import build, id_dtype
from ...device.unchecked import raw, rows_where
from ...runtime.language import atomic
from ...runtime.language.core import Items, Scalar, device, prefetch, struct, type_of
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array
from ...thread.hash_table import HashTable, Keys, row_of
from ...thread.hashes import WordKeys
from ..columns.layouts import FixedColumn, Loaded, StringColumn
from ..columns.strings import strings_of
from ..specs import Equality, Keep, Ordering
from .encoder import encode

# Up to this many slots a row, a key's code is its slot: no more memory than hashing takes.
DIRECT_SLOTS = 6
_CROWDED_ROWS = 6  # From this many rows a slot on, most rows lose at once and write nothing.
_WORDS_AT_ONCE = 4
_ROWS_AHEAD = 16
# A GPU takes the bids for as many slots at a time as its cache holds, if a few passes will do.
_CACHED_BYTES, _MOST_PASSES = 28 << 20, 6


def is_kept(keys: Sequence[Loaded], keep: Keep, equality: Equality = Equality.VALUE) -> Array:
    """Return whether each row is the first, the last or (`Keep.NONE`) the only one of its key."""
    size, space = len(keys[0]), keys[0].space
    if size == 0:
        return space.empty(0, np.bool_)
    slot_of_row, count, table = slots_of(keys, equality)
    if table is not None and keep is Keep.FIRST:  # which is the row that the table holds
        kept = space.zeros(size, np.bool_)
        for_each(_mark_held, count, table.slots, kept, cost=3)
        return kept
    bids = _Bids(slot_of_row, space.zeros(count, id_dtype(size + 1)), size, keep is Keep.LAST)
    are_many = count * _CROWDED_ROWS > size
    if space.on_gpu:
        passes = -(-bids.highest.nbytes // _CACHED_BYTES)
        share = -(-count // (passes if passes <= _MOST_PASSES else 1))
        for first in range(0, count, share):
            for_each(_bid_within, size, bids, first, share)
    else:
        if are_many:
            for_each(_bid_unguarded, size, bids, cost=2)
        for_each(_bid, size, bids, cost=4)
    if keep is Keep.NONE:
        for_each(_void_contested, size, bids, cost=3)
    if are_many and not space.on_gpu:
        kept = space.empty(size, np.bool_)
        for_each(_mark_if_winner, size, bids, kept, cost=3)
    else:
        kept = space.zeros(size, np.bool_)
        for_each(_mark_winner, count, bids, kept, cost=3)
    return kept


def first_rows(keys: Sequence[Loaded], equality: Equality = Equality.VALUE) -> Array:
    """Return the int64 row at which each distinct key first appears, ascending."""
    return rows_where(is_kept(keys, Keep.FIRST, equality), len(keys[0]))


class KeySlots(NamedTuple):
    """For each row a number below `total` that only rows of the same key share."""

    of_row: Array
    total: int
    table: HashTable | None = None


def slots_of(keys: Sequence[Loaded], equality: Equality) -> KeySlots:
    """Number one or more rows by their keys, in no particular order."""
    size = len(keys[0])
    if len(keys) == 1 and isinstance(keys[0], StringColumn) and keys[0].validity is None:
        return _hashed(strings_of(keys[0]), size)
    words = encode([(_without_text(key), Ordering()) for key in keys], equality)
    if len(words) == 1 and words[0].span <= min(DIRECT_SLOTS * size, 1 << 31):
        return KeySlots(words[0].codes.view(np.int32), words[0].span)
    # Each number of words is another kernel, so wide keys go a few at a time, beside the slots
    # of those before.
    codes = [word.codes for word in words]
    while True:
        slots = _hashed(WordKeys(tuple(codes[:_WORDS_AT_ONCE])), size)
        if len(codes) <= _WORDS_AT_ONCE:
            return slots
        codes[:_WORDS_AT_ONCE] = [raw(slots.of_row)]


def _without_text(key: Loaded) -> FixedColumn:
    """Replace strings by their slots, which saves the encoder from ranking them."""
    if isinstance(key, StringColumn):
        return FixedColumn(_hashed(strings_of(key), len(key)).of_row, key.validity)
    return key


def _hashed(keys: Keys, size: int) -> KeySlots:
    table, slot_of_row = build(keys, size, estimate_distinct(keys, size))
    return KeySlots(slot_of_row, table.last_slot + 1, table)


@struct
class _Bids:
    """Turn i is that of row i, or `backwards` of the i-th from the end. It bids `size - i`."""

    slot_of_row: Items
    highest: Items
    size: int
    backwards: bool

    def row(self, turn: int) -> int:
        return self.size - 1 - turn if self.backwards else turn

    def slot(self, turn: int) -> Scalar:
        prefetch(self.highest, self.slot_of_row[self.row(min(turn + _ROWS_AHEAD, self.size - 1))])
        return self.slot_of_row[self.row(turn)]

    def place(self, turn: int, slot: Scalar) -> None:
        """A plain read spares most repeats the atomic. A stale one costs only time."""
        seen = self.highest[slot]
        if seen < self.size - turn:
            atomic.maximum(self.highest, slot, type_of(seen)(self.size - turn))


@device
def _mark_held(slot: int, entries: Items, kept: Items) -> None:
    if entries[slot] != 0:
        kept[row_of(entries[slot])] = True


@device
def _bid_unguarded(turn: int, bids: _Bids) -> None:
    """A CPU's atomics are slow. Without them a few bids get lost, which `_bid` then repeats."""
    slot = bids.slot(turn)
    if bids.highest[slot] < bids.size - turn:
        bids.highest[slot] = bids.size - turn


@device
def _bid(turn: int, bids: _Bids) -> None:
    bids.place(turn, bids.slot(turn))


@device
def _bid_within(turn: int, bids: _Bids, first: int, count: int) -> None:
    slot = bids.slot_of_row[bids.row(turn)]
    if first <= slot < first + count:
        bids.place(turn, slot)


@device
def _void_contested(turn: int, bids: _Bids) -> None:
    slot = bids.slot(turn)
    if bids.highest[slot] > bids.size - turn:
        bids.highest[slot] = 0


@device
def _mark_winner(slot: int, bids: _Bids, kept: Items) -> None:
    if bids.highest[slot] > 0:
        kept[bids.row(bids.size - bids.highest[slot])] = True


@device
def _mark_if_winner(turn: int, bids: _Bids, kept: Items) -> None:
    kept[bids.row(turn)] = bids.highest[bids.slot(turn)] == bids.size - turn

"""Matching the keys of two tables: index the known rows, then look every row up among them."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..device import unchecked
from ..device.hash_table import Keys, build, estimate_distinct, id_dtype
from ..runtime.language import Items, Scalar, choose, device, struct
from ..runtime.launch import for_each
from ..runtime.memory import Array, space_of, to_host
from ..thread.hashes import WordKeys
from .columns import ChunkedColumn, FixedColumn, Loaded, StringColumn
from .key_encoder import encode
from .loading import load
from .membership import keys_of
from .missing import Mask, both_valid, mask, validity_of
from .specs import Equality, Ordering

# A table with a slot for every possible key is used if it has no more than these for each row.
_SLOTS_PER_KNOWN_ROW = 8
_SLOTS_PER_SOUGHT_ROW = 0.5


class Matches(NamedTuple):
    """For each row, one of the known rows with its key, the same for equal keys, or else -1.

    Attributes:
        rows: int64.
        has_gaps: Whether any of them is -1.
    """

    rows: Array
    has_gaps: bool


def match(
    known: Sequence[Loaded], sought: Sequence[Loaded], equality: Equality, missing_matches: bool
) -> tuple[Matches, Matches]:
    """Return the matches of the known rows and of the sought ones. Neither may be empty."""
    sides: list[Any]
    if len(known) == 1:
        sides = [_Masked(keys_of(c, equality), mask(validity_of(c))) for c in (*known, *sought)]
    else:
        pairs = zip(known, sought, strict=True)
        words = encode([(_end_to_end(*pair), Ordering()) for pair in pairs], equality)
        split = len(known[0])
        sides = [
            _Masked(
                WordKeys(tuple(word.codes[part] for word in words)),
                mask(None if missing_matches else reduce(both_valid, map(validity_of, columns))),
            )
            for columns, part in ((known, slice(0, split)), (sought, slice(split, None)))
        ]
    sizes = len(known[0]), len(sought[0])
    index = _index(sides[0], *sizes)
    known_matches, sought_matches = (
        _look_up(index, keys, size, missing_matches)
        for keys, size in zip(sides, sizes, strict=True)
    )
    return known_matches, sought_matches


def concatenate(first: Loaded, second: Loaded) -> Loaded:
    """Return two columns of one type end to end, whichever way each marks its missing rows."""
    pieces: tuple[Any, ...] = (first, second)
    if isinstance(first, FixedColumn) and pieces[0].sentinel != pieces[1].sentinel:
        pieces = tuple(FixedColumn(each.values, validity_of(each)) for each in pieces)
    return load(ChunkedColumn(pieces), first.space)


@device
def raise_flag(flag: Items) -> None:
    """Set `flag[0]`. Few threads write, since writes to one address would queue up."""
    if flag[0] == 0:
        flag[0] = 1


def _end_to_end(known: Loaded, sought: Loaded) -> Loaded:
    """Strings stand in as their matches, which spares the encoder sorting them."""
    if isinstance(known, StringColumn):
        matches = match([known], [sought], Equality.VALUE, missing_matches=True)
        known, sought = (FixedColumn(each.rows) for each in matches)
    return concatenate(known, sought)


@struct
class _Masked:
    """The keys of a hash table, among which all missing ones are the same."""

    keys: Keys
    present: Mask

    def hash(self, row: int) -> np.uint64:
        return self.keys.hash(row) if self.present[row] else np.uint64(0)

    def equals(self, row: int, other: "_Masked", other_row: int) -> bool:
        if self.present[row] and other.present[other_row]:
            return self.keys.equals(row, other.keys, other_row)
        return self.present[row] == other.present[other_row]

    def prefetch(self, later: int, sooner: int) -> None:
        pass


@struct
class _DirectTable:
    """A row plus one for each of `span` words, then an empty slot and one for the missing key."""

    slots: Items
    lowest: np.uint64
    span: np.uint64

    def slot(self, keys: _Masked, row: int) -> Scalar:
        offset = min(np.uint64(keys.keys.words[0][row]) - self.lowest, self.span)
        return np.int64(choose(keys.present[row], offset, self.span + 1))

    def find(self, keys: _Masked, row: int) -> Scalar:
        return np.int64(self.slots[self.slot(keys, row)]) - 1


def _index(keys: _Masked, size: int, sought: int) -> Any:
    """Return a table of the keys: a direct one if they are one word in a narrow range."""
    if isinstance(keys.keys, WordKeys) and len(keys.keys.words) == 1:
        lowest, highest = map(int, unchecked.extremes(keys.keys.words[0], size))
        span = highest - lowest + 1
        if span <= _SLOTS_PER_KNOWN_ROW * size + _SLOTS_PER_SOUGHT_ROW * sought:
            slots = space_of(keys).zeros(span + 2, id_dtype(size + 1))
            table = _DirectTable(slots, np.uint64(lowest), np.uint64(span))
            for_each(_claim_slot, size, table, keys, cost=3)
            return table
    return build(keys, size, estimate_distinct(keys, size))[0]


def _look_up(index: Any, keys: _Masked, size: int, missing_matches: bool) -> Matches:
    space = space_of(keys)
    rows, has_gaps = space.empty(size, np.int64), space.zeros(1, np.int32)
    cost = 2 if isinstance(index, _DirectTable) else 10
    for_each(_find_row, size, index, keys, missing_matches, rows, has_gaps, cost=cost)
    return Matches(rows, bool(to_host(has_gaps)[0]))


@device
def _claim_slot(row: int, table: _DirectTable, keys: _Masked) -> None:
    """Rows with one key race for its slot. Any may win, and the others then only read."""
    slot = table.slot(keys, row)
    if table.slots[slot] == 0:
        table.slots[slot] = row + 1


@device
def _find_row(
    row: int, index: Any, keys: _Masked, missing_matches: bool, rows: Items, has_gaps: Items
) -> None:
    found = index.find(keys, row) if missing_matches or keys.present[row] else -1
    rows[row] = found
    if found < 0:
        raise_flag(has_gaps)

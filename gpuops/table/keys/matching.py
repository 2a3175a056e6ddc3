"""Matching the keys of two tables: index the known rows, then look every row up among them."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from ...device import unchecked
from ...device.cardinality import estimate_distinct
from ...device.hash_table import build, id_dtype
from ...device.teams import for_each_team
from ...runtime.language import atomic
from ...runtime.language.core import (
    Function,
    Items,
    Scalar,
    advance,
    choose,
    device,
    prefetch,
    struct,
)
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, space_of, to_host
from ...thread.hash_table import HashTable, Keys
from ...thread.hashes import WordKeys, mix
from ...thread.iterators import Strided
from ...thread.operators import raise_flag
from ...thread.string_teams import Searcher
from ..columns.layouts import WIDE, ChunkedColumn, FixedColumn, Loaded, StringColumn
from ..columns.loading import load
from ..columns.missing import Mask, both_valid, mask, validity_of
from ..columns.strings import strings_of
from ..specs import Equality, Ordering
from .encoder import encode, value_words

# A table with a slot for every possible key is used if it has no more than these for each row.
_SLOTS_PER_KNOWN_ROW = 8
_SLOTS_PER_SOUGHT_ROW = 0.5
# Also if it is no larger than the matches, and not many times larger than a hash table.
_SPARSEST = 64
_BITS_PER_SOUGHT_ROW = 16
_UNESTIMATED = 1 << 22
# A CPU's shortcut to a hash table pays while few of its slots are shared.
_SHORTCUT_BITS, _SHORTCUT_ROWS, _SHORTCUT_SOUGHT = 15, 1 << 12, 1 << 15
# A CPU fetches the slots of a larger table this many rows before it needs them.
_CACHED_BYTES, _ROWS_AHEAD = 1 << 20, 96


class Matches(NamedTuple):
    """For each row, one of the known rows with its key, the same for equal keys, or else -1.

    Attributes:
        rows: int64, or for sought rows perhaps int32, which halves their traffic.
        has_gaps: Whether any of them is -1.
        are_own: Whether these are the known rows, and none has another for its match.
    """

    rows: Array
    has_gaps: bool
    are_own: bool = False


def match(
    known: Sequence[Loaded],
    sought: Sequence[Loaded],
    equality: Equality,
    missing_matches: bool,
    dtype: type = np.int64,
) -> tuple[Matches, Matches]:
    """Return the matches of the known rows, and as `dtype` of the sought. Neither may be empty."""
    sides: list[Any]
    if len(known) == 1:
        sides = [masked_keys(column, equality) for column in (*known, *sought)]
    else:
        pairs = zip(known, sought, strict=True)
        words = encode([(_end_to_end(*pair), Ordering()) for pair in pairs], equality)
        split = len(known[0])
        sides = [
            MaskedKeys(
                WordKeys(tuple(word.codes[part] for word in words)),
                mask(None if missing_matches else reduce(both_valid, map(validity_of, columns))),
            )
            for columns, part in ((known, slice(0, split)), (sought, slice(split, None)))
        ]
    sizes = len(known[0]), len(sought[0])
    index = _index(sides[0], *sizes, _range_of(sides[0], sizes[0]))
    own, found = _look_up(index, sides, sizes, (np.int64, dtype), missing_matches)
    return own, found._replace(are_own=False)


class KeyIndex:
    """A table of one known key column, in which about `sought` rows are going to be looked up."""

    def __init__(self, known: Loaded, equality: Equality, missing_matches: bool, sought: int):
        self._equality, self._missing_matches = equality, missing_matches
        self._keys, self._size, self._sought = masked_keys(known, equality), len(known), sought
        self._range = _range_of(self._keys, self._size)

    @property
    def density(self) -> float:
        """The known rows for each key in their range, if `contains` is quicker than `find`."""
        fits = self._range and self._range.span <= _BITS_PER_SOUGHT_ROW * self._sought
        on_cpu = not space_of(self._keys).on_gpu  # whose cache holds the bits, but not the table
        return self._size / self._range.span if self._range and fits and on_cpu else math.inf

    @cached_property
    def _table(self) -> Any:
        return _index(self._keys, self._size, self._sought, self._range)

    @cached_property
    def _members(self) -> Any:
        if self._range is None or self.density == math.inf:
            return self._table
        words = space_of(self._keys).zeros(self._range.span // 32 + 2, np.uint32)
        bitmap = _Bitmap(words, *map(np.uint64, self._range))
        for_each(_set_bit, self._size, bitmap, self._keys, cost=3)
        return bitmap

    @cached_property
    def own(self) -> Matches:
        """The matches of the known rows."""
        sides, sizes = [self._keys], [self._size]
        return _look_up(self._table, sides, sizes, [np.int64], self._missing_matches)[0]

    def find(self, sought: Loaded) -> Matches:
        """Return the matches of one or more rows."""
        keys, dtype = masked_keys(sought, self._equality), id_dtype(self._size)
        (found,) = _look_up(self._table, [keys], [len(sought)], [dtype], self._missing_matches)
        return found._replace(are_own=False)

    def contains(self, sought: Loaded, wanted: bool) -> FixedColumn:
        """Return for one or more rows whether being known is as `wanted`. Missing is a key too."""
        out, keys = sought.space.empty(len(sought), np.bool_), masked_keys(sought, self._equality)
        _search(_test_row, len(out), keys, self._members, wanted, out)
        return FixedColumn(out)


def masked_keys(column: Loaded, equality: Equality) -> "MaskedKeys":
    """Return the rows as keys that can be hashed and compared."""
    return MaskedKeys(keys_of(column, equality), mask(validity_of(column)))


def _search(function: Function, size: int, keys: "MaskedKeys", index: Any, *args: Any) -> None:
    """Call `function(row, team, keys, index, *args)` for each row, or with a quicker `index`."""
    is_hashed = isinstance(index, HashTable)
    if is_hashed and not space_of(keys).on_gpu:
        unchecked.backend("hash_table", keys).for_each_found(function, size, keys, index, *args)
    else:
        for_each_team(function, size, keys, _ahead(index, size), *args, cost=10 if is_hashed else 3)


def _look_up(
    index: Any,
    sides: Sequence["MaskedKeys"],
    sizes: Sequence[int],
    dtypes: Sequence[type],
    missing_matches: bool,
) -> list[Matches]:
    """Look up the rows of each side, and then wait once for what was found."""
    space = space_of(sides[0])
    rows, flags = list(map(space.empty, sizes, dtypes)), space.zeros(4, np.int32)
    for keys, found, raised in zip(sides, rows, (flags[:2], flags[2:]), strict=False):
        _search(_find_row, len(found), keys, index, missing_matches, found, raised)
    seen = to_host(flags).reshape(2, 2).astype(bool).tolist()
    return [
        Matches(own, gaps, not repeats) for own, (gaps, repeats) in zip(rows, seen, strict=False)
    ]


def keys_of(column: Loaded, equality: Equality) -> Keys:
    """Return the rows as keys that can be hashed and compared. Missing ones are not told apart."""
    if isinstance(column, StringColumn):
        return strings_of(column)
    if column.dtype == WIDE:
        return WordKeys(tuple(Strided(column.values.view(np.uint64), half, 2) for half in (0, 1)))
    return WordKeys((value_words(column, Ordering(), equality),))


def concatenate(first: Loaded, second: Loaded) -> Loaded:
    """Return two columns of one type end to end, whichever way each marks its missing rows."""
    pieces: tuple[Any, ...] = (first, second)
    if isinstance(first, FixedColumn) and pieces[0].sentinel != pieces[1].sentinel:
        pieces = tuple(FixedColumn(each.values, validity_of(each)) for each in pieces)
    return load(ChunkedColumn(pieces), first.space)


def _end_to_end(known: Loaded, sought: Loaded) -> Loaded:
    """Strings stand in as their matches, which spares the encoder sorting them."""
    if isinstance(known, StringColumn):
        matches = match([known], [sought], Equality.VALUE, missing_matches=True)
        known, sought = (FixedColumn(each.rows) for each in matches)
    return concatenate(known, sought)


@struct
class MaskedKeys:
    """The keys of a hash table, among which all missing ones are the same."""

    keys: Keys
    present: Mask

    @property
    def may_be_long(self) -> bool:
        return self.keys.may_be_long

    def length(self, row: int) -> int:
        return self.keys.length(row)

    def shared_by(self, team: Searcher) -> "MaskedKeys":
        return MaskedKeys(self.keys.shared_by(team), self.present)

    def hash(self, row: int) -> np.uint64:
        return self.keys.hash(row) if self.present[row] else np.uint64(0)

    def equals(self, row: int, other: "MaskedKeys", other_row: int) -> bool:
        if self.present[row] and other.present[other_row]:
            return self.keys.equals(row, other.keys, other_row)
        return self.present[row] == other.present[other_row]

    def prefetch(self, later: int, sooner: int) -> None:
        self.keys.prefetch(later, sooner)


@struct
class _DirectTable:
    """A row plus one for each of `span` words, then an empty slot and one for the missing key."""

    slots: Items
    lowest: np.uint64
    span: np.uint64

    def slot(self, keys: MaskedKeys, row: int) -> Scalar:
        offset = min(np.uint64(keys.keys.words[0][row]) - self.lowest, self.span)
        return np.int64(choose(keys.present[row], offset, self.span + 1))

    def find(self, keys: MaskedKeys, row: int) -> Scalar:
        return np.int64(self.slots[self.slot(keys, row)]) - 1


@struct
class _Bitmap(_DirectTable):
    """A bit for each of those slots. It finds row 0 for any known key."""

    def find(self, keys: MaskedKeys, row: int) -> Scalar:
        slot = self.slot(keys, row)
        return np.int64(self.slots[slot >> 5] >> np.uint32(slot & 31) & 1) - 1


@struct
class _Shortcut:
    """Finds most of a few one-word keys at the first try, with no branch to guess wrong.

    A slot has a row plus one, negated if other keys belong there too. Only those need the `table`.
    The last slot is the missing key's.
    """

    table: HashTable
    words: Items
    slots: Items

    def slot(self, keys: MaskedKeys, row: int) -> Scalar:
        home = np.int64(mix(np.uint64(keys.keys.words[0][row])) >> (64 - _SHORTCUT_BITS))
        return choose(keys.present[row], home, 1 << _SHORTCUT_BITS)

    def is_other(self, entry: Scalar, keys: MaskedKeys, row: int) -> Scalar:
        """Whether a slot that is not empty has another key."""
        return keys.present[row] & (self.words[max(abs(entry) - 1, 0)] != keys.keys.words[0][row])

    def find(self, keys: MaskedKeys, row: int) -> Scalar:
        entry = np.int64(self.slots[self.slot(keys, row)])
        is_other = np.int64(self.is_other(entry, keys, row))
        if entry & -is_other < 0:  # The slot is shared, and holds another key.
            return self.table.find(keys, row)
        return (abs(entry) - 1) | -is_other  # -1 if it is empty or holds another key


@struct
class _Ahead:
    """A table that fetches a later row's slot at each look-up, up to the row `last`."""

    table: _DirectTable
    last: int

    def find(self, keys: MaskedKeys, row: int) -> Scalar:
        prefetch(self.table.slots, self.table.slot(keys, min(row + _ROWS_AHEAD, self.last)))
        return self.table.find(keys, row)


def _ahead(index: Any, size: int) -> Any:
    """Hide the misses in a table that a CPU's cache does not hold. A GPU's threads do that."""
    is_far = isinstance(index.slots, np.ndarray) and index.slots.nbytes > _CACHED_BYTES
    return _Ahead(index, size - 1) if is_far and type(index) is _DirectTable else index


class _Range(NamedTuple):
    lowest: int
    span: int


def _range_of(keys: MaskedKeys, size: int) -> _Range | None:
    """Return the range of keys that are one word."""
    if not isinstance(keys.keys, WordKeys) or len(keys.keys.words) > 1:
        return None
    lowest, highest = map(int, unchecked.extremes(keys.keys.words[0], size))
    return _Range(lowest, highest - lowest + 1)


def _index(keys: MaskedKeys, size: int, sought: int, words: _Range | None) -> Any:
    """Return a table of the keys: a direct one if they are one word in a narrow range."""
    if words:
        lowest, span = words
        slots = _SLOTS_PER_KNOWN_ROW * size + _SLOTS_PER_SOUGHT_ROW * sought
        if span <= max(slots, min(_SPARSEST * size, 2 * sought)):
            empty = space_of(keys).zeros(span + 2, id_dtype(size + 1))
            direct = _DirectTable(empty, np.uint64(lowest), np.uint64(span))
            for_each(_claim_slot, size, direct, keys, cost=3)
            return direct
    if space_of(keys).on_gpu:  # which clears spare slots sooner than it answers how many it needs
        return build(keys, size, size if size <= _UNESTIMATED else estimate_distinct(keys, size))[0]
    table = build(keys, size, estimate_distinct(keys, size))[0]
    is_busy = size <= _SHORTCUT_ROWS and sought >= _SHORTCUT_SOUGHT
    return _shortcut(table, keys, size) if words and is_busy else table


def _shortcut(table: HashTable, keys: MaskedKeys, size: int) -> _Shortcut:
    slots = space_of(keys).zeros((1 << _SHORTCUT_BITS) + 1, id_dtype(size + 1))
    words = unchecked.materialize(keys.keys.words[0], size)
    shortcut = _Shortcut(table, words, slots)
    for_each(_claim_slot, size, shortcut, keys, cost=3)
    for_each(_mark_shared_slot, size, shortcut, keys, cost=3)
    return shortcut


@device
def _claim_slot(row: int, table: _DirectTable | _Shortcut, keys: MaskedKeys) -> None:
    """Rows race for a slot. Any may win, and the others then only read."""
    slot = table.slot(keys, row)
    if table.slots[slot] == 0:
        table.slots[slot] = row + 1


@device
def _set_bit(row: int, bitmap: _Bitmap, keys: MaskedKeys) -> None:
    if bitmap.find(keys, row) < 0:  # A plain read spares most repeats the atomic.
        slot = bitmap.slot(keys, row)
        atomic.bitwise_or(bitmap.slots, slot >> 5, np.uint32(1) << np.uint32(slot & 31))


@device
def _mark_shared_slot(row: int, shortcut: _Shortcut, keys: MaskedKeys) -> None:
    slot = shortcut.slot(keys, row)
    entry = np.int64(shortcut.slots[slot])
    if entry > 0 and shortcut.is_other(entry, keys, row):
        shortcut.slots[slot] = -entry


@device
def _find_row(
    row: int,
    team: Searcher,
    keys: MaskedKeys,
    index: Any,
    missing_matches: bool,
    rows: Items,
    flags: Items,
) -> None:
    """The first flag is for a row without a match, the second for a match that is another row."""
    found = index.find(keys.shared_by(team), row) if missing_matches or keys.present[row] else -1
    rows[row] = found
    if found != row:
        raise_flag(advance(flags, np.int64(found >= 0)))


@device
def _test_row(
    row: int, team: Searcher, keys: MaskedKeys, index: Any, wanted: bool, out: Items
) -> None:
    out[row] = (index.find(keys.shared_by(team), row) >= 0) == wanted

"""Numbering groups: by their codes if the keys are narrow, else by a bitmap, hashing or sorting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...device import unchecked
from ...device.cardinality import estimate_distinct
from ...device.grouped_reduce import StateKind, grouped_reduce, most_groups, tallies
from ...device.hash_table import find_distinct
from ...runtime.language.core import Items, prefetch, struct
from ...runtime.launch.kernels import item_dtype
from ...runtime.memory.spaces import Array, DeviceArray, Space, space_of
from ...thread.hashes import WordKeys
from ...thread.iterators import Changes, Constant, Counting, Permutation, WithFirst
from ...thread.operators import add
from ...thread.records import BareIntegerSum, Record, State
from ..columns.layouts import FixedColumn, Loaded, StringColumn
from ..columns.loading import row_numbers
from ..columns.missing import Always
from ..columns.strings import strings_of
from ..keys.encoder import Word, encode
from ..keys.runs import Runs
from ..keys.used_codes import UsedCodes
from ..sort.sort import are_in_order, order_of_words, runs_of_words
from ..specs import Equality, Ordering
from .group_order import sort_by_row

_ALWAYS_DIRECT = 1 << 10  # codes, however few the rows are
_ALWAYS_HASHED = 1 << 14  # groups, likewise
_HASHED_ROWS = 8  # With fewer rows a group, sorting them all beats a table that misses the cache.
_MOST_DEALT = 1 << 12  # Up to so many groups, the lines that they are filling all fit in a cache.
_ITEMS_AHEAD = 16
_LONG_TAIL = 4
_ASKED_ROWS = 1 << 22
_MOST_HASHED_WORDS = 4  # each number of words is another kernel

COUNTING = BareIntegerSum(Constant(1), Always())  # the record of the number of rows


@dataclass(frozen=True)
class Slots:
    """Each of `size` rows has an id below `count`. Some groups may be empty.

    Attributes:
        is_tallied: Whether a GPU reduces them with atomics.
        first_rows: That of each group, if it is known. None is empty then.
    """

    ids: Items
    size: int
    count: int
    is_tallied: bool = False
    first_rows: Items | None = None

    @classmethod
    def for_states(cls, ids: Items, size: int, count: int, kind: StateKind) -> "Slots":
        """Return groups that are going to be reduced to states of this kind."""
        return cls(ids, size, count, tallies(ids, size, count, kind))

    @cached_property
    def offsets(self) -> Array:
        """How many rows are in the groups before each group, and then in all of them."""
        sizes = unchecked.histogram(self.ids, self.size, self.count + 1)
        return unchecked.scan(sizes, len(sizes), add, np.int64(0))

    def reduce(self, record: Record) -> Array:
        """Return the record's state for each group."""
        return grouped_reduce(self.ids, self.size, self.count, record, self.is_tallied)

    def id_array(self) -> Array:
        """Return the group of each row."""
        return _as_array(self.ids, self.size)

    def arrange(self, items: Items) -> Array:
        """Return the items group after group."""
        space = space_of(self.ids)
        if not space.on_gpu and self.count <= _MOST_DEALT:
            dealt = _Dealing(
                self.ids, self.offsets, items, space.empty(self.size, item_dtype(items))
            )
            scan = unchecked.backend("grouped_scan", self.ids).grouped_scan
            scan(self.ids, self.size, self.count, COUNTING, dealt)
            return dealt.together
        ids, bits = unchecked.raw(self.id_array()), max(1, (self.count - 1).bit_length())
        if item_dtype(items).itemsize < 4:
            rows = unchecked.argsort(ids, bits)[1]
            return unchecked.materialize(Permutation(items, rows), self.size)
        return unchecked.sort_by_key(ids, _as_array(items, self.size), bits)[1]


@dataclass(frozen=True)
class Whole:
    """All rows as one group, which exists even if there are none."""

    size: int
    space: Space
    count = 1

    @property
    def offsets(self) -> Array:
        """Where the group starts and stops."""
        return self.space.put(np.array([0, self.size]))

    @property
    def ids(self) -> Items:
        """The group of each row."""
        return Constant(np.int32(0))

    def arrange(self, items: Items) -> Array:
        """Return the items as they are."""
        return _as_array(items, self.size)


Groups = Slots | Runs | Whole


def find_groups(
    keys: Sequence[Loaded], equality: Equality, kind: StateKind, *, in_order: bool = False
) -> Slots | Runs:
    """Group the rows, and number the groups in the same way on every run.

    Args:
        keys: What to group by.
        equality: Which floats are the same key.
        kind: Of the states that the groups will be reduced to.
        in_order: Whether the groups must ascend by their keys, with missing keys last.
    """
    if in_order:
        words = encode([(key, Ordering()) for key in keys], equality)
    else:
        words = words_of(keys, equality)
    return groups_of_words(words, kind)


def groups_of_words(words: Sequence[Word], kind: StateKind) -> Slots | Runs:
    """Group the rows in the order of their words."""
    codes, span = words[0].codes, words[0].span
    size, limit = len(codes), most_groups(codes, kind)
    if size == 0 or len(words) > _MOST_HASHED_WORDS:
        return runs_of_words(words)
    if len(words) == 1 and span <= min(limit, max(size, _ALWAYS_DIRECT), 1 << 31):
        slots = Slots.for_states(codes.view(np.int32), size, span, kind)
        return replace(slots, first_rows=words[0].first_rows)
    hashed = WordKeys(tuple(word.codes for word in words))
    most_hashed = min(limit, max(size // _HASHED_ROWS, _ALWAYS_HASHED))
    expected = estimate_distinct(hashed, size, most_hashed)
    if expected > most_hashed:
        return runs_of_words(words)
    # A sample misses many groups only if they are rare. A CPU then mostly updates the few common
    # ones, which stay in its cache, so it can take more.
    limit *= 1 if space_of(codes).on_gpu else _LONG_TAIL
    if len(words) == 1 and UsedCodes.suit(words[0]):
        used = UsedCodes(words[0])
        if used.count > limit:
            return runs_of_words(words)
        return Slots.for_states(used.ranks(), size, used.count, kind)
    distinct = find_distinct(hashed, size, expected)
    if len(distinct.rows) > limit:
        return runs_of_words(words)
    firsts = [Word(unchecked.gather(word.codes, distinct.rows), word.span) for word in words]
    return Slots.for_states(distinct.number(order_of_words(firsts)), size, len(distinct.rows), kind)


def runs_in_place(keys: Sequence[Loaded]) -> Runs | None:
    """Return the groups of rows that are sorted by one key, as those of logs and facts often are.

    A GPU groups few rows in about the time that it takes to ask it about their order.
    """
    key, *others = keys
    if others or not isinstance(key, FixedColumn) or key.dtype.kind == "f":
        return None
    if (key.space.on_gpu and len(key) < _ASKED_ROWS) or not are_in_order([(key, Ordering())]):
        return None
    heads = WithFirst(Changes(unchecked.raw(key.values)))
    return Runs(Counting(0), unchecked.materialize(heads, len(key)))


def words_of(keys: Sequence[Loaded], equality: Equality) -> list[Word]:
    """Return words that tie as the keys do. They need not sort so, which spares sorting strings."""
    numbered = {at: _by_appearance(key) for at, key in enumerate(keys) if type(key) is StringColumn}
    if numbered and len(keys) == 1 and keys[0].validity is None:
        return [numbered[0]]
    columns = [
        FixedColumn(numbered[at].codes, key.validity) if at in numbered else key
        for at, key in enumerate(keys)
    ]
    return encode([(column, Ordering()) for column in columns], equality)


def _by_appearance(column: StringColumn) -> Word:
    strings, size = strings_of(column), len(column)
    distinct = find_distinct(strings, size, estimate_distinct(strings, size))
    firsts, order = sort_by_row(distinct.rows, row_numbers(len(distinct.rows), column.space), size)
    return Word(unchecked.raw(distinct.number(order)), max(1, len(order)), firsts if size else None)


def _as_array(items: Items, size: int) -> Array:
    is_array = isinstance(items, np.ndarray | DeviceArray)
    return items if is_array else unchecked.materialize(items, size)


@struct
class _Dealing:
    """An output for the counts of a group's rows so far, which puts each row's item in place."""

    ids: Items
    offsets: Items
    items: Items
    together: Items

    def __setitem__(self, row: int, state: State) -> None:
        at = self.offsets[self.ids[row]] + state[0] - 1
        self.together[at] = self.items[row]
        prefetch(self.together, at + _ITEMS_AHEAD)  # The hardware follows only a few streams.

"""Numbering groups: directly if the keys are narrow, else by a hash table, or by sorting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..device import unchecked
from ..device.grouped_reduce import grouped_reduce, most_groups
from ..device.hash_table import estimate_distinct, find_distinct
from ..runtime.language import Items, Scalar, device, struct
from ..runtime.launch import for_each, item_dtype
from ..runtime.memory import Array, DeviceArray, Space, to_host
from ..thread.hashes import WordKeys
from ..thread.iterators import Anchored, Counting, Permutation, Strided
from ..thread.records import Merge, Record, RowStates
from .columns import FixedColumn, Loaded
from .key_encoder import Word, encode
from .runs import Runs
from .sort import order_of_words, runs_of_words
from .specs import Equality, Ordering

_ALWAYS_DIRECT = 1 << 10
_SAMPLE_ROWS = 1 << 10
_MOST_HASHED_WORDS = 4  # each number of words is another kernel


@dataclass(frozen=True)
class Slots:
    """Each of `size` rows has an id below `count`: the layout for few groups. Some may be empty."""

    ids: Items
    size: int
    count: int

    def sizes(self) -> Array:
        """Return the number of rows in each group."""
        return unchecked.histogram(self.ids, self.size, self.count)

    def reduce(self, record: Record) -> Array:
        """Return the record's state for each group."""
        return grouped_reduce(self.ids, self.size, self.count, record)

    def id_array(self) -> Array:
        """Return the group of each row."""
        return _as_array(self.ids, self.size)

    def arrange(self, items: Items) -> Array:
        """Return the items group after group."""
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

    def sizes(self) -> Array:
        """Return the number of rows."""
        return self.space.put(np.array([self.size]))

    def reduce(self, record: Record) -> Array:
        """Return the record's state."""
        states = RowStates(record, Counting(0))
        if self.size == 0:
            empty = self.space.empty(1, item_dtype(states))
            for_each(_start, 1, record, empty)
            return empty
        # A record of row numbers holds no array that would say where it is to run.
        anchored = Anchored(states, self.space.empty(1, np.uint8))
        return unchecked.backend("reduce", anchored).reduce(anchored, self.size, Merge(record))

    def id_array(self) -> Array:
        """Return the group of each row."""
        return self.space.zeros(self.size, np.int32)

    def arrange(self, items: Items) -> Array:
        """Return the items as they are."""
        return _as_array(items, self.size)


Groups = Slots | Runs | Whole


def find_groups(keys: Sequence[Loaded], equality: Equality, state_bytes: int) -> Slots | Runs:
    """Group the rows in ascending order of their keys, with missing keys last.

    `state_bytes` is the size of the largest state that the groups will be reduced to.
    """
    words = encode([(key, Ordering()) for key in keys], equality)
    codes, span = words[0].codes, words[0].span
    size, limit = len(codes), most_groups(codes, state_bytes)
    if size == 0 or len(words) > _MOST_HASHED_WORDS:
        return runs_of_words(words)
    if len(words) == 1 and span <= min(limit, max(size, _ALWAYS_DIRECT), 1 << 31):
        return Slots(codes.view(np.int32), size, span)
    hashed = WordKeys(tuple(word.codes for word in words))
    expected = estimate_distinct(hashed, size, limit)
    if expected <= limit:
        distinct = find_distinct(hashed, size, expected)
        if len(distinct.rows) <= limit:
            firsts = [Word(unchecked.gather(w.codes, distinct.rows), w.span) for w in words]
            return Slots(distinct.number(order_of_words(firsts)), size, len(distinct.rows))
    return runs_of_words(words)


def guess_groups(key: FixedColumn, state_bytes: int) -> Slots | None:
    """Group by an integer key whose range is guessed from a sample, which saves two passes.

    The last group takes the keys outside the range: the guess was right if it stays empty.
    Returns None if the range is too wide.
    """
    size, bits = len(key), unchecked.raw(key.values)
    sampled = min(size, _SAMPLE_ROWS)
    sample = to_host(unchecked.materialize(Strided(bits, 0, size // sampled), sampled))
    sample = sample.view(key.dtype)
    lowest, highest, bounds = int(sample.min()), int(sample.max()), np.iinfo(key.dtype)
    margin = (highest - lowest) // 64 + 8
    lowest, highest = max(lowest - margin, bounds.min), min(highest + margin, bounds.max)
    span = highest - lowest + 1
    if span >= min(size, most_groups(bits, state_bytes), (1 << 31) - 1):
        return None
    first = key.dtype.type(lowest).view(bits.dtype)
    return Slots(_Offsets(bits, first, np.uint64(span)), size, span + 1)


def _as_array(items: Items, size: int) -> Array:
    is_array = isinstance(items, np.ndarray | DeviceArray)
    return items if is_array else unchecked.materialize(items, size)


@device
def _start(group: int, record: Record, states: Items) -> None:
    states[group] = record.start()


@struct
class _Offsets:
    """How far each key is above `lowest`, or `spare` if it is below it or further than that."""

    bits: Items
    lowest: Scalar
    spare: np.uint64

    def __getitem__(self, row: int) -> np.int32:
        return np.int32(min(np.uint64(self.bits[row] - self.lowest), self.spare))

"""Numbering groups: directly if the keys are narrow, else by a hash table, or by sorting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..device import unchecked
from ..device.grouped_reduce import grouped_reduce, most_groups
from ..device.hash_table import estimate_distinct, find_distinct
from ..runtime.language import Items, Scalar, struct
from ..runtime.memory import Array, to_host
from ..thread.hashes import WordKeys
from ..thread.iterators import Strided
from ..thread.records import Record
from .columns import FixedColumn, Loaded
from .key_encoder import Word, encode
from .runs import Runs
from .sort import order_of_words, runs_of_words
from .specs import Equality, Ordering

_ALWAYS_DIRECT = 1 << 10
_SAMPLE_ROWS = 1 << 10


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


Groups = Slots | Runs


def find_groups(keys: Sequence[Loaded], equality: Equality, state_bytes: int) -> Groups:
    """Group the rows in ascending order of their keys, with missing keys last.

    `state_bytes` is the size of the largest state that the groups will be reduced to.
    """
    words = encode([(key, Ordering()) for key in keys], equality)
    codes, span = words[0].codes, words[0].span
    size, limit = len(codes), most_groups(codes, state_bytes)
    if size == 0:
        return runs_of_words(words)
    if len(words) == 1 and span <= min(limit, max(size, _ALWAYS_DIRECT), 1 << 31):
        return Slots(codes.view(np.int32), size, span)
    hashed = WordKeys(tuple(word.codes for word in words))
    expected = estimate_distinct(hashed, size)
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
    if span >= min(size, most_groups(bits, state_bytes)):
        return None
    first = key.dtype.type(lowest).view(bits.dtype)
    return Slots(_Offsets(bits, first, np.uint64(span)), size, span + 1)


@struct
class _Offsets:
    """How far each key is above `lowest`, or `spare` if it is below it or further than that."""

    bits: Items
    lowest: Scalar
    spare: np.uint64

    def __getitem__(self, row: int) -> np.int64:
        return np.int64(min(np.uint64(self.bits[row] - self.lowest), self.spare))

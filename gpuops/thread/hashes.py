"""Hashing, and the keys of a hash table whose rows are unsigned words.

The keys of a hash table are a struct with `hash(row)`, `equals(row, other, other_row)`, where
`other` is keys of the same kind, and `prefetch(later, sooner)` for two rows about to be compared.
Keys that `may_be_long` have a `length(row)`, by which a row gets its team (see `string_teams`).
The team hashes and compares `keys.shared_by(team)`.
"""

from typing import Any

import numpy as np

from ..runtime.language.core import Items, device, map_tuple, multiply_high, prefetch, struct

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@device
def blend(a: np.uint64, b: np.uint64) -> np.uint64:
    """Fold the 128-bit product of two words in half, so that high bits reach low ones too."""
    a, b = a ^ (GOLDEN_RATIO >> 1), b ^ GOLDEN_RATIO
    return (a * b) ^ multiply_high(a, b)


@device
def mix(word: np.uint64) -> np.uint64:
    """Scramble one word."""
    return blend(word, np.uint64(0))


@device
def scattered_row(i: int, size: int) -> np.int64:
    """Return the i-th of a fixed sequence of rows below `size` that looks random."""
    return np.int64(multiply_high(mix(mix(np.uint64(i))), np.uint64(size)))


@struct
class WordKeys:
    """Keys made of one item from each of `words`."""

    words: tuple[Items, ...]

    may_be_long = False

    def shared_by(self, team: Any) -> "WordKeys":
        """Return the same keys, whose team is always one thread."""
        return self

    def hash(self, row: int) -> np.uint64:
        """Return 64 well-mixed bits."""
        state = np.uint64(0)
        for word in map_tuple(_word_at, self.words, row):
            state = mix(state ^ word)
        return mix(state)

    def equals(self, row: int, other: "WordKeys", other_row: int) -> bool:
        """Return whether two rows hold the same key."""
        return map_tuple(_word_at, self.words, row) == map_tuple(_word_at, other.words, other_row)

    def prefetch(self, later: int, sooner: int) -> None:
        """Fetch a key. One step reaches it, so nothing is left to do for the sooner row."""
        map_tuple(prefetch, self.words, later)


@device
def _word_at(words: Items, row: int) -> np.uint64:
    return np.uint64(words[row])

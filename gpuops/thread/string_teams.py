"""Searching and writing strings, by a *team*: one thread, or on a GPU a warp for a long string.

A search looks for *marks*. `marks(text, at)` returns which of the eight bytes from `at` on are
marked, as in `utf8`.
"""

import numpy as np

from ..runtime.language.core import (
    Function,
    Items,
    Scalar,
    byte_swap,
    device,
    popcount,
    struct,
    trailing_zeros,
)
from .strings import Strings
from .utf8 import HIGH_BITS, LOW_BITS, first_bytes, leading_bytes, word_from

NOWHERE = -1


@struct
class Searcher:
    """A thread that searches a string alone. A warp has the same methods."""

    def share(self, text: Strings) -> Strings:
        """Return the strings with the team's own way to hash and compare them."""
        return text

    def agree(self, value: Scalar) -> Scalar:
        """Return the first member's value, where the members may have read different ones."""
        return value

    def count(self, marks: Function, text: Strings, start: int, stop: int) -> Scalar:
        """Return the number of marks between two positions."""
        total = np.int64(0)
        for at in range(start, stop, 8):
            total += np.int64(popcount(marks(text, at) & first_bytes(stop - at)))
        return total

    def nth(self, marks: Function, text: Strings, start: int, stop: int, n: Scalar) -> Scalar:
        """Return the position of mark `n`, counted from the end if negative, or `NOWHERE`."""
        if n >= 0:
            skip = np.int64(n)
            for at in range(start, stop, 8):
                found = marks(text, at) & first_bytes(stop - at)
                if np.int64(popcount(found)) > skip:
                    return at + _select(found, skip)
                skip -= np.int64(popcount(found))
        else:
            skip = ~np.int64(n)
            for end in range(stop, start, -8):
                at = max(end - 8, start)
                found = marks(text, at) & first_bytes(end - at)
                if np.int64(popcount(found)) > skip:
                    return at + 7 - _select(byte_swap(found), skip)
                skip -= np.int64(popcount(found))
        return np.int64(NOWHERE)


@device
def _select(found: np.uint64, skip: Scalar) -> Scalar:
    """Return the place of the mark after `skip` others. Multiplying adds up the earlier bytes."""
    if skip == 0:
        return np.int64(trailing_zeros(found)) >> 3
    totals = (found >> 7) * LOW_BITS
    return np.int64(popcount((np.uint64(skip + 128) * LOW_BITS - totals) & HIGH_BITS))


@device
def characters(text: Strings, at: int) -> np.uint64:
    """Mark the start of each character."""
    return leading_bytes(word_from(text, at))


@struct
class Measurer:
    """Takes the place of a writer of strings, to learn how long they will be.

    Each method of a writer adds text from `at` on, and returns where that ends.
    """

    def word(self, at: int, word: Scalar, count: Scalar) -> Scalar:
        """Add the first `count` bytes, at most 8, of a little-endian word."""
        return at + count

    def copy(self, at: int, text: Strings, start: int, count: Scalar) -> Scalar:
        """Add `count` bytes from `text.data[start]` on."""
        return at + count


@device
def put_bytes(data: Items, at: int, word: Scalar, count: Scalar) -> None:
    """Store the first `count` bytes of a little-endian word, and spoil none after them."""
    for k in range(count):
        data[at + k] = np.uint8(np.uint64(word) >> np.uint64(8 * k))

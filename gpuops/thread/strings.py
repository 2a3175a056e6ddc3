"""Reading, hashing and comparing byte strings, eight bytes at a time."""

import numpy as np

from ..runtime.language import (
    Items,
    Scalar,
    byte_swap,
    load_unaligned,
    prefetch,
    struct,
    trailing_zeros,
)
from .hashes import GOLDEN_RATIO, mix

PREFIX_BYTES = 7
CONTINUES = 8  # the bit of a prefix word which says that the string goes on


@struct
class Strings:
    """String i is `data[starts[i]:stops[i]]`. Nothing at or past `data[limit]` is read."""

    starts: Items
    stops: Items
    data: Items
    limit: int

    def length(self, row: int) -> int:
        """Return the number of bytes."""
        return self.stops[row] - self.starts[row]

    def word(self, at: int, count: int) -> np.uint64:
        """Return `count` bytes from `data[at]` on, at most 8, as a little-endian word."""
        if count >= 8:
            return load_unaligned(self.data, at, np.uint64)
        if at + 8 <= self.limit:
            unwanted = ~np.uint64(0) << np.uint64(8 * count)
            return load_unaligned(self.data, at, np.uint64) & ~unwanted
        word = np.uint64(0)
        for k in range(count):
            word |= np.uint64(self.data[at + k]) << np.uint64(8 * k)
        return word

    def prefix(self, row: int, depth: int) -> np.uint64:
        """Return a word that sorts as the string does from byte `depth` on.

        It holds seven bytes and then the remaining length, up to 8, so that "k" < "k\\0".
        """
        left = self.length(row) - depth
        text = self.word(self.starts[row] + depth, min(left, PREFIX_BYTES))
        return byte_swap(text) | np.uint64(min(left, CONTINUES))

    def agreement(self, at: int, other: "Strings", other_at: int, count: int) -> Scalar:
        """Return how many of `count` bytes are the same, from two positions in the data."""
        for done in range(0, count, 8):
            left = count - done
            difference = self.word(at + done, left) ^ other.word(other_at + done, left)
            if difference != 0:
                return done + (np.int64(trailing_zeros(difference)) >> 3)
        return count

    def compare(self, row: int, other: "Strings", other_row: int) -> Scalar:
        """Return a negative number, zero or a positive one: less, equal or greater."""
        at, other_at = self.starts[row], other.starts[other_row]
        shorter = min(self.length(row), other.length(other_row))
        same = self.agreement(at, other, other_at, shorter)
        if same == shorter:
            return self.length(row) - other.length(other_row)
        return np.int64(self.data[at + same]) - np.int64(other.data[other_at + same])

    def equals(self, row: int, other: "Strings", other_row: int) -> bool:
        """Return whether two strings are the same."""
        length = self.length(row)
        if length != other.length(other_row):
            return False
        at, other_at = self.starts[row], other.starts[other_row]
        if length <= 8:
            return self.word(at, length) == other.word(other_at, length)
        return self.agreement(at, other, other_at, length) == length

    def prefetch(self, later: int, sooner: int) -> None:
        """Fetch where one string is, and the bytes of one whose place was fetched earlier."""
        prefetch(self.starts, later)
        prefetch(self.data, self.starts[sooner])

    def hash(self, row: int) -> np.uint64:
        """Return 64 well-mixed bits."""
        start, stop = self.starts[row], self.stops[row]
        state = np.uint64(stop - start) * GOLDEN_RATIO
        for at in range(start, stop, 8):
            state = mix(state ^ self.word(at, stop - at))
        return mix(state)

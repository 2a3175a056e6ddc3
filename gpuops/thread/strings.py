"""Reading, hashing and comparing byte strings, eight bytes at a time."""

from typing import Any

import numpy as np

from ..runtime.language.core import (
    Items,
    Scalar,
    byte_swap,
    device,
    load_unaligned,
    prefetch,
    struct,
    trailing_zeros,
)
from .hashes import GOLDEN_RATIO, blend, mix

PREFIX_BYTES = 7
CONTINUES = 8  # the bit of a prefix word which says that the string goes on
PACKED_BYTES = 21

Packed = tuple[np.uint64, np.uint64, np.uint64]


@struct
class Strings:
    """String i is `data[starts[i]:stops[i]]`. Nothing at or past `data[limit]` is read."""

    starts: Items
    stops: Items
    data: Items
    limit: int

    may_be_long = True

    def shared_by(self, team: Any) -> "Strings":
        """Return the strings as a team hashes and compares them together."""
        return team.share(self)

    def length(self, row: int) -> int:
        """Return the number of bytes."""
        return self.stops[row] - self.starts[row]

    def word(self, at: int, count: int) -> np.uint64:
        """Return `count` bytes from `data[at]` on, at most 8, as a little-endian word."""
        if count >= 8:
            return self._eight(at)
        if at + 8 <= self.limit:
            return low_bytes(self._eight(at), count)
        word = np.uint64(0)
        for k in range(count - 1, -1, -1):
            word = word << 8 | np.uint64(self.data[at + k])
        return word

    def window(self, at: int) -> Packed:
        """Return the words for `pack`. There must be more than `PACKED_BYTES` from `at` on."""
        return self._eight(at), self._eight(at + 7), self._eight(at + 14)

    def prefix(self, row: int, depth: int) -> np.uint64:
        """Return a word that sorts as the string does from byte `depth` on.

        It holds seven bytes and then the remaining length, up to 8, so that "k" < "k\\0".
        """
        left = self.length(row) - depth
        text = self.word(self.starts[row] + depth, min(left, PREFIX_BYTES))
        return byte_swap(text) | np.uint64(min(left, CONTINUES))

    def agreement(self, at: int, other: "Strings", other_at: int, count: int) -> Scalar:
        """Return how many of `count` bytes are the same, from two positions in the data."""
        done = 0
        while done + 8 < count and self._eight(at + done) == other._eight(other_at + done):
            done += 8
        left = count - done
        difference = self.word(at + done, left) ^ other.word(other_at + done, left)
        return min(done + (np.int64(trailing_zeros(difference)) >> 3), count)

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
        if length < 8:
            return self.word(at, length) == other.word(other_at, length)
        # Paths and numbered names differ at their ends, so look there first.
        left = length - 8
        while left > 0 and self._eight(at + left) == other._eight(other_at + left):
            left -= 8
        return left <= 0 and self._eight(at) == other._eight(other_at)

    def prefetch(self, later: int, sooner: int) -> None:
        """Fetch where one string is, and the bytes of one whose place was fetched earlier."""
        prefetch(self.starts, later)
        prefetch(self.data, self.starts[sooner])
        prefetch(self.data, self.stops[sooner] - 1)

    def hash(self, row: int) -> np.uint64:
        """Return 64 well-mixed bits."""
        start, length = int(self.starts[row]), int(self.length(row))
        if length <= PACKED_BYTES:
            if start + PACKED_BYTES < self.limit:
                return hash_packed(pack(self.window(start), length))
            a, b, c = _bytes_from(0, length), _bytes_from(7, length), _bytes_from(14, length)
            words = self.word(start, a), self.word(start + 7, b), self.word(start + 14, c)
            return hash_packed(pack(words, length))
        return self.hash_bytes(start, length)

    def hash_bytes(self, start: int, length: int) -> np.uint64:
        """Return the hash of 16 or more bytes of the data."""
        state, last = np.uint64(length) * GOLDEN_RATIO, start + length - 16
        for at in range(start, last, 16):
            state += blend(state ^ self._eight(at), self._eight(at + 8))
        return mix(state + blend(state ^ self._eight(last), self._eight(last + 8)))

    def _eight(self, at: int) -> np.uint64:
        return load_unaligned(self.data, at, np.uint64)


@struct
class Lengths:
    """The strings' lengths and then a zero, so that their exclusive scan ends with the total."""

    strings: Strings
    size: int

    def __getitem__(self, row: int) -> int:
        return self.strings.length(row) if row < self.size else 0


@device
def pack(window: Packed, length: int) -> Packed:
    """Return three words, none zero, that tell a string of up to `PACKED_BYTES` from any other."""
    tag = np.uint64(min(length, PACKED_BYTES + 1) + 1) << 56
    return (
        low_bytes(window[0], _bytes_from(0, length)) | tag,
        low_bytes(window[1], _bytes_from(7, length)) | tag,
        low_bytes(window[2], _bytes_from(14, length)) | tag,
    )


@device
def hash_packed(words: Packed) -> np.uint64:
    """Return the hash of a packed string. Unlike `mix`, this vectorises."""
    return _stir(_stir(_stir(_stir(words[0]) + words[1]) + words[2]))


@device
def _stir(word: np.uint64) -> np.uint64:
    return (word ^ (word >> 31)) * GOLDEN_RATIO


@device
def _bytes_from(first: int, length: int) -> int:
    return min(max(length - first, 0), 7)


@device
def low_bytes(word: np.uint64, count: int) -> np.uint64:
    """Return the first `count` bytes of a word, which are fewer than 8."""
    return word & ~(~np.uint64(0) << np.uint64(8 * count))

"""The text that a parser reads, and what can come of reading it."""

import numpy as np

from ...runtime.language.core import (
    Items,
    Scalar,
    choose,
    device,
    load_unaligned,
    struct,
    trailing_zeros,
)

# UNSURE is for the rare spellings on which parsers disagree, such as a number that overflows.
PARSED, MISSING, REJECTED, UNSURE = 0, 1, 2, 3
NO_MARK = -1  # in place of a byte, such as the mark between thousands

ZERO, PLUS, MINUS, SPACE = b"0+- "
_TAB, _RETURN = b"\t\r"
_EACH_BYTE = 0x0101010101010101
_ZEROS, _HIGH_BITS = np.uint64(ZERO * _EACH_BYTE), np.uint64(0x80 * _EACH_BYTE)
_TEN_TO_HIGH_BIT = np.uint64((0x80 - 10) * _EACH_BYTE)
_LOWER_CASE = np.uint64(0x20 * _EACH_BYTE)


def word_of(letters: bytes) -> np.uint64:
    """Return up to eight bytes as a word, the first one lowest."""
    return np.uint64(int.from_bytes(letters, "little"))


def template(example: bytes) -> tuple[np.uint64, np.uint64]:
    """Return the words with which `Text.matches` accepts eight such bytes, or any digit for a 0."""
    slack = bytes(0x80 - 10 if byte == ZERO else 0x7F for byte in example)
    return word_of(example), word_of(slack)


@struct
class Text:
    """The bytes `data[start:stop]`. Those after them may be read too, up to `data[limit]`."""

    data: Items
    start: int
    stop: int
    limit: int

    def byte(self, at: int) -> Scalar:
        """Return a byte, or 0 past the end."""
        return np.int64(self.data[at]) if at < self.stop else np.int64(0)

    def after_spaces(self, at: int) -> int:
        """Skip what C's `isspace` accepts."""
        while at < self.stop and is_space(self.data[at]):
            at += 1
        return at

    def after_sign(self, at: int) -> tuple[Scalar, Scalar]:
        """Return whether there is a minus sign, and the position after any sign."""
        byte = self.byte(at)
        return byte == MINUS, at + np.int64((byte == MINUS) | (byte == PLUS))

    def word(self, at: int, added: np.uint64) -> np.uint64:
        """Return the bytes from `at` to the end with bits added, or 0 unless they are 1 to 8."""
        count = self.stop - at
        if not 0 < count <= 8:
            return np.uint64(0)
        return (self._eight(at) | added) & ~np.uint64(0) >> (64 - 8 * count)

    def lower_case(self, at: int) -> np.uint64:
        """Return the `word` of some letters, in lower case."""
        return self.word(at, _LOWER_CASE)

    def digits(self, at: int, most: int) -> tuple[np.uint64, Scalar]:
        """Return the value and the number of the digits from `at` on. `most` is at most 8."""
        word = self._eight(at) ^ _ZEROS
        others = ((word + _TEN_TO_HIGH_BIT) | word) & _HIGH_BITS
        count: Scalar = min(np.int64(trailing_zeros(others)) >> 3, min(self.stop - at, most))
        word = word << (32 - 4 * count) << (32 - 4 * count)  # One shift must be less than 64.
        # Each multiplication joins neighbours: digits to pairs, pairs to fours, fours to eight.
        word = (word * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF
        word = (word * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF
        return word * (10_000 << 32 | 1) >> 32, count

    def matches(self, at: int, lowest: np.uint64, slack: np.uint64) -> Scalar:
        """Test eight bytes against a `template`."""
        word = self._eight(at) ^ lowest
        return ((word + slack) | word) & _HIGH_BITS == 0

    def number(self, at: int, value: np.uint64, thousands: Scalar) -> tuple[Scalar, ...]:
        """Append a run of digits to a value, which may wrap. One mark may follow each digit.

        Returns:
            The value, the number of digits, and the position after them.
        """
        total = np.int64(0)
        while True:
            more, count = self.digits(at, 8)
            value, total, at = value * power_of_ten(count) + more, total + count, at + count
            if thousands != NO_MARK and count > 0 and self.byte(at) == thousands:
                at += 1
            elif count < 8:
                return value, total, at

    def _eight(self, at: int) -> np.uint64:
        if at + 8 <= self.limit:
            return load_unaligned(self.data, at, np.uint64)
        word = np.uint64(0)
        for place in range(self.stop - 1, at - 1, -1):
            word = word << 8 | np.uint64(self.data[place])
        return word


@device
def is_space(byte: Scalar) -> Scalar:
    """Tell whether a byte is a space, a tab or a line's end."""
    return byte <= SPACE and (byte == SPACE or _TAB <= byte <= _RETURN)


@device
def power_of_ten(exponent: Scalar) -> np.uint64:
    """Return 10 to a power from 0 to 8."""
    low = np.uint64(1000 << 48 | 100 << 32 | 10 << 16 | 1) >> np.uint64(16 * (exponent & 3))
    high = choose(exponent < 4, np.uint64(1), np.uint64(10_000))
    return choose(exponent < 8, (low & 0xFFFF) * high, np.uint64(10**8))

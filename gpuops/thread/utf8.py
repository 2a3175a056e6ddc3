"""UTF-8 eight bytes at a time. A set of a word's bytes is a word with their high bits set."""

import numpy as np

from ..runtime.language.core import Scalar, device, leading_zeros
from .strings import Strings

LOW_BITS = np.uint64(0x0101010101010101)
HIGH_BITS = np.uint64(0x8080808080808080)
REPLACEMENT = 0xFFFD  # the code point that a stray byte counts as


@device
def word_from(text: Strings, at: int) -> np.uint64:
    """Return the eight bytes from `at` on, whichever string they belong to."""
    return text.word(at, text.limit - at)


@device
def first_bytes(count: Scalar) -> np.uint64:
    """Return the set of the first `count` bytes, of which there is at least one."""
    return HIGH_BITS >> np.uint64(64 - 8 * min(count, 8))


@device
def leading_bytes(word: np.uint64) -> np.uint64:
    """Return the bytes that start a character: all but those whose bits begin with 10."""
    return (~word | word << 1) & HIGH_BITS


@device
def bytes_equal_to(word: np.uint64, byte: Scalar) -> np.uint64:
    """Return the bytes that have this value."""
    differences = word ^ np.uint64(byte) * LOW_BITS
    return ~((differences & ~HIGH_BITS) + ~HIGH_BITS | differences) & HIGH_BITS


@device
def bytes_between(word: np.uint64, lowest: Scalar, highest: Scalar) -> np.uint64:
    """Return the bytes from one ASCII character to another."""
    low = word & ~HIGH_BITS
    above = low + np.uint64(128 - lowest) * LOW_BITS
    beyond = low + np.uint64(127 - highest) * LOW_BITS
    return above & ~beyond & ~word & HIGH_BITS


@device
def width_of(byte: Scalar) -> Scalar:
    """Return the length of the character that starts with this byte."""
    return min(max(np.int64(leading_zeros(~(np.uint32(byte) << 24))), 1), 4)


@device
def decode(word: np.uint64) -> tuple[Scalar, Scalar]:
    """Return the code point that a word starts with, which is below 2**21, and its length."""
    bits = np.uint32(word)
    first = bits & 0xFF
    if first < 0x80:
        return np.int64(first), np.int64(1)
    width = width_of(first)
    if leading_bytes(word) & first_bytes(width) != 0x80:
        return np.int64(REPLACEMENT), np.int64(1)
    rest = (bits >> 8 & 63) << 12 | (bits >> 16 & 63) << 6 | bits >> 24 & 63
    point = ((first & np.uint32(0x7F) >> width) << 18 | rest) >> (24 - 6 * width)
    return np.int64(point), width


@device
def encode(point: Scalar) -> tuple[Scalar, Scalar]:
    """Return the bytes of a code point as a word, and their number."""
    if point < 0x80:
        return np.uint64(point), np.int64(1)
    width, word = 2 + np.int64(point >= 0x800) + np.int64(point >= 0x10000), np.uint64(0)
    for place in range(width - 1):
        word = (word | np.uint64(0x80 | point >> 6 * place & 63)) << 8
    return word | np.uint64((0xF00 >> width | point >> 6 * (width - 1)) & 0xFF), width


@device
def start_of(text: Strings, at: int) -> Scalar:
    """Return where the character starts that a byte belongs to."""
    first = np.int64(at)
    while first > max(at - 3, 0) and text.data[first] >> 6 == 2:
        first -= 1
    return first


@device
def end_of(text: Strings, at: int, stop: int) -> Scalar:
    """Return where the character ends that starts at a position before `stop`."""
    return min(at + width_of(text.data[at]), stop)


@device
def point_before(text: Strings, at: int) -> Scalar:
    """Return the code point of the character that ends at a position."""
    return decode(word_from(text, start_of(text, at - 1)))[0]

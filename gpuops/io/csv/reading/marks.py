"""The bytes that give CSV its structure, as one bit for each of 64 bytes.

A byte is in quotes if an odd number of quotes comes before it. A row ends at the first of a run
of carriage returns and line feeds, so blank lines need no further care.
"""

import numpy as np

from ....runtime.language.core import (
    Function,
    Items,
    Scalar,
    advance,
    device,
    local_array,
    pack_line,
    reinterpret,
    struct,
    unrolled,
)
from ....runtime.memory.spaces import Space
from .dialect import Dialect

FEED, RETURN = b"\n\r"
WORD_BYTES = 64
TILE_BYTES = 32 * WORD_BYTES  # what one thread walks through

_EACH_BYTE = np.uint64(0x0101010101010101)
_LOW_BITS = np.uint64(0x7F7F7F7F7F7F7F7F)
_GATHER_BITS = np.uint64(0x0102040810204080)


@struct
class Marks:
    """Masks of 64 bytes, the first one lowest. All but `quoted` take no heed of quotes.

    Attributes:
        quoted: From each opening quote up to its closing one, which is left out.
    """

    quotes: np.uint64
    quoted: np.uint64
    separators: np.uint64
    feeds: np.uint64
    returns: np.uint64
    row_ends: np.uint64


@struct
class Marker:
    """Finds the marks in a text, at multiples of 64 bytes other than 0."""

    data: Items
    separator: np.uint8
    quote: np.uint8
    find: Function

    def __call__(self, at: int, in_quotes: Scalar) -> Marks:
        line = advance(self.data, at)
        quotes, separators = self.find(line, self.quote), self.find(line, self.separator)
        feeds, returns = self.find(line, np.uint8(FEED)), self.find(line, np.uint8(RETURN))
        quoted = quotes ^ np.uint64(in_quotes)
        for step in unrolled(6):
            quoted ^= quoted << (np.uint64(1) << step)
        breaks = feeds | returns
        row_ends = breaks & ~following(breaks, is_break(self.data[at - 1]))
        return Marks(quotes, quoted, separators, feeds, returns, row_ends)


def marker(data: Items, dialect: Dialect, space: Space) -> Marker:
    """Return the marker of a text in this space."""
    find = _find_by_words if space.on_gpu else _find_by_vector
    return Marker(data, np.uint8(dialect.separator), np.uint8(dialect.quote), find)


@device
def following(mask: np.uint64, before: Scalar) -> np.uint64:
    """Return the bytes that follow those of a mask, given whether it has the byte before all."""
    return mask << 1 | np.uint64(before)


@device
def is_break(byte: Scalar) -> Scalar:
    """Tell whether a byte ends a line."""
    return (byte == FEED) | (byte == RETURN)


@device
def _find_by_vector(line: Items, byte: np.uint8) -> np.uint64:
    flags = local_array(WORD_BYTES, np.bool_)
    for at in range(WORD_BYTES):
        flags[at] = line[at] == byte
    return pack_line(flags)


@device
def _find_by_words(line: Items, byte: np.uint8) -> np.uint64:
    words, mask = reinterpret(line, np.uint64), np.uint64(0)
    for at in unrolled(8):
        difference = words[at] ^ _EACH_BYTE * byte
        are_zero = ~(((difference & _LOW_BITS) + _LOW_BITS) | difference | _LOW_BITS) >> 7
        mask |= (are_zero * _GATHER_BITS >> 56) << (8 * at)
    return mask

"""The tables of `gpuops/automata/` as kernels read them, and the marks that they leave."""

from dataclasses import replace

import numpy as np

from ..runtime.language.core import (
    Items,
    Scalar,
    device,
    reinterpret,
    struct,
    trailing_zeros,
    unrolled,
)
from ..runtime.memory.spaces import Space
from .strings import Strings
from .utf8 import decode, word_from

# A symbol is a byte of the text, but the first byte of a wide character is replaced by its class.
SYMBOLS, FIRST_LEAD = 256, 0xC0
END = 0xFF  # fills a row's last word. UTF-8 has no such byte.

REJECTED, ACCEPTED = 0, 1  # the states in which a test ends
MATCH_END, NEXT_MATCH = 1, 32  # See `automata.bimachine.Bimachine`.
UNMARKED = -1
# A literal has three probes. Each is an offset, a byte, and the bits of that which may be clear.
PROBE_FIELDS, PROBES_PER_LITERAL = 3, 3


@device
def word_count(text: Strings, row: int) -> int:
    """Return the words that hold a row and at least one `END`."""
    return (text.length(row) >> 3) + 1


@device
def padded_word(text: Strings, row: int, k: int) -> np.uint64:
    """Return one of those words."""
    at = text.starts[row] + 8 * k
    half = np.uint64(4 * min(text.stops[row] - at, 8))  # No one shift can move all 64 bits out.
    return word_from(text, at) | ~np.uint64(0) << half << half


@struct
class Alphabet:
    """The symbols of the code points beyond ASCII.

    Attributes:
        leads: The symbol of each code point. That of `top` serves all later ones too.
        decoded: `HIGH_BITS`, or zero if the pattern treats all these characters alike.
    """

    leads: Items
    top: int
    decoded: np.uint64

    def put(self, space: Space) -> "Alphabet":
        """On the host, return the same in another space."""
        return replace(self, leads=space.put(self.leads))

    def read(self, text: Strings, row: int, k: int) -> np.uint64:
        """Return the symbols of a row's k-th word."""
        return self.symbols(padded_word(text, row, k), text, text.starts[row] + 8 * k)

    def symbols(self, word: np.uint64, text: Strings, at: int) -> np.uint64:
        """Return the symbols of a word, whose characters stand in the text from `at` on."""
        wide = word & word << 1 & self.decoded
        if wide:
            wide &= ~(word << 2 & word << 3 & word << 4)  # which leaves `END` out
        while wide:
            shift = np.uint64(trailing_zeros(wide)) - 7
            lead: Scalar = at + np.int64(shift >> 3)
            code, _ = decode(word_from(text, lead))
            symbol = self.leads[min(code, self.top)]
            word = word & ~(np.uint64(0xFF) << shift) | np.uint64(symbol) << shift
            wide &= wide - 1
        return word


@struct
class Automaton:
    """A table with `SYMBOLS` entries for each state, which is known by where its entries start.

    An entry is the next state plus a byte of output. An automaton with outputs is at `start` again
    after the end of a row.
    """

    table: Items
    start: np.uint32

    def put(self, space: Space) -> "Automaton":
        """On the host, return the same in another space."""
        return replace(self, table=space.put(self.table))

    def entry(self, last: Scalar, symbol: Scalar) -> np.uint32:
        """Return the entry for a symbol, given the entry before it."""
        return self.table[last & ~np.uint32(0xFF) | np.uint32(symbol)]

    def follow(self, state: Scalar, symbols: np.uint64) -> np.uint32:
        """Return the state after eight symbols, in a table that has no outputs."""
        for k in unrolled(8):
            state = self.table[state + np.uint32(symbols >> 8 * k & 0xFF)]
        return state


@device
def is_undecided(state: Scalar) -> bool:
    """Return whether a test has to read on."""
    return state > ACCEPTED * SYMBOLS


@struct
class Places:
    """For each of some rows that lie in order, a word from which there is room for its marks."""

    starts: Items
    origin: int  # the word of the text in which the first row starts

    def __getitem__(self, row: int) -> int:
        return (self.starts[row] >> 3) - self.origin + row


@struct
class Marks:
    """A byte for each byte of the text, and one for the end of each row.

    Attributes:
        count: The number of `words`.
        firsts: The word at which each row's marks start, or `UNMARKED` if it has no match.
    """

    words: Items
    count: int
    firsts: Items

    def as_text(self) -> Strings:
        """Return the marks as the data of strings, which a team can search within `bounds`."""
        return Strings(self.firsts, self.firsts, reinterpret(self.words, np.uint8), 8 * self.count)

    def bounds(self, text: Strings, row: int) -> tuple[int, int]:
        """Return the bytes at which a row's marks start and stop."""
        start = 8 * self.firsts[row]
        return start, start + (0 if start < 0 else text.length(row) + 1)

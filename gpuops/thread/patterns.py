"""Walking strings through the tables of `gpuops/automata/`, eight bytes at a step.

A *walk* says what each step of a row reads and writes. The backends decide the order of the steps.
"""

from dataclasses import replace

import numpy as np

from ..runtime.language.core import (
    Items,
    Scalar,
    byte_swap,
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
# A literal has three probes. Each is an offset, a byte, and the bits of that which may be clear.
PROBE_FIELDS, PROBES_PER_LITERAL = 3, 3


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

    def read(self, text: Strings, at: int, stop: int) -> np.uint64:
        """Return the eight symbols from `at` on, of a row that ends at `stop`."""
        half = np.uint64(4 * min(stop - at, 8))  # No single shift can move all 64 bits out.
        padding = ~np.uint64(0) << half << half
        word = word_from(text, at) | padding
        wide = word & word << 1 & self.decoded & ~padding
        while wide:
            shift = np.uint64(trailing_zeros(wide)) - 7
            code, _ = decode(word_from(text, at + np.int64(shift >> 3)))
            symbol = self.leads[min(code, self.top)]
            word = word & ~(np.uint64(0xFF) << shift) | np.uint64(symbol) << shift
            wide &= wide - 1
        return word


@struct
class Automaton:
    """A table with `SYMBOLS` entries for each state, which is known by where its entries start.

    An entry is the next state plus a byte of output.
    """

    table: Items
    start: np.uint32

    def put(self, space: Space) -> "Automaton":
        """On the host, return the same in another space."""
        return replace(self, table=space.put(self.table))

    def follow(self, state: np.uint32, symbols: np.uint64) -> np.uint32:
        """Return the state after eight symbols, in a table that has no outputs."""
        for k in unrolled(8):
            state = self.table[state + np.uint32(symbols >> 8 * k & 0xFF)]
        return state

    def translate(self, state: np.uint32, symbols: np.uint64) -> tuple[np.uint32, np.uint64]:
        """Return the state after eight symbols, and their outputs."""
        outputs = np.uint64(0)
        for k in unrolled(8):
            entry = self.table[state + np.uint32(symbols >> 8 * k & 0xFF)]
            outputs |= np.uint64(entry & 0xFF) << 8 * k
            state = entry & ~np.uint32(0xFF)
        return state, outputs


@device
def step_count(text: Strings, row: int) -> int:
    """Return the words that hold a row and at least one `END`."""
    return (text.length(row) >> 3) + 1


@struct
class Marks:
    """A byte for each byte of the text and for the end of each row. Each row starts a word.

    Attributes:
        count: The number of `words`.
        origin: The word of `text.data` in which the first row starts. The rows lie in order.
    """

    words: Items
    count: int
    origin: int
    text: Strings

    def first(self, row: int) -> int:
        """Return the word at which a row's marks start."""
        return (self.text.starts[row] >> 3) - self.origin + row

    def as_text(self) -> Strings:
        """Return all marks as the data of strings, which a team can search within `bounds`."""
        data = reinterpret(self.words, np.uint8)
        return Strings(self.text.starts, self.text.stops, data, 8 * self.count)

    def bounds(self, row: int) -> tuple[int, int]:
        """Return the bytes at which a row's marks start and stop."""
        return 8 * self.first(row), 8 * self.first(row) + self.text.length(row) + 1


@struct
class Testing:
    """The walk that sets `out` to whether the automaton accepts each row."""

    automaton: Automaton
    alphabet: Alphabet
    text: Strings
    out: Items
    writes_each_step = False  # Only the last write counts.

    def step(self, row: int, k: int, state: np.uint32) -> tuple[np.uint32, np.uint64]:
        """Return the state after a row's k-th step, and something for `write`."""
        symbols = self.alphabet.read(self.text, self.text.starts[row] + 8 * k, self.text.stops[row])
        state = self.automaton.follow(state, symbols)
        return state, np.uint64(state == ACCEPTED * SYMBOLS)

    def write(self, row: int, k: int, output: np.uint64) -> None:
        """Store what a step gave."""
        self.out[row] = output != 0

    def goes_on(self, state: Scalar) -> bool:
        """Return whether further steps could change anything."""
        return state > ACCEPTED * SYMBOLS

    def clear(self, start: int, stop: int) -> None:
        """Store the results that these rows have if they are not walked."""
        for row in range(start, stop):
            self.out[row] = False


@struct
class Noting:
    """The walk from the end of each row to its start, which stores the outputs as `marks`."""

    automaton: Automaton
    alphabet: Alphabet
    text: Strings
    marks: Marks
    writes_each_step = True

    def step(self, row: int, k: int, state: np.uint32) -> tuple[np.uint32, np.uint64]:
        """See `Testing`."""
        at = self.text.starts[row] + 8 * (step_count(self.text, row) - 1 - k)
        symbols = self.alphabet.read(self.text, at, self.text.stops[row])
        state, outputs = self.automaton.translate(state, byte_swap(symbols))
        return state, byte_swap(outputs)

    def write(self, row: int, k: int, output: np.uint64) -> None:
        """See `Testing`."""
        self.marks.words[self.marks.first(row) + step_count(self.text, row) - 1 - k] = output

    def goes_on(self, state: Scalar) -> bool:
        """See `Testing`."""
        return True

    def clear(self, start: int, stop: int) -> None:
        """See `Testing`."""
        end = self.marks.first(stop - 1) + step_count(self.text, stop - 1)
        for at in range(self.marks.first(start), end):
            self.marks.words[at] = 0


@struct
class Marking:
    """The walk that follows `Noting`, and translates its marks in place."""

    automaton: Automaton
    marks: Marks
    writes_each_step = True

    def step(self, row: int, k: int, state: np.uint32) -> tuple[np.uint32, np.uint64]:
        """See `Testing`."""
        return self.automaton.translate(state, self.marks.words[self.marks.first(row) + k])

    def write(self, row: int, k: int, output: np.uint64) -> None:
        """See `Testing`."""
        self.marks.words[self.marks.first(row) + k] = output

    def goes_on(self, state: Scalar) -> bool:
        """See `Testing`."""
        return True


Walk = Testing | Noting | Marking

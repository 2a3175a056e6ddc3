"""Where some text occurs in strings."""

from typing import Any

import numpy as np

from ....device.unchecked import extremes
from ....runtime.errors import UnsupportedError
from ....runtime.language.core import Items, Scalar, device, struct, trailing_zeros
from ....runtime.memory.spaces import Space
from ....thread.string_teams import NOWHERE, Searcher, characters
from ....thread.strings import Strings
from ....thread.utf8 import bytes_equal_to, word_from
from ...columns.coded import CodedStrings
from ...columns.layouts import FixedColumn, StringColumn
from ...columns.operands import INT64
from ..function import Function, Reach
from .building import constant_text, search_each
from .slices import TO_THE_END, place_of

LONGEST_NEEDLE = 256  # It may be compared at every position, so its length multiplies the time.


@struct
class Needle:
    """Marks where a text of `size` bytes starts. Its `first` and `last` bytes rule out the most."""

    text: Strings
    size: int
    first: int
    last: int

    def __call__(self, text: Strings, at: int) -> np.uint64:
        found = bytes_equal_to(word_from(text, at), self.first)
        if self.size > 1:
            found &= bytes_equal_to(word_from(text, at + self.size - 1), self.last)
        left = found if self.size > 2 else np.uint64(0)
        while left:
            place = at + (int(trailing_zeros(left)) >> 3)
            fits = place + self.size <= text.limit
            if not fits or text.agreement(place, self.text, 0, self.size) < self.size:
                found ^= left & ~(left - 1)
            left &= left - 1
        return found

    def find(self, team: Any, text: Strings, start: int, stop: int, from_end: bool) -> Scalar:
        """Return where it starts first, or last, between two positions, or `NOWHERE`."""
        return team.nth(self, text, start, stop - self.size + 1, -np.int64(from_end))


def needle_of(text: bytes, space: Space) -> Needle:
    """Return the marks of a text that is not empty."""
    return Needle(constant_text(text, space), len(text), text[0], text[-1])


@device
def _find_in_row(
    row: int,
    team: Searcher,
    text: Strings,
    needle: Needle,
    bounds: tuple[int, int],
    from_end: bool,
    out: Items,
) -> None:
    start, stop = place_of(team, text, row, bounds[0]), place_of(team, text, row, bounds[1])
    at = needle.find(team, text, start, stop, from_end)
    out[row] = -1 if at == NOWHERE else team.count(characters, text, text.starts[row], at)


def _find(column: StringColumn, text: bytes, first: int, last: int, from_end: bool) -> FixedColumn:
    out = column.space.empty(len(column), INT64)
    search_each(_find_in_row, column, needle_of(text, column.space), (first, last), from_end, out)
    return FixedColumn(out, column.validity)


def _without_nul(column: StringColumn) -> StringColumn:
    strings = column.words() if isinstance(column, CodedStrings) else column
    places = _find(strings, b"\0", 0, TO_THE_END, False).values
    if len(places) and extremes(places, len(places))[1] >= 0:
        raise UnsupportedError("strings with a NUL")
    return column


WITHOUT_NUL = Function("without_nul", _without_nul, reach=Reach.VALUE)
# The position in characters of a text within a slice, or -1.
FIND = Function("find", _find, INT64, effort=2)

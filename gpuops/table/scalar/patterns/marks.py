"""Marking where matches and their groups lie, for the functions that need more than a yes or no."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....automata.bimachine import Bimachine, Matches, bimachine
from ....automata.syntax import Pattern
from ....device.unchecked import backend
from ....runtime.language.core import struct
from ....thread.patterns import Marks, Places
from ....thread.strings import Strings
from ....thread.utf8 import HIGH_BITS, word_from
from ...columns.layouts import StringColumn
from ...columns.strings import strings_of
from ...columns.types import TEXT
from ..function import Function

# The bits of the tags where a match ends, and where its first wanted group opens.
ENDS, FIRST_OPENS = 0, 1


class Search(NamedTuple):
    """What to mark: the ends of some matches of a pattern, and these groups of each."""

    pattern: Pattern
    groups: tuple[int, ...]
    matches: Matches

    def machine(self) -> Bimachine:
        """Return the automata, or raise UnsupportedError."""
        return bimachine(*self)

    def opens(self, group: int) -> int:
        """Return the bit of the tag where a group opens. It closes at the next bit."""
        return FIRST_OPENS + 2 * self.groups.index(group)


def checked(pattern: Pattern, groups: tuple[int, ...], matches: Matches) -> Search:
    """Return a search, and decline now rather than in mid-run if no automata can do it."""
    (search := Search(pattern, groups, matches)).machine()
    return search


@struct
class Tagged:
    """Picks out, for a team's search, the marks that have the bit of a tag."""

    bit: int

    def __call__(self, marks: Strings, at: int) -> np.uint64:
        return word_from(marks, at) << np.uint64(7 - self.bit) & HIGH_BITS


@dataclass(frozen=True, eq=False)
class _Marked(StringColumn):
    marks: Marks | None = None


def marks_of(column: StringColumn, search: Search) -> Marks:
    """Return the marks of a column. Those of a row are as far apart as the bytes of its text."""
    if isinstance(column, _Marked) and column.marks:
        return column.marks
    space, span, machine = column.space, column.span, search.machine()
    text = strings_of(StringColumn(column.offsets, column.data))  # with its rows in order
    count = (span.stop >> 3) - (span.start >> 3) + len(column)
    room = Marks(space.empty(count, np.uint64), count, Places(text.starts, span.start >> 3))
    alphabet, forward = machine.alphabet.put(space), machine.forward.put(space)
    backward = machine.backward and machine.backward.put(space)
    return backend("patterns", text).mark(text, machine.probes, alphabet, backward, forward, room)


def _mark(column: StringColumn, search: Search) -> StringColumn:
    return _Marked(column.offsets, column.data, column.validity, marks_of(column, search))


# Gives the same strings. Functions that take them with the same search then share one pass.
MARK = Function("mark", _mark, TEXT)

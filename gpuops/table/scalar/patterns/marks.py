"""Marking where matches and their groups lie, for the functions that need more than a yes or no."""

import numpy as np

from ....automata.bimachine import Bimachine
from ....device.unchecked import backend
from ....runtime.language.core import struct
from ....thread.patterns import MATCH_END, Marking, Marks, Noting
from ....thread.strings import Strings
from ....thread.utf8 import HIGH_BITS, word_from
from ...columns.layouts import StringColumn
from ...columns.strings import strings_of


@struct
class Tagged:
    """Picks out, for a team's search, the marks that have one of the three lowest tags."""

    shift: np.uint64

    def __call__(self, marks: Strings, at: int) -> np.uint64:
        return word_from(marks, at) << self.shift & HIGH_BITS


MATCH_ENDS, GROUP_OPENS, GROUP_CLOSES = (
    Tagged(np.uint64(8 - tag.bit_length())) for tag in (MATCH_END, 2, 4)
)


def mark(column: StringColumn, machine: Bimachine) -> Marks:
    """Return the marks of a column. Those of a row are as far apart as the bytes of its text."""
    space, size, span = column.space, len(column), column.span
    text = strings_of(StringColumn(column.offsets, column.data))  # with its rows in order
    origin = span.start >> 3
    count = (span.stop >> 3) - origin + size
    marks = Marks(space.empty(count, np.uint64), count, origin, text)
    noting = Noting(machine.backward.put(space), machine.alphabet.put(space), text, marks)
    walks = noting, Marking(machine.forward.put(space), marks)
    backend("patterns", text).walk(walks, text, size, machine.probes)
    return marks

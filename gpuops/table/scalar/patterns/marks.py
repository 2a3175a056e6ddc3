"""Marking where matches and their groups lie, for the functions that need more than a yes or no."""

import numpy as np

from ....automata.bimachine import Bimachine
from ....device.unchecked import backend
from ....runtime.language.core import struct
from ....thread.patterns import Marks, Places
from ....thread.strings import Strings
from ....thread.utf8 import HIGH_BITS, word_from
from ...columns.layouts import StringColumn
from ...columns.strings import strings_of


@struct
class Tagged:
    """Picks out, for a team's search, the marks that have the bit of a tag."""

    bit: int

    def __call__(self, marks: Strings, at: int) -> np.uint64:
        return word_from(marks, at) << np.uint64(7 - self.bit) & HIGH_BITS


def mark(column: StringColumn, machine: Bimachine) -> Marks:
    """Return the marks of a column. Those of a row are as far apart as the bytes of its text."""
    space, span = column.space, column.span
    text = strings_of(StringColumn(column.offsets, column.data))  # with its rows in order
    count = (span.stop >> 3) - (span.start >> 3) + len(column)
    room = Marks(space.empty(count, np.uint64), count, Places(text.starts, span.start >> 3))
    alphabet, forward = machine.alphabet.put(space), machine.forward.put(space)
    backward = machine.backward and machine.backward.put(space)
    return backend("patterns", text).mark(text, machine.probes, alphabet, backward, forward, room)

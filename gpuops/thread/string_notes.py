"""Copies of short strings beside their slots in a hash table: one cache miss a row, not three.

Notes need no lock. A slot never changes its string, so each word of a note is either still zero
or right, and any of the string's rows will do.
"""

import numpy as np

from ..runtime.language.core import Items, Scalar, device
from .hash_table import Insertion
from .string_teams import Searcher
from .strings import PACKED_BYTES, Packed, Strings

NOTE = np.dtype("u8, u8, u8, u8")  # a packed string, and a row plus one
# Notes pay if a string comes this often on average, and is no longer than this.
_NOTED_REPEATS, _NOTED_BYTES = 8, 18
_NOTES_TRIED = 16


def notes_pay(job: Insertion, expected: int) -> bool:
    """Whether the keys are short strings, and so few are `expected` to differ that most repeat."""
    keys, size = job.table.keys, len(job.slot_of_row)
    is_short = isinstance(keys, Strings) and PACKED_BYTES < keys.limit <= _NOTED_BYTES * size
    return is_short and _NOTED_REPEATS * expected <= size


@device
def settle(job: Insertion, row: int, text: Packed, is_short: bool, slot: int, notes: Items) -> None:
    """Look on among the notes. If none serves, go to the table and leave a note for others."""
    last = min(slot + _NOTES_TRIED, job.table.last_slot)
    while is_short and notes[slot][0] != 0 and slot < last:
        slot += 1
        if settles(notes[slot], text, row):
            job.slot_of_row[row] = slot
            return
    slot = job.add(row, job.table.keys.hash(row), Searcher())
    if is_short and slot >= 0:
        notes[slot] = text[0], text[1], text[2], np.uint64(row + 1)


@device
def settles(note: Scalar, text: Packed, row: int) -> bool:
    """Whether the note is of this string, and the table has a lower row for it.

    If the note's row is still zero, it wraps round to the highest of all.
    """
    differences = (note[0] ^ text[0]) | (note[1] ^ text[1]) | (note[2] ^ text[2])
    return (differences | np.uint64(note[3] - 1 >= np.uint64(row))) == 0

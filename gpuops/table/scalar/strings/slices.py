"""Parts of strings, by the positions of their characters."""

from ....runtime.language.core import Scalar, device
from ....thread.string_teams import NOWHERE, Searcher, characters
from ....thread.strings import Strings
from ....thread.utf8 import end_of, first_bytes, word_from
from ...columns.layouts import StringColumn
from ..function import Function, Nulls
from .building import substrings

TO_THE_END = 2**62


@device
def place_of(team: Searcher, text: Strings, row: int, position: int) -> Scalar:
    """Return where in the data a slice's bound falls."""
    start, stop = int(text.starts[row]), int(text.stops[row])
    if position != 0 and abs(position) < stop - start:
        if 0 < position <= 8 and word_from(text, start) & first_bytes(position) == 0:
            return start + position
        found = team.nth(characters, text, start, stop, position)
        if found != NOWHERE:
            return found
    return stop if position > 0 else start


@device
def _slice_of(
    row: int, team: Searcher, text: Strings, first: int, last: int
) -> tuple[Scalar, Scalar]:
    start = place_of(team, text, row, first)
    return start, max(place_of(team, text, row, last), start)


@device
def _character_of(row: int, team: Searcher, text: Strings, position: int) -> tuple[Scalar, Scalar]:
    start = team.nth(characters, text, text.starts[row], text.stops[row], position)
    return start, start if start == NOWHERE else end_of(text, start, text.stops[row])


def _slice(column: StringColumn, first: int, last: int) -> StringColumn:
    return substrings(_slice_of, column, first, last)


def _character(column: StringColumn, position: int) -> StringColumn:
    return substrings(_character_of, column, position, may_lack=True)


# The options are positions as in Python.
SLICE = Function("slice", _slice, effort=4)
CHARACTER = Function("get", _character, nulls=Nulls.ADDED, effort=4)

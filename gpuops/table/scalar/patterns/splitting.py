"""The pieces between the matches of a pattern, one at a time, so that no list is built."""

import numpy as np

from ....runtime.language.core import Items, Scalar, device
from ....thread.patterns import Marks
from ....thread.string_teams import NOWHERE, Searcher
from ....thread.strings import Strings
from ...columns.layouts import FixedColumn, StringColumn
from ...columns.operands import INT64
from ...columns.types import TEXT
from ..function import Function, Nulls
from ..strings.building import search_each, substrings
from .finding import count_ends
from .marks import ENDS, FIRST_OPENS, Search, Tagged, marks_of


def _piece(column: StringColumn, search: Search, most: int, index: int) -> StringColumn:
    return substrings(_locate_piece, column, marks_of(column, search), most, index, may_lack=True)


def _count(column: StringColumn, search: Search, most: int) -> FixedColumn:
    out = column.space.empty(len(column), INT64)
    search_each(_count_row, column, marks_of(column, search), most, out)
    return FixedColumn(out, column.validity)


@device
def _count_row(
    row: int, team: Searcher, text: Strings, marks: Marks, most: int, out: Items
) -> None:
    out[row] = min(count_ends(row, team, text, marks), most) + 1


@device
def _locate_piece(
    row: int, team: Searcher, text: Strings, marks: Marks, most: int, index: int
) -> tuple[Scalar, Scalar]:
    cuts = min(count_ends(row, team, text, marks), most)
    before = index if index >= 0 else cuts + 1 + index
    low, high = text.starts[row], text.stops[row]
    if not 0 <= before <= cuts:
        return np.int64(NOWHERE), high
    (start, stop), row_start = marks.bounds(text, row), low
    if before:
        low = row_start + team.nth(Tagged(ENDS), marks.as_text(), start, stop, before - 1) - start
    if before < cuts:
        high = (
            row_start + team.nth(Tagged(FIRST_OPENS), marks.as_text(), start, stop, before) - start
        )
    return low, max(low, high)


# These take what `MARK` gives for group 0 of all matches. The options are that search, the most
# cuts to make, and for a piece an index as into a list.
PIECE_BETWEEN = Function("split_piece", _piece, TEXT, Nulls.ADDED, effort=9)
PIECES_BETWEEN = Function("split_count", _count, INT64, effort=9)

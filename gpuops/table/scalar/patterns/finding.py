"""Counting the matches of a pattern, and taking out the text of a group."""

from ....automata.bimachine import Matches, bimachine
from ....automata.syntax import Pattern
from ....runtime.language.core import Items, device
from ....thread.patterns import Marks
from ....thread.string_teams import NOWHERE, Searcher
from ....thread.strings import Strings
from ...columns.layouts import FixedColumn, StringColumn
from ...columns.operands import INT64
from ...columns.types import TEXT
from ..function import Function, Nulls
from ..strings.building import search_each, substrings
from .marks import GROUP_CLOSES, GROUP_OPENS, MATCH_ENDS, Tagged, mark


def _count(column: StringColumn, pattern: Pattern, matches: Matches) -> FixedColumn:
    out = column.space.empty(len(column), INT64)
    search_each(_count_row, column, mark(column, bimachine(pattern, (), matches)), MATCH_ENDS, out)
    return FixedColumn(out, column.validity)


def _extract(column: StringColumn, pattern: Pattern, group: int, or_empty: bool) -> StringColumn:
    marks = mark(column, bimachine(pattern, (group,), Matches.FIRST))
    tags = MATCH_ENDS, GROUP_OPENS, GROUP_CLOSES
    return substrings(_locate_group, column, marks, *tags, or_empty, may_lack=True)


@device
def _count_row(
    row: int, team: Searcher, text: Strings, marks: Marks, ends: Tagged, out: Items
) -> None:
    start, stop = marks.bounds(row)
    out[row] = team.count(ends, marks.as_text(), start, stop)


@device
def _locate_group(
    row: int,
    team: Searcher,
    text: Strings,
    marks: Marks,
    ends: Tagged,
    opens: Tagged,
    closes: Tagged,
    or_empty: bool,
) -> tuple[int, int]:
    """A group that is repeated has the text that it took last."""
    (start, stop), row_start = marks.bounds(row), text.starts[row]
    closed = team.nth(closes, marks.as_text(), start, stop, -1)
    if closed == NOWHERE:
        is_empty = or_empty and team.count(ends, marks.as_text(), start, stop) > 0
        return (row_start if is_empty else closed), row_start
    opened = max(team.nth(opens, marks.as_text(), start, closed + 1, -1), start)
    return row_start + opened - start, row_start + closed - start


# The options are the pattern, and `Matches.ALL` or `ALL_AFRESH`.
COUNT_MATCHES = Function("count_matches", _count, INT64)
# The options are the pattern, a group of its first match, and whether that is empty rather than
# missing if the match does without it.
EXTRACT = Function("extract", _extract, TEXT, Nulls.ADDED)

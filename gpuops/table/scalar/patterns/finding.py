"""Counting the matches of a pattern, and taking out the text of its groups."""

from ....automata.bimachine import PLAIN_GROUPS, Matches
from ....automata.syntax import Pattern, parse
from ....runtime.language.core import Items, device
from ....thread.patterns import Marks
from ....thread.string_teams import NOWHERE, Searcher
from ....thread.strings import Strings
from ...columns.layouts import FixedColumn, StringColumn
from ...columns.operands import INT64
from ...columns.types import TEXT
from ..function import Function, Nulls
from ..strings.building import search_each, substrings
from .marks import ENDS, Search, Tagged, checked, marks_of


def searches_for_groups(pattern: Pattern) -> list[Search]:
    """Return the searches that between them mark all groups of a pattern's first match."""
    numbers = tuple(range(1, len(parse(pattern).names) + 1))
    starts = range(0, len(numbers), PLAIN_GROUPS)
    return [checked(pattern, numbers[at : at + PLAIN_GROUPS], Matches.FIRST) for at in starts]


def _count(column: StringColumn, search: Search) -> FixedColumn:
    out = column.space.empty(len(column), INT64)
    search_each(_count_row, column, marks_of(column, search), out)
    return FixedColumn(out, column.validity)


def _extract(column: StringColumn, search: Search, group: int, or_empty: bool) -> StringColumn:
    marks, opens = marks_of(column, search), search.opens(group)
    return substrings(_locate_group, column, marks, opens, or_empty, may_lack=True)


@device
def count_ends(row: int, team: Searcher, text: Strings, marks: Marks) -> int:
    """Return the number of matches in a row."""
    start, stop = marks.bounds(text, row)
    return team.count(Tagged(ENDS), marks.as_text(), start, stop)


@device
def _count_row(row: int, team: Searcher, text: Strings, marks: Marks, out: Items) -> None:
    out[row] = count_ends(row, team, text, marks)


@device
def _locate_group(
    row: int, team: Searcher, text: Strings, marks: Marks, opens: int, or_empty: bool
) -> tuple[int, int]:
    """A group that is repeated has the text that it took last."""
    (start, stop), row_start = marks.bounds(text, row), text.starts[row]
    closed = team.nth(Tagged(opens + 1), marks.as_text(), start, stop, -1)
    if closed == NOWHERE:
        is_empty = or_empty and count_ends(row, team, text, marks) > 0
        return (row_start if is_empty else closed), row_start
    opened = max(team.nth(Tagged(opens), marks.as_text(), start, closed + 1, -1), start)
    return row_start + opened - start, row_start + closed - start


# The option is a search for all matches.
COUNT_MATCHES = Function("count_matches", _count, INT64, effort=9)
# The options are one of `searches_for_groups`, one of its groups, and whether that is empty rather
# than missing where the match does without it.
EXTRACT = Function("extract", _extract, TEXT, Nulls.ADDED, effort=9)

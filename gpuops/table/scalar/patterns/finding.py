"""Counting the matches of a pattern, and taking out the text of its groups."""

from dataclasses import dataclass

from ....automata.bimachine import PLAIN_GROUPS, Matches, bimachine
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
from .marks import Tagged, mark

Groups = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _Marked(StringColumn):
    """Strings with the marks of some groups. A dictionary's come back without them."""

    marks: Marks | None = None


def group_sets(pattern: Pattern) -> list[Groups]:
    """Return the pattern's groups, in sets that are each marked in one pass."""
    numbers = tuple(range(1, len(parse(pattern).names) + 1))
    sets = [numbers[at : at + PLAIN_GROUPS] for at in range(0, len(numbers), PLAIN_GROUPS)]
    for groups in sets:
        bimachine(pattern, groups, Matches.FIRST)  # to decline now what it cannot do
    return sets


def _count(column: StringColumn, pattern: Pattern, matches: Matches) -> FixedColumn:
    out = column.space.empty(len(column), INT64)
    search_each(_count_row, column, mark(column, bimachine(pattern, (), matches)), out)
    return FixedColumn(out, column.validity)


def _mark_groups(column: StringColumn, pattern: Pattern, groups: Groups) -> _Marked:
    marks = mark(column, bimachine(pattern, groups, Matches.FIRST))
    return _Marked(column.offsets, column.data, column.validity, marks)


def _extract(
    column: StringColumn, pattern: Pattern, groups: Groups, group: int, or_empty: bool
) -> StringColumn:
    marked = column if isinstance(column, _Marked) else _mark_groups(column, pattern, groups)
    opens = 1 + 2 * groups.index(group)
    return substrings(_locate_group, column, marked.marks, opens, or_empty, may_lack=True)


@device
def _count_row(row: int, team: Searcher, text: Strings, marks: Marks, out: Items) -> None:
    start, stop = marks.bounds(text, row)
    out[row] = team.count(Tagged(0), marks.as_text(), start, stop)


@device
def _locate_group(
    row: int, team: Searcher, text: Strings, marks: Marks, opens: int, or_empty: bool
) -> tuple[int, int]:
    """A group that is repeated has the text that it took last."""
    (start, stop), row_start = marks.bounds(text, row), text.starts[row]
    closed = team.nth(Tagged(opens + 1), marks.as_text(), start, stop, -1)
    if closed == NOWHERE:
        is_empty = or_empty and team.count(Tagged(0), marks.as_text(), start, stop) > 0
        return (row_start if is_empty else closed), row_start
    opened = max(team.nth(Tagged(opens), marks.as_text(), start, closed + 1, -1), start)
    return row_start + opened - start, row_start + closed - start


# The options are the pattern, and `Matches.ALL` or `ALL_AFRESH`.
COUNT_MATCHES = Function("count_matches", _count, INT64)
# The options are the pattern, and one of its `group_sets`. It gives the same strings.
MARK_GROUPS = Function("mark_groups", _mark_groups, TEXT)
# It takes what that gives. The options are the same, then one of those groups, and whether that is
# empty rather than missing where the first match does without it.
EXTRACT = Function("extract", _extract, TEXT, Nulls.ADDED)

"""The pieces that strings split into, one at a time, so that no list is built."""

from typing import Any, NamedTuple

import numpy as np

from ....runtime.errors import UnsupportedError
from ....runtime.language.core import Items, Scalar, device, struct
from ....runtime.memory.spaces import Space
from ....thread.string_teams import NOWHERE, Searcher
from ....thread.strings import Strings
from ....thread.utf8 import end_of
from ...columns.layouts import FixedColumn, StringColumn
from ...columns.operands import INT64
from ..function import Function, Nulls
from .building import search_each, substrings
from .finding import Needle, needle_of
from .slices import TO_THE_END
from .unicode import Characters, Rules, passing


class Split(NamedTuple):
    """As for Python's `split`, or `rsplit` if `from_end`. None stands for runs of white space."""

    separator: bytes | None
    most: int = TO_THE_END
    from_end: bool = False

    @property
    def is_symmetric(self) -> bool:
        """Whether it gives the same pieces from either end. "---" has "--" in two ways."""
        text = self.separator or b""
        overlaps = any(text.endswith(text[:count]) for count in range(1, len(text)))
        return self.most == TO_THE_END and not overlaps


# A cutter takes a piece off one end of a stretch of text, or takes it all if that `is_last`. It
# returns where the piece starts, or `NOWHERE`, and stops, and then where the rest does.
@struct
class _AtText:
    separator: Needle

    def __call__(
        self, team: Any, text: Strings, start: int, stop: int, from_end: bool, is_last: bool
    ) -> tuple[Scalar, ...]:
        if start > stop:
            return np.int64(NOWHERE), stop, start, stop
        at = NOWHERE if is_last else self.separator.find(team, text, start, stop, from_end)
        if at == NOWHERE:
            return start, stop, stop + 1, stop
        after = at + self.separator.size
        return (after, stop, start, at) if from_end else (start, at, after, stop)


@struct
class _AtSpaces:
    spaces: Characters

    def __call__(
        self, team: Any, text: Strings, start: int, stop: int, from_end: bool, is_last: bool
    ) -> tuple[Scalar, ...]:
        nearest = -np.int64(from_end)
        edge = team.nth(self.spaces.others(), text, start, stop, nearest)
        if edge == NOWHERE:
            return edge, stop, start, stop
        low, high = (start, end_of(text, edge, stop)) if from_end else (edge, stop)
        gap = NOWHERE if is_last else team.nth(self.spaces, text, low, high, nearest)
        if gap != NOWHERE:
            low, high = (end_of(text, gap, high), high) if from_end else (low, gap)
        return (low, high, start, low) if from_end else (low, high, high, stop)


@device
def _walk(
    row: int, team: Searcher, text: Strings, cut: Any, most: int, from_end: bool, index: Scalar
) -> tuple[Scalar, ...]:
    """Go up to a piece. Return where it starts and stops, and the number of those before it."""
    start, stop = int(text.starts[row]), int(text.stops[row])
    count = np.int64(0)
    while count <= most:
        low, high, start, stop = cut(team, text, start, stop, from_end, count == most)
        if low == NOWHERE or count == index:
            return low, high, count
        count += 1
    return np.int64(NOWHERE), stop, count


@device
def _piece_of(
    row: int, team: Searcher, text: Strings, cut: Any, most: int, from_end: bool, index: int
) -> tuple[Scalar, Scalar]:
    start, stop, count = _walk(row, team, text, cut, most, from_end, index)
    if index < 0 <= index + count:  # That walk has only counted the pieces.
        start, stop, count = _walk(row, team, text, cut, most, from_end, index + count)
    return start, stop


@device
def _count_pieces(
    row: int, team: Searcher, text: Strings, cut: Any, most: int, from_end: bool, out: Items
) -> None:
    out[row] = _walk(row, team, text, cut, most, from_end, np.int64(-1))[2]


def _cutter(split: Split, space: Space) -> Any:
    if split.separator is None:
        return _AtSpaces(passing("isspace", Rules.PYTHON).marks(space))
    return _AtText(needle_of(split.separator, space))


def _piece(column: StringColumn, split: Split, index: int) -> StringColumn:
    from_end = index < 0 if split.is_symmetric else split.from_end
    walk = _cutter(split, column.space), split.most, from_end, ~index if from_end else index
    return substrings(_piece_of, column, *walk, may_lack=True)


def _count(column: StringColumn, split: Split) -> FixedColumn:
    out = column.space.empty(len(column), INT64)
    search_each(_count_pieces, column, _cutter(split, column.space), *split[1:], out)
    return FixedColumn(out, column.validity)


def _lists(column: StringColumn, split: Split) -> StringColumn:
    raise UnsupportedError("a list of strings in each row")


# The options are a `Split`, and for a piece an index as into a list.
LISTS = Function("split", _lists)  # It only tells a later step which pieces are meant.
PIECE = Function("split_piece", _piece, nulls=Nulls.ADDED, effort=4)
PIECE_COUNT = Function("split_count", _count, INT64, effort=2)

"""Turning the matches of a join's keys into pairs of rows.

Work is shared out by rows of the result, so a key with very many rows is no slower.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...device import unchecked
from ...runtime.capacity import require_room
from ...runtime.language.core import Items, choose, device, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, Space, space_of, to_host
from ...thread.iterators import Constant, Counting, copy_item
from ...thread.operators import add, maximum, raise_flag
from ..columns.gather import gather, gather_or_missing
from ..columns.layouts import Column, Loaded
from ..columns.loading import row_numbers
from ..keys.matching import Matches, concatenate

_PAIR_BYTES = 16


class Rows(NamedTuple):
    """One side's row for each row of a join.

    Attributes:
        rows: Signed integers, or None if every row is there once and in order.
        has_gaps: Whether any of them is -1, for no row.
    """

    rows: Array | None
    has_gaps: bool = False

    def take(self, column: Column) -> Column:
        """Return a column of this side at these rows."""
        if self.rows is None:
            return column
        return (gather_or_missing if self.has_gaps else gather)(column, self.rows)


@dataclass(frozen=True)
class Pairs:
    """The `size` rows of a join.

    Attributes:
        places: For an anti join, where each row stands in the left or right join.
    """

    left: Rows
    right: Rows
    size: int
    places: Array | None = None

    def either(self, left: Loaded, right: Loaded) -> Column:
        """Return the left column's value where there is a left row, and else the right one's."""
        if not self.left.has_gaps:
            return self.left.take(left)
        rows = left.space.empty(self.size, np.int64)
        right_rows = _listed(self.right.rows, self.size, left.space)
        for_each(_either_row, self.size, self.left.rows, right_rows, len(left), rows)
        return gather(concatenate(left, right), rows)

    def sides(self, space: Space) -> Array:
        """Return an int8 for each row: 0 if it has only a left row, 1 only a right one, 2 both."""
        codes = space.empty(self.size, np.int8)
        left, right = (_listed(each.rows, self.size, space) for each in (self.left, self.right))
        for_each(_code_sides, self.size, left, right, codes)
        return codes


@dataclass(frozen=True)
class Partners:
    """The rows of the side that does not lead, by the `ids` values of their matches."""

    matches: Array
    ids: int
    are_the_ids: bool

    @cached_property
    def counts(self) -> Array:
        """The number of rows with each id."""
        return unchecked.histogram(self.matches, len(self.matches), self.ids)

    @cached_property
    def grouped(self) -> tuple[Array, Array]:
        """The rows that have a match, ordered by it, and where each id's rows start."""
        matches = self.matches
        ids, rows = unchecked.select((matches, Counting(0)), _Found(matches), len(matches))
        _, rows = unchecked.sort_by_key(unchecked.raw(ids), rows, max(self.ids.bit_length(), 1))
        return rows, unchecked.scan(self.counts, self.ids, add, np.int64(0))


def paired(matches: Matches, partners: Partners, keeps_all: bool, row_bytes: int) -> Pairs:
    """Pair each leading row with its partners, or with no row if it has none and `keeps_all`."""
    ids, size, space = matches.rows, len(matches.rows), space_of(matches.rows)
    if partners.are_the_ids:
        rows = None
        if matches.has_gaps and not keeps_all:
            rows, ids = unchecked.select((Counting(0), ids), _Found(ids), size)
        require_room(space, len(ids) * row_bytes, f"a join of {len(ids):,} rows")
        return Pairs(Rows(rows), Rows(ids, matches.has_gaps and keeps_all), len(ids))

    shares = _Shares(ids, partners.counts, int(keeps_all), size)
    starts = unchecked.scan(shares, size + 1, add, np.int64(0))
    total = int(to_host(starts[size:])[0])
    require_room(space, total * (_PAIR_BYTES + row_bytes), f"a join of {total:,} rows")
    # Each leading row marks the first row of its share, and a running maximum fills the rest.
    rows = space.zeros(total, np.int64)
    for_each(_mark_share, size, starts, rows)
    rows = unchecked.scan(rows, total, maximum)
    partner_rows, has_gaps = space.empty(total, np.int64), space.zeros(1, np.int32)
    groups = partners.grouped
    for_each(_find_partner, total, rows, starts, shares, *groups, partner_rows, has_gaps, cost=5)
    leading = Rows(None if keeps_all and total == size else rows)
    return Pairs(leading, Rows(partner_rows, bool(to_host(has_gaps)[0])), total)


def filtered(ids: Array, partners: Partners, is_anti: bool) -> Pairs:
    """Keep each leading row that has a partner, or else each that has none."""
    size, places = len(ids), None
    shares = _Shares(ids, partners.counts, 1, size)
    rows = unchecked.rows_where(_Alone(shares, is_anti), size)
    if is_anti and partners.are_the_ids:
        places = rows.copy()
    elif is_anti:
        places = unchecked.gather(unchecked.scan(shares, size + 1, add, np.int64(0)), rows)
    nothing = Rows(no_rows(len(rows), space_of(ids)), len(rows) > 0)
    return Pairs(Rows(None if len(rows) == size else rows), nothing, len(rows), places)


def strays_among(ids: Array, leading_ids: Array, count: int) -> Array:
    """Return the rows with these ids that no leading row is a partner of."""
    counts = unchecked.histogram(leading_ids, len(leading_ids), count)
    alone = _Alone(_Shares(ids, counts, 1, len(ids)), True)
    return unchecked.rows_where(alone, len(ids))


def with_strays(pairs: Pairs, strays: Array, leading: int) -> Pairs:
    """Turn the leading rows from `leading` on into the right rows that they stood for."""
    left = _listed(pairs.left.rows, pairs.size, space_of(strays))
    right, has_gaps = pairs.right.rows, space_of(strays).zeros(1, np.int32)
    for_each(_place_stray, pairs.size, strays, leading, left, right, has_gaps)
    return Pairs(Rows(left, True), Rows(right, bool(to_host(has_gaps)[0])), pairs.size)


def is_whole(side: Rows) -> bool:
    """Whether the rows are 0, 1, 2, ..., as when two tables have the same keys in one order."""
    assert side.rows is not None
    differs = space_of(side.rows).zeros(1, np.int32)
    for_each(_compare_with_place, len(side.rows), side.rows, differs)
    return not to_host(differs)[0]


def _listed(rows: Array | None, size: int, space: Space) -> Array:
    return row_numbers(size, space) if rows is None else rows


def no_rows(size: int, space: Space) -> Array:
    """Return `size` times -1."""
    rows = space.empty(size, np.int64)
    for_each(copy_item, size, Constant(-1), rows)
    return rows


@struct
class _Found:
    ids: Items

    def __getitem__(self, row: int) -> bool:
        return self.ids[row] >= 0


@struct
class _Shares:
    """How many rows of the result each of `size` leading rows makes, and then a zero."""

    ids: Items
    counts: Items
    least: int
    size: int

    def partners(self, row: int) -> int:
        return self.counts[self.ids[row]] if self.ids[row] >= 0 else 0

    def __getitem__(self, row: int) -> int:
        return max(self.partners(row), self.least) if row < self.size else 0


@struct
class _Alone:
    """Whether having no partner is as `wanted`."""

    shares: _Shares
    wanted: bool

    def __getitem__(self, row: int) -> bool:
        return (self.shares.partners(row) == 0) == self.wanted


@device
def _mark_share(row: int, starts: Items, rows: Items) -> None:
    if starts[row] < starts[row + 1]:
        rows[starts[row]] = row


@device
def _find_partner(
    i: int,
    rows: Items,
    starts: Items,
    shares: _Shares,
    grouped: Items,
    group_starts: Items,
    out: Items,
    has_gaps: Items,
) -> None:
    row = rows[i]
    if shares.partners(row) > 0:
        out[i] = grouped[group_starts[shares.ids[row]] + i - starts[row]]
    else:
        out[i] = -1
        raise_flag(has_gaps)


@device
def _place_stray(
    i: int, strays: Items, leading: int, left: Items, right: Items, has_gaps: Items
) -> None:
    if left[i] >= leading:
        left[i], right[i] = -1, strays[left[i] - leading]
    elif right[i] < 0:
        raise_flag(has_gaps)


@device
def _compare_with_place(i: int, rows: Items, differs: Items) -> None:
    if rows[i] != i:
        raise_flag(differs)


@device
def _code_sides(i: int, left: Items, right: Items, codes: Items) -> None:
    codes[i] = 0 if right[i] < 0 else 1 if left[i] < 0 else 2


@device
def _either_row(i: int, left: Items, right: Items, left_size: int, out: Items) -> None:
    out[i] = choose(left[i] >= 0, np.int64(left[i]), left_size + np.int64(right[i]))

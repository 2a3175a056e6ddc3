"""As-of join: for each left row, the right row with its keys that is nearest in a sorted column.

A search first finds each left row's neighbour among all right rows. With keys, it then moves on
to the nearest row of the same group.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...device import unchecked
from ...runtime.errors import UnsupportedError
from ...runtime.language.core import (
    Items,
    Scalar,
    advance,
    choose,
    device,
    local_array,
    static,
    struct,
    unrolled,
)
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, space_of
from ...thread.iterators import Strided
from ...thread.operators import bitwise_or, less
from ...thread.search import count_preceding, lower_bound
from ..columns.layouts import FixedColumn
from ..columns.missing import Present, present
from ..keys.matching import match
from ..scalar.function import Function, Nulls, Reach
from ..specs import Equality, Grouping
from ..window.partition import Layout, Partition

_STRETCH, _BATCH = 1 << 12, 16  # of left rows, for a thread of a CPU
_NEAR, _AT_ONCE = 64, 8  # right rows


@dataclass(frozen=True)
class AsOf:
    """Which right row is a left row's partner.

    Attributes:
        direction: The last one before it, the first one after it, or the nearer of those two.
        exact: Whether an equal value counts.
        tolerance: How far apart the two may be. It has the dtype of the values, or of their ticks.
    """

    direction: Literal["backward", "forward", "nearest"] = "backward"
    exact: bool = True
    tolerance: np.generic | None = None


def _partners(*arguments: Any) -> FixedColumn:
    *columns, rule = arguments
    half = len(columns) // 2
    (left, *left_keys), (right, *right_keys) = columns[:half], columns[half:]
    sought, known = _ascending(left, "left"), _ascending(right, "right")
    ways = {"backward": [True], "forward": [False], "nearest": [True, False]}[rule.direction]
    found = [_neighbours(sought, known, backward, rule.exact) for backward in ways]
    if left_keys:
        own, matches = match(right_keys, left_keys, Equality.VALUE, missing_matches=True)
        groups = Partition([FixedColumn(own.rows)], Grouping(), len(right), right.space)
        for rows, backward in zip(found, ways, strict=True):
            _move_to_group(rows, _GroupOf(matches.rows, groups.ids), groups, backward)
    if rule.tolerance is not None or len(found) > 1:
        limit = _Limit(rule.tolerance is not None, known.dtype.type(rule.tolerance or 0))
        sides = found[0], ways[0], found[-1], not ways[-1]
        for_each(_keep_nearer, len(sought), sought, known, *sides, limit, cost=3)
    return FixedColumn(found[0])


def _ascending(column: FixedColumn, side: str) -> Array:
    """Return the values as numbers, unless pandas would refuse them."""
    values, size = column.values, len(column)
    values = values.view(np.int64) if values.dtype.kind in "mM" else values
    if not size:
        raise UnsupportedError(f"no rows on the {side} side")
    if unchecked.reduce(_IsAmiss(values, present(column)), size, bitwise_or):
        raise UnsupportedError(f"keys on the {side} side that are missing, infinite or not sorted")
    return values


def _neighbours(sought: Array, known: Array, backward: bool, exact: bool) -> Array:
    """Return the last known row before each value, or else the first after it, or -1."""
    space, size = space_of(sought), len(sought)
    out, length = space.empty(size, np.int64), 1 if space.on_gpu else _STRETCH
    search = _Search(known, len(known), backward, static(backward == exact))
    for_each(_search_stretch, -(-size // length), length, size, sought, search, out, cost=length)
    return out


def _move_to_group(rows: Array, wanted: Items, groups: Partition, backward: bool) -> None:
    """Move each of the right `rows` on to the nearest one in the group that its left row wants."""
    if groups.space.on_gpu:
        for_each(_search_group, len(rows), rows, wanted, groups.layout, backward)
    else:
        sweep = unchecked.backend("nearest_in_group", rows).move_to_group
        sweep(rows, wanted, groups.ids, groups.size, groups.count, backward)


@device
def _search_group(i: int, rows: Items, wanted: Items, layout: Layout, backward: bool) -> None:
    row, group, back = rows[i], wanted[i], np.int64(backward)
    rows[i] = -1
    if row >= 0 and group >= 0:
        start, stop = layout.offsets[group], layout.offsets[group + 1]
        members = Strided(layout.rows, start, 1)
        at = start + lower_bound(members, stop - start, row + back, less) - back
        if start <= at < stop:
            rows[i] = layout.rows[at]


@struct
class _IsAmiss:
    values: Items
    has_value: Present

    def __getitem__(self, row: int) -> bool:
        value = self.values[row]
        is_finite = value - value == 0
        is_in_order = row == 0 or value >= self.values[row - 1]
        return not (self.has_value[row] & is_finite & is_in_order)


@struct
class _GroupOf:
    matches: Items
    ids: Items

    def __getitem__(self, row: int) -> int:
        found = self.matches[row]
        return choose(found < 0, np.int64(-1), np.int64(self.ids[max(found, 0)]))


@struct
class _Search:
    values: Items
    size: int
    backward: bool
    passes_equals: Scalar

    def place(self, start: int, stop: int, value: Scalar) -> int:
        """Return the first place that is not before the value, which is known to lie in a range."""
        rest = advance(self.values, start)
        return start + count_preceding(_precedes, rest, stop - start, value, self.passes_equals)

    def is_near(self, start: int, value: Scalar) -> bool:
        """Whether the value's place is soon after `start`."""
        last = start + _NEAR - 1
        return last < self.size and not _precedes(self.values[last], value, self.passes_equals)


@device
def _precedes(item: Scalar, value: Scalar, or_equal: int) -> bool:
    return item <= value if or_equal else item < value


@device
def _count_preceding(search: _Search, start: int, values: Items, places: Items) -> None:
    """Place a batch of values that are near, by comparing it as a vector with each known one."""
    counts, goes_on = local_array(_BATCH, np.int64), True
    for i in range(_BATCH):
        counts[i] = start
    while goes_on:
        for step in unrolled(_AT_ONCE):  # Mostly this is enough, so the branch is foreseen.
            item = search.values[start + step]
            for i in range(_BATCH):
                counts[i] += np.int64(_precedes(item, values[i], search.passes_equals))
        start += _AT_ONCE
        goes_on = _precedes(search.values[start - 1], values[_BATCH - 1], search.passes_equals)
    for i in range(_BATCH):
        places[i] = counts[i]


@device
def _search_stretch(
    stretch: int, length: int, size: int, sought: Items, search: _Search, out: Items
) -> None:
    at: Scalar = np.int64(0)
    stop = min((stretch + 1) * length, size)
    for start in range(stretch * length, stop, _BATCH):
        count = min(_BATCH, stop - start)
        values, places = advance(sought, start), advance(out, start)
        if count == _BATCH and search.is_near(at, values[count - 1]):
            _count_preceding(search, at, values, places)
        else:
            places[count - 1] = search.place(at, search.size, values[count - 1])
            for i in range(count - 1):
                places[i] = search.place(at, places[count - 1], values[i])
        at = places[count - 1]
        for i in range(count):
            after = choose(places[i] < search.size, places[i], -1)
            places[i] = choose(search.backward, places[i] - 1, after)


@struct
class _Limit:
    applies: bool
    distance: Scalar

    def allows(self, distance: Scalar) -> bool:
        return not (self.applies & (distance > self.distance))


@device
def _keep_nearer(
    row: int,
    sought: Items,
    known: Items,
    before: Items,
    looks_back: bool,
    after: Items,
    looks_ahead: bool,
    limit: _Limit,
) -> None:
    """Leave the partner in `before`. As in pandas, a distance wraps if it overflows."""
    a, b, value = before[row], after[row], sought[row]
    behind, ahead = value - known[max(a, 0)], known[max(b, 0)] - value
    has_a = looks_back & (a >= 0) & limit.allows(behind)
    has_b = looks_ahead & (b >= 0) & limit.allows(ahead)
    before[row] = choose(has_a & ((not has_b) | (behind <= ahead)), a, choose(has_b, b, -1))


# The operands are the left side's sorted column and its keys. The options are the same of the right
# side, and an `AsOf`. It gives each left row's right row, or -1.
PARTNER_AS_OF = Function("as_of", _partners, np.dtype(np.int64), Nulls.NEVER, Reach.ORDER)

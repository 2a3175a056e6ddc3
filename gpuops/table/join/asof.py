"""As-of join: for each left row, the right row with its keys that is nearest in a sorted column."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...device import unchecked
from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, Scalar, choose, device, is_null, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, absent
from ...thread.iterators import Constant, Counting, Strided
from ...thread.operators import bitwise_or
from ...thread.search import count_preceding
from ..columns.layouts import FixedColumn, Loaded
from ..columns.missing import Present, present
from ..keys.matching import match
from ..scalar.function import Function, Nulls, Reach
from ..specs import Equality, Grouping
from ..window.partition import Partition

_SHORTEST_STRETCH = 1 << 10
_ROWS_PER_CURSOR = 16
_NEAR = 4  # right rows, which are compared without a branch before any search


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
    space, size = left.space, len(left)
    groups: Items = Constant(np.int32(0))
    rows: Items = Counting(0)
    offsets = space.put(np.array([0, len(right)]))
    if left_keys:
        groups, rows, offsets = _by_keys(left_keys, right_keys)
        known = unchecked.gather(known, rows)
    count = len(offsets) - 1
    # A CPU thread goes through a stretch of rows, and remembers how far it has come in each group.
    length = 1 if space.on_gpu else max(_SHORTEST_STRETCH, _ROWS_PER_CURSOR * count)
    stretches = -(-size // length)
    cursors = absent(np.int64) if space.on_gpu else space.zeros(stretches * count, np.int64)
    tolerance = known.dtype.type(rule.tolerance or 0)
    ways = rule.direction != "forward", rule.direction != "backward"
    search = _Search(known, rows, *ways, rule.exact, rule.tolerance is not None, tolerance)
    out, left_rows = space.empty(size, np.int64), _Stretches(sought, groups, length, size)
    for_each(
        _search_stretch, stretches, left_rows, offsets, count, cursors, search, out, cost=8 * length
    )
    return FixedColumn(out)


def _ascending(column: FixedColumn, side: str) -> Array:
    """Return the values as numbers, unless pandas would refuse them."""
    values, size = column.values, len(column)
    values = values.view(np.int64) if values.dtype.kind in "mM" else values
    if not size:
        raise UnsupportedError(f"no rows on the {side} side")
    if unchecked.reduce(_IsAmiss(values, present(column)), size, bitwise_or):
        raise UnsupportedError(f"keys on the {side} side that are missing, infinite or not sorted")
    return values


def _by_keys(left: list[Loaded], right: list[Loaded]) -> tuple[Items, Items, Array]:
    """Return each left row's group or -1, the right rows group after group, and their offsets."""
    own, found = match(right, left, Equality.VALUE, missing_matches=True)
    space, size = right[0].space, len(right[0])
    groups = Partition([FixedColumn(own.rows)], Grouping(), size, space)
    return _GroupOf(found.rows, groups.ids), groups.layout.rows, groups.offsets


@struct
class _IsAmiss:
    values: Items
    has_value: Present

    def __getitem__(self, row: int) -> bool:
        value = self.values[row]
        is_finite = value - value == 0
        return not (self.has_value[row] & is_finite & (value >= self.values[max(row - 1, 0)]))


@struct
class _GroupOf:
    matches: Items
    ids: Items

    def __getitem__(self, row: int) -> int:
        found = self.matches[row]
        return choose(found < 0, np.int64(-1), np.int64(self.ids[max(found, 0)]))


@struct
class _Stretches:
    values: Items
    groups: Items
    length: int
    size: int


@struct
class _Search:
    """The right side's values group after group, the `rows` that they are in, and the rule."""

    values: Items
    rows: Items
    looks_back: bool
    looks_ahead: bool
    exact: bool
    is_limited: bool
    tolerance: Scalar

    def passed(self, start: int, stop: int, value: Scalar, or_equal: Scalar) -> int:
        """Return the first place from `start` on that is not before the value. It is often near."""
        at: Scalar = start
        for step in range(_NEAR):
            item = self.values[min(start + step, stop - 1)]
            at += np.int64((start + step < stop) & _precedes(item, value, or_equal))
        if at < start + _NEAR:
            return at
        reach = _NEAR
        while at + reach < stop and _precedes(self.values[at + reach], value, or_equal):
            at += reach
            reach *= 4
        rest = Strided(self.values, at, 1)
        return at + count_preceding(_precedes, rest, min(reach, stop - at), value, or_equal)

    def partner(self, start: int, at: int, stop: int, value: Scalar) -> int:
        """Return the row that is chosen between the place before `at` and those from it on."""
        chosen, distance = np.int64(-1), self.tolerance
        if self.looks_back and at > start:
            distance = value - self.values[at - 1]
            chosen = choose(self.is_limited & (distance > self.tolerance), chosen, at - 1)
        if self.looks_ahead:
            if self.looks_back and not self.exact:
                at = self.passed(at, stop, value, True)
            if at < stop:
                ahead = self.values[at] - value
                is_near = not (self.is_limited and ahead > self.tolerance)
                chosen = choose(
                    is_near & ((chosen < 0) | ((distance != 0) & (ahead < distance))), at, chosen
                )
        return choose(chosen < 0, chosen, np.int64(self.rows[max(chosen, 0)]))


@device
def _precedes(item: Scalar, value: Scalar, or_equal: bool) -> bool:
    return (item < value) | (or_equal & (item == value))


@device
def _search_stretch(
    stretch: int,
    left: _Stretches,
    offsets: Items,
    count: int,
    cursors: Items,
    search: _Search,
    out: Items,
) -> None:
    for row in range(stretch * left.length, min((stretch + 1) * left.length, left.size)):
        group, value = np.int64(left.groups[row]), left.values[row]
        if group < 0:
            out[row] = -1
            continue
        start, stop, slot = offsets[group], offsets[group + 1], stretch * count + group
        at = start if is_null(cursors) else max(start, cursors[slot])
        at = search.passed(at, stop, value, search.looks_back == search.exact)
        if not is_null(cursors):
            cursors[slot] = at
        out[row] = search.partner(start, at, stop, value)


# The operands are the left side's sorted column and its keys. The options are the same of the right
# side, and an `AsOf`. It gives each left row's right row, or -1.
PARTNER_AS_OF = Function("as_of", _partners, np.dtype(np.int64), Nulls.NEVER, Reach.ORDER)

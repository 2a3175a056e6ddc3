"""The step that joins two plans, and the one that checks a join's keys beforehand."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, NoReturn

from ..runtime.memory.spaces import Space
from ..table.columns.layouts import Column, FixedColumn
from ..table.join.join import Joining, Keyed, has_repeats, join
from ..table.join.pairing import Rows
from .costs import GATHER_BYTE, SORT_KEY_BYTE, STREAM_BYTE, Estimate
from .expressions import Expression, Reference
from .frame import Frame, Maker, Name
from .nodes import Filter, KeepsColumns, Node

# For each byte of a key: an integer in a table that the cache holds, and any other look-up.
_CACHED_ROWS = 1 << 19
_NEAR_BYTE, _FAR_BYTE = 1.5, 7.5


class Pick(NamedTuple):
    """Where a column of a join comes from.

    | side | gives |
    |---|---|
    | left, right | that side's column `name`, missing where the side has no row |
    | either | the left column `name`, or the right column `other` where there is no left row |
    | sides | as int8, 0 where there is only a left row, 1 only a right one, 2 both |
    | places | for an anti join, where each row stands in the left or right join, as int64 |

    A column that has sentinels marks the lack of a row with one. Any other gets a mask, but only
    if some row is lacking.
    """

    side: Literal["left", "right", "either", "sides", "places"]
    name: Name = None
    other: Name = None


@dataclass(frozen=True, eq=False)
class Join(Node):
    """The pairs of rows with equal keys. A side whose rows all stay, in order, is not copied.

    Attributes:
        keys: Pairs of a left and a right name, of one type. With none, every row meets every row.
        columns: The columns that this gives, under new names, since the sides may share some.
        row_bytes: About the size of a row of the result, which must fit in memory.
    """

    left: Node
    right: Node
    keys: tuple[tuple[Name, Name], ...]
    columns: Mapping[Name, Pick]
    joining: Joining = field(default_factory=Joining)
    row_bytes: int = 0

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(self.columns)

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        picks = [self.columns[name] for name in wanted]
        left = {pick.name for pick in picks if pick.side in ("left", "either")}
        right = {pick.name for pick in picks if pick.side == "right"}
        right |= {pick.other for pick in picks if pick.side == "either"}
        return left | {name for name, _ in self.keys}, right | {name for _, name in self.keys}

    @property
    def is_row_wise(self) -> bool:  # type: ignore[override]
        """Whether each left row makes its own rows of the result, in order."""
        return self.joining.kind in ("inner", "left", "left_semi") and not self.joining.sort

    def filtered(self, predicate: Expression) -> Node | None:
        # Only an inner join: in others, whether a column gets a mask depends on all the rows.
        sides = {self.columns[name].side for name in predicate.reads()}
        if self.joining.kind != "inner" or sides not in ({"left"}, {"right"}):
            return None
        earlier = predicate.substituted(lambda name: Reference(self.columns[name].name))
        if sides == {"left"}:
            return replace(self, left=Filter(self.left, earlier))
        return replace(self, right=Filter(self.right, earlier))

    def describe(self) -> str:
        return f"{self.joining.kind.replace('_', ' ')} join" if self.keys else "cross join"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        left_names, right_names = self.needs(wanted)
        left, right = self.left.estimate(left_names), self.right.estimate(right_names)
        rows = max(left.rows, right.rows) if self.keys else left.rows * right.rows
        picks = {name: self.columns[name] for name in wanted}
        sides = {name: right if pick.side == "right" else left for name, pick in picks.items()}
        widths = {name: sides[name].widths.get(pick.name, 8) for name, pick in picks.items()}
        origins = {
            name: sides[name].origins[pick.name]
            for name, pick in picks.items()
            if pick.name in sides[name].origins
        }
        key_bytes = left.nbytes(a for a, _ in self.keys) + right.nbytes(b for _, b in self.keys)
        is_simple = min(left.rows, right.rows) <= _CACHED_ROWS and len(self.keys) == 1
        is_streamed = is_simple and not self.joining.sort
        is_near = is_simple and left.is_integer(self.keys[0][0])
        traffic = key_bytes * (_NEAR_BYTE if is_near else _FAR_BYTE)
        traffic += key_bytes * SORT_KEY_BYTE * self.joining.sort
        traffic += rows * sum(widths.values()) * (STREAM_BYTE if is_streamed else GATHER_BYTE)
        traffic += left.traffic + right.traffic
        return Estimate(rows, widths, origins, left.bytes_in + right.bytes_in, traffic)

    def run(self, space: Space) -> Frame:
        left, right = self.left.run(space), self.right.run(space)
        left_keys = Keyed([left.read(name) for name, _ in self.keys], left.size)
        right_keys = Keyed([right.read(name) for _, name in self.keys], right.size)
        pairs = join(left_keys, right_keys, self.joining, space, self.row_bytes)

        sides = {"left": _at(left, pairs.left), "right": _at(right, pairs.right)}

        def make(pick: Pick) -> Column:
            if pick.side == "either":
                return pairs.either(left.read(pick.name), right.read(pick.other))
            if pick.side == "sides":
                return FixedColumn(pairs.sides(space))
            assert pairs.places is not None
            return FixedColumn(pairs.places)

        makers: dict[Name, Maker] = {}
        for name, pick in self.columns.items():
            if pick.side not in sides:
                makers[name] = partial(make, pick)
            elif pick.name in sides[pick.side]:  # or else no later step wants it
                makers[name] = sides[pick.side][pick.name]
        return Frame(space, pairs.size, makers)


def _at(side: Frame, rows: Rows) -> dict[Name, Maker]:
    """Return the makers of a side's columns at the join's rows."""
    if rows.rows is None or rows.has_gaps:
        return {name: partial(_take, side, rows, name) for name in side.names}
    moved = side.map(len(rows.rows), rows.take)
    return {name: moved.maker(name) for name in side.names}


def _take(side: Frame, rows: Rows, name: Name) -> Column:
    return rows.take(side.release(name))


@dataclass(frozen=True, eq=False)
class UniqueKeys(KeepsColumns):
    """The child's rows as they are. Calls `fail` if any two of them have the same keys."""

    child: Node
    keys: tuple[Name, ...]
    fail: Callable[[], NoReturn]

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return ({*wanted, *self.keys},)

    def describe(self) -> str:
        return "check that the keys are unique"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        before = self.child.estimate(*self.needs(wanted))
        return before.then(before.nbytes(self.keys) * _FAR_BYTE)

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        if has_repeats([frame.read(name) for name in self.keys]):
            self.fail()
        return frame

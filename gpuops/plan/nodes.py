"""The kinds of step.

Columns keep their dtype and their `sentinel` flag through a sort or a filter, and as the keys of
groups. Unless a step says otherwise, it gives the columns of its child.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal, NamedTuple, NoReturn

from ..io.reader import Reader
from ..io.scan_columns import ScanColumn
from ..runtime.memory.spaces import HOST, Space
from ..table.columns.layouts import Column, Loaded
from ..table.groupby import partials
from ..table.join.join import Joining
from ..table.scalar.function import Reach
from ..table.specs import Equality, Grouping, Keep, Ordering, Reduction
from .dag import Expression, Node
from .interning import Name

_reach = attrgetter("reach")


@dataclass(frozen=True, eq=False, repr=False)
class Source(Node):
    """Columns of `size` rows. Only those that the plan reads or returns are touched.

    Attributes:
        home: Where the columns are kept. A plan over columns on a GPU runs there.
    """

    columns: Mapping[Name, Column]
    size: int
    home: Space = HOST


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Node):
    """Some of a reader's columns. A name that is no `ScanColumn` holds each row's position.

    Attributes:
        predicate: What a later step demands of the rows. Those that fail it may be left out.
    """

    reader: Reader
    columns: tuple[Name, ...]
    predicate: Expression | None = None

    @cached_property
    def stored(self) -> list[ScanColumn]:
        """The columns that are read."""
        return [name for name in self.columns if isinstance(name, ScanColumn)]

    @property
    def expressions(self) -> Iterable[Expression]:
        return () if self.predicate is None else (self.predicate,)

    def with_expressions(self, change: Callable[[Expression], Expression]) -> Node:
        return self if self.predicate is None else self.changed(predicate=change(self.predicate))


@dataclass(frozen=True, eq=False, repr=False)
class Project(Node):
    """Exactly these columns, computed from the child's. Its `reach` is the widest of theirs."""

    child: Node
    columns: dict[Name, Expression]
    reach = Reach.ROW

    @property
    def expressions(self) -> Iterable[Expression]:
        return self.columns.values()

    def derive(self, state: dict[str, Any]) -> None:
        super().derive(state)
        state["reach"] = max(map(_reach, self.columns.values()), default=Reach.ROW)

    def with_expressions(self, change: Callable[[Expression], Expression]) -> Node:
        return self.changed(columns={name: change(each) for name, each in self.columns.items()})


class Extend(Project):
    """All of the child's columns, and these computed ones beside or instead of them."""

    def derive(self, state: dict[str, Any]) -> None:
        super().derive(state)
        state["rows"] = rows_of(self.child)


class Assume(Extend):
    """An `Extend` that makes columns in the dtypes that later steps were planned for, if it can."""


def rows_of(plan: Node) -> Node:
    """Return the last step that did more than add columns."""
    return plan.rows if isinstance(plan, Extend) else plan  # type: ignore[attr-defined]


@dataclass(frozen=True, eq=False, repr=False)
class Filter(Node):
    """The rows where a bool expression is true, not false or missing, in their order."""

    child: Node
    predicate: Expression

    @property
    def expressions(self) -> Iterable[Expression]:
        return (self.predicate,)

    @property
    def reach(self) -> Reach:
        """That of the predicate."""
        return self.predicate.reach

    def with_expressions(self, change: Callable[[Expression], Expression]) -> Node:
        return self.changed(predicate=change(self.predicate))


@dataclass(frozen=True, eq=False, repr=False)
class Sort(Node):
    """The rows sorted stably by one or more (name, ordering) keys, the first deciding most."""

    child: Node
    keys: tuple[tuple[Name, Ordering], ...]


@dataclass(frozen=True, eq=False, repr=False)
class TopK(Node):
    """The first `k` rows that `Sort` would give for these keys. See `table.sort.top_k`.

    Attributes:
        refuses_missing_cut: Whether it raises UnsupportedError if the last row that is kept lacks
            any key but the last. pandas does not let the later keys decide among such rows.
    """

    child: Node
    keys: tuple[tuple[Name, Ordering], ...]
    k: int
    keep: Keep = Keep.FIRST
    refuses_missing_cut: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Head(Node):
    """The first `count` rows or, if that is negative, all but so many at the end."""

    child: Node
    count: int


@dataclass(frozen=True, eq=False, repr=False)
class Take(Node):
    """The child's rows at `indices`, integers of any dtype. A missing one gives a missing row.

    Running it raises IndexError if one is negative or too large.
    """

    child: Node
    indices: Column


@dataclass(frozen=True, eq=False, repr=False)
class Aggregate(Node):
    """One row for each group that has rows: the keys, under their names, then the reductions.

    Attributes:
        keys: A group shows the keys of its first row. With none, there is always one group.
        reductions: For each new name, the column to reduce and how. A "size" reads no column.
    """

    child: Node
    keys: tuple[Name, ...]
    reductions: dict[Name, tuple[Name, Reduction]]
    grouping: Grouping = Grouping()  # noqa: RUF009 (it is immutable)

    @property
    def values(self) -> set[Name]:
        """The columns that are reduced."""
        pairs = self.reductions.values()
        seconds = {how.other for _, how in pairs if how.other is not None}
        return seconds | {name for name, how in pairs if how.kind != "size"}

    @property
    def can_merge(self) -> bool:
        """Whether batches of the child's rows can be aggregated apart."""
        return all(partials.can_merge(how) for _, how in self.reductions.values())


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


@dataclass(frozen=True, eq=False, repr=False)
class Join(Node):
    """The pairs of rows with equal keys. A side whose rows all stay, in order, is not copied.

    Attributes:
        keys: Pairs of a left and a right name, of one type. With none, every row meets every row.
        columns: The columns that this gives, under names of its own: the sides may share some.
        row_bytes: About the size of a row of the result, which must fit in memory.
    """

    left: Node
    right: Node
    keys: tuple[tuple[Name, Name], ...]
    columns: dict[Name, Pick]
    joining: Joining = Joining()  # noqa: RUF009 (it is immutable)
    row_bytes: int = 0

    @property
    def follows_left(self) -> bool:
        """Whether each left row makes its own rows of the result, in order."""
        return self.joining.kind in ("inner", "left", "left_semi") and not self.joining.sort


@dataclass(frozen=True, eq=False, repr=False)
class SemiJoin(Node):
    """The left rows whose key some right row has or, if `is_anti`, none has. See `InSubquery`."""

    left: Node
    right: Node
    keys: tuple[tuple[Name, Name]]
    is_anti: bool = False
    equality: Equality = Equality.VALUE


@dataclass(frozen=True, eq=False, repr=False)
class Zip(Node):
    """The columns of two steps that are equally long. Those of `right_names` are the right's."""

    left: Node
    right: Node
    right_names: frozenset[Name]


@dataclass(frozen=True, eq=False, repr=False)
class Concat(Node):
    """The left rows and then the right ones, whose columns have the same names and types."""

    left: Node
    right: Node


@dataclass(frozen=True, eq=False, repr=False)
class Stack(Node):
    """`height` rows for each of the child's.

    Attributes:
        columns: For each new name, the child's `height` columns of one type that take turns in
            it. The child's other columns are repeated.
        turn: The name of a column that counts from 0 to `height - 1`, again and again.
        in_blocks: Whether all rows take their first turn before any takes its second.
        width: The number of columns in the result, which must fit in memory.
    """

    child: Node
    columns: dict[Name, tuple[Name, ...]]
    turn: Name
    height: int
    in_blocks: bool = False
    width: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Check(Node):
    """The child's rows, once `test` has seen some of their columns on the host and not raised."""

    child: Node
    test: Callable[..., None]
    columns: tuple[Name, ...]


@dataclass(frozen=True, eq=False, repr=False)
class UniqueKeys(Node):
    """The child's rows as they are. Calls `fail` if any two of them have the same keys."""

    child: Node
    keys: tuple[Name, ...]
    fail: Callable[[], NoReturn]


@dataclass(frozen=True, eq=False, repr=False)
class HostStep(Node):
    """What a `function` makes of the child's `columns` on the host: other rows of the same."""

    child: Node
    function: Callable[[dict[Name, Loaded]], Mapping[Name, Column]]
    columns: tuple[Name, ...]
    title: str

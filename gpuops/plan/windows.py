"""The steps that give each row a value from the other rows of its group."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..runtime.memory.spaces import Space
from ..table.columns.gather import gather_or_missing
from ..table.columns.layouts import FixedColumn, Loaded
from ..table.specs import Grouping
from ..table.window.partition import Partition
from .costs import GATHER_BYTE, SORT_KEY_BYTE, Estimate
from .expressions import Expression
from .frame import Frame, Name
from .nodes import Node, Source


class Windowed(NamedTuple):
    """A new column: `function(partition, *operands)`, which `sorts` its operands or does not."""

    function: Callable[..., Loaded]
    operands: tuple[Expression, ...] = ()
    sorts: bool = False

    def reads(self) -> set[Name]:
        """Return the names of the columns that this reads."""
        return set().union(*(operand.reads() for operand in self.operands))


@dataclass(frozen=True, eq=False)
class Window(Node):
    """The child's rows and columns, and new `columns` computed within the groups of `keys`."""

    child: Node
    keys: tuple[Name, ...]
    grouping: Grouping
    columns: Mapping[Name, Windowed]

    @property
    def names(self) -> tuple[Name, ...]:
        return (*self.child.names, *self.columns)

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        reads = (self.columns[name].reads() if name in self.columns else {name} for name in wanted)
        return (set(self.keys).union(*reads),)

    def estimate(self, wanted: Set[Name]) -> Estimate:
        made = {name: self.columns[name] for name in wanted if name in self.columns}
        before = self.child.estimate(*self.needs(wanted))
        traffic = before.grouping(self.keys)[1] + 8 * before.rows * sum(
            GATHER_BYTE + SORT_KEY_BYTE * each.sorts for each in made.values()
        )
        return before.then(traffic, widths={**before.widths, **dict.fromkeys(made, 8.0)})

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        partition = Partition([frame.read(k) for k in self.keys], self.grouping, frame.size, space)

        def make(column: Windowed) -> Loaded:
            return column.function(partition, *(each.column(frame) for each in column.operands))

        passed = {name: partial(frame.release, name) for name in frame.names}
        made = {name: partial(make, column) for name, column in self.columns.items()}
        return Frame(space, frame.size, {**passed, **made})


@dataclass(frozen=True, eq=False)
class Spread(Node):
    """The child's rows and columns, and for each row the columns of a summary of its group.

    Attributes:
        number: The child's column of group numbers, from 0 without a gap, or -1 for no group.
        summary: Steps that make one row for each number, in order. The first reads the child.
    """

    child: Node
    number: Name
    summary: tuple[Node, ...]

    @classmethod
    def of(cls, child: Node, number: Name, summary: Node) -> Spread:
        """Spread the result of `summary`, a plan that goes on from `child` without branching."""
        steps = []
        while summary is not child:
            steps.append(summary)
            (summary,) = summary.children
        return cls(child, number, tuple(reversed(steps)))

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(dict.fromkeys([*self.child.names, *self.summary[-1].names]))

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        read: Set[Name] = set(self.summary[-1].names)
        for step in reversed(self.summary):
            (read,) = step.needs(read)
        return ((wanted | read) & set(self.child.names),)

    def estimate(self, wanted: Set[Name]) -> Estimate:
        before = self.child.estimate(*self.needs(wanted))
        made = dict.fromkeys(wanted - before.widths.keys(), 8.0)
        traffic = before.rows * 8 * len(made) * GATHER_BYTE
        return before.then(traffic, widths={**before.widths, **made})

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        (read,) = self.needs(set())
        plan: Node = Source({name: frame.read(name) for name in read}, frame.size)
        for step in self.summary:
            plan = step.over(plan)
        groups, numbers = plan.run(space), frame.read(self.number)
        assert isinstance(numbers, FixedColumn)

        def spread(name: Name) -> Loaded:
            return gather_or_missing(groups.release(name), numbers.values)

        made = {name: partial(spread, name) for name in groups.names}
        passed = {name: partial(frame.release, name) for name in frame.names}
        return Frame(space, frame.size, {**made, **passed})

"""What a step of a plan is, and the basic ones: a source, computed columns and a filter.

Each step is immutable, estimates its own cost and runs itself.

A column's name is any hashable value. Columns keep their dtype and their `sentinel` flag
through a sort or a filter, and as the keys of groups.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ..runtime.memory.spaces import HOST, Space
from ..table.columns.filter import Selection
from ..table.columns.layouts import Column
from .costs import STREAM_BYTE, Estimate
from .expressions import Expression, Reference
from .frame import Frame, Maker, Name


class Node(ABC):
    """A step of a plan: a frozen dataclass, whose fields of type Node are the steps before it.

    The planner moves, cuts up and prunes only what a step declares. The defaults declare nothing.

    Attributes:
        is_row_wise: Whether running this on consecutive batches of its first child's rows, and
            joining the results, gives the same as running it once.
    """

    is_row_wise = False

    @property
    @abstractmethod
    def names(self) -> tuple[Name, ...]:
        """The columns that this step gives, in order."""

    @abstractmethod
    def estimate(self, wanted: Set[Name]) -> Estimate:
        """Estimate the cost of making the `wanted` columns."""

    @abstractmethod
    def run(self, space: Space) -> Frame:
        """Run this step and those before it in `space`."""

    @cached_property
    def children(self) -> tuple[Node, ...]:
        """The steps just before this one."""
        return tuple(each for each in vars(self).copy().values() if isinstance(each, Node))

    @cached_property
    def depth(self) -> int:
        """The number of steps in the longest line from a source to this one."""
        return 1 + max((child.depth for child in self.children), default=0)

    def walk(self) -> Iterator[Node]:
        """Yield this step and all before it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def over(self, *children: Node) -> Node:
        """Return the same step after other ones."""
        fields = [name for name, each in vars(self).copy().items() if isinstance(each, Node)]
        return replace(self, **dict(zip(fields, children, strict=True)))  # type: ignore[type-var]

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        """Return, for each child, the columns that making the `wanted` ones may read."""
        return tuple(set(child.names) for child in self.children)

    def pruned(self, wanted: Set[Name]) -> Node:
        """Return this step without work that the `wanted` columns do not need, or its child."""
        return self

    def filtered(self, predicate: Expression) -> Node | None:
        """Return this step with the filter before it, if that gives the same as one after it."""
        return None

    def describe(self) -> str:
        """Say what the step does, in a few words."""
        return type(self).__name__


class KeepsColumns(Node):
    """A step that gives the columns of its one child, under the same names."""

    child: Node

    @property
    def names(self) -> tuple[Name, ...]:
        return self.child.names


@dataclass(frozen=True, eq=False)
class Source(Node):
    """Columns of `size` rows. Only those that the plan reads or returns are touched.

    Attributes:
        home: Where the columns are kept. A plan over columns on a GPU runs there.
    """

    columns: Mapping[Name, Column]
    size: int
    home: Space = HOST

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(self.columns)

    def estimate(self, wanted: Set[Name]) -> Estimate:
        sizes = {name: self.columns[name].nbytes for name in wanted}
        # Row numbers take no memory here, but do once they are sorted or filtered.
        widths = {name: nbytes / max(self.size, 1) or 8 for name, nbytes in sizes.items()}
        return Estimate(self.size, widths, self.columns, sum(sizes.values()), 0)

    def run(self, space: Space) -> Frame:
        makers = {name: partial(self.columns.__getitem__, name) for name in self.columns}
        return Frame(space, self.size, makers)


@dataclass(frozen=True, eq=False)
class Project(Node):
    """Exactly these columns, computed from the child's. A `Reference` passes one on as it is."""

    child: Node
    columns: Mapping[Name, Expression]
    is_row_wise = True

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(self.columns)

    def expression(self, name: Name) -> Expression:
        """Return how a column is computed from the child's."""
        return self.columns[name] if name in self.columns else Reference(name)

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (set().union(*(self.expression(name).reads() for name in wanted)),)

    def pruned(self, wanted: Set[Name]) -> Node:
        columns = {name: each for name, each in self.columns.items() if name in wanted}
        if len(columns) == len(self.columns):
            return self
        return replace(self, columns=columns) if columns else self.child

    def describe(self) -> str:
        return "Compute"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        chosen = {name: self.expression(name) for name in wanted}
        before = self.child.estimate(*self.needs(wanted))
        passed = {name: each.name for name, each in chosen.items() if isinstance(each, Reference)}
        return before.then(
            sum(map(before.evaluating, chosen.values())),
            widths={name: before.widths[passed[name]] if name in passed else 8 for name in chosen},
            origins={n: before.origins[old] for n, old in passed.items() if old in before.origins},
        )

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)

        uses = Counter(name for each in self.columns.values() for name in each.reads())
        uses.update(self._passed_on(frame))

        def maker(expression: Expression) -> Maker:
            # A column with several uses is kept, so that it is made or uploaded only once.
            if isinstance(expression, Reference) and uses[expression.name] == 1:
                return frame.maker(expression.name)
            return partial(expression.pending, frame)

        names = (*self._passed_on(frame), *self.columns)
        return Frame(space, frame.size, {name: maker(self.expression(name)) for name in names})

    def _passed_on(self, frame: Frame) -> list[Name]:
        return []


class Extend(Project):
    """All of the child's columns, and these computed ones beside or instead of them."""

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(dict.fromkeys([*self.child.names, *self.columns]))

    def _passed_on(self, frame: Frame) -> list[Name]:
        return [name for name in frame.names if name not in self.columns]


@dataclass(frozen=True, eq=False)
class Filter(KeepsColumns):
    """The rows where a bool expression is true, not false or missing, in their order."""

    child: Node
    predicate: Expression
    is_row_wise = True

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (wanted | self.predicate.reads(),)

    def estimate(self, wanted: Set[Name]) -> Estimate:
        before = self.child.estimate(*self.needs(wanted))
        traffic = before.evaluating(self.predicate) + before.nbytes(wanted) * STREAM_BYTE
        return before.then(traffic, rows=before.rows / 2)

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        selection = Selection(self.predicate.column(frame))
        return frame if selection.size == frame.size else frame.map(selection.size, selection.apply)

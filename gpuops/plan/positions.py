"""The steps that go by where a row stands."""

from collections.abc import Set
from dataclasses import dataclass
from functools import partial

from ..runtime.memory.spaces import Space
from ..table.columns.gather import gather
from ..table.columns.layouts import RowNumbers
from ..table.columns.loading import row_numbers
from ..table.columns.slices import slice_rows
from .costs import Estimate
from .frame import Frame, Name
from .nodes import KeepsColumns, Node


@dataclass(frozen=True, eq=False)
class Head(KeepsColumns):
    """The first `count` rows or, if that is negative, all but so many at the end."""

    child: Node
    count: int

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (wanted,)

    def describe(self) -> str:
        return f"Head {self.count:,}"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        before = self.child.estimate(wanted)
        return before.then(0, rows=self._size(int(before.rows)))

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        size = self._size(frame.size)
        rows = row_numbers(size, space)
        # A slice spares the upload of the other rows, and a gather lets go of them.
        return frame.map(size, lambda column: gather(slice_rows(column, 0, size), rows))

    def _size(self, rows: int) -> int:
        return len(range(rows)[: self.count])


@dataclass(frozen=True, eq=False)
class Numbered(Node):
    """The child's columns, and the position of each row under `name`."""

    child: Node
    name: Name

    @property
    def names(self) -> tuple[Name, ...]:
        return (*self.child.names, self.name)

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (wanted - {self.name},)

    def pruned(self, wanted: Set[Name]) -> Node:
        return self if self.name in wanted else self.child

    def describe(self) -> str:
        return "Number the rows"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        before = self.child.estimate(*self.needs(wanted))
        return before.then(0, widths={**before.widths, self.name: 8})

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        makers = {name: frame.maker(name) for name in frame.names}
        return Frame(space, frame.size, makers | {self.name: partial(RowNumbers, frame.size)})

"""The step that finds repeated keys."""

from collections.abc import Set
from dataclasses import dataclass
from functools import partial

from ..runtime.memory.spaces import Space
from ..table.columns.layouts import FixedColumn
from ..table.keys.distinct import is_kept
from ..table.specs import Equality, Keep
from .costs import STREAM_BYTE, Estimate
from .frame import Frame, Name
from .nodes import Node


@dataclass(frozen=True, eq=False)
class MarkDistinct(Node):
    """The child's columns, and the bool column `mark`: true in the rows that `keep` asks for.

    A mark depends on other rows, so no filter may move from after this step to before it.
    """

    child: Node
    keys: tuple[Name, ...]
    mark: Name
    keep: Keep = Keep.FIRST
    equality: Equality = Equality.VALUE

    @property
    def names(self) -> tuple[Name, ...]:
        return (*self.child.names, self.mark)

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return ({*wanted, *self.keys} - {self.mark},)

    def estimate(self, wanted: Set[Name]) -> Estimate:
        before = self.child.estimate(*self.needs(wanted))
        _, traffic = before.grouping(self.keys)
        traffic += before.rows * 8 * STREAM_BYTE
        return before.then(traffic, widths={**before.widths, self.mark: 1})

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        marks = is_kept([frame.read(key) for key in self.keys], self.keep, self.equality)
        makers = {name: partial(frame.release, name) for name in frame.names}
        return Frame(space, frame.size, {**makers, self.mark: partial(FixedColumn, marks)})

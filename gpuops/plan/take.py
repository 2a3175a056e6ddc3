"""The step that picks rows by their numbers."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import partial

from ..runtime.memory.spaces import Space
from ..table.columns.layouts import Column, Loaded
from ..table.columns.loading import load
from ..table.columns.take import taker
from .costs import GATHER_BYTE, Estimate
from .frame import Frame, Name
from .nodes import KeepsColumns, Node


@dataclass(frozen=True, eq=False)
class Take(KeepsColumns):
    """The child's rows at `indices`, integers of any dtype. A missing one gives a missing row.

    Running it raises IndexError if one is negative or too large.
    """

    child: Node
    indices: Column

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (wanted,)

    def estimate(self, wanted: Set[Name]) -> Estimate:
        before = self.child.estimate(wanted)
        after = replace(before, rows=len(self.indices))
        bytes_in = before.bytes_in + self.indices.nbytes
        return after.then(after.nbytes(wanted) * GATHER_BYTE, bytes_in=bytes_in)

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        take = taker(load(self.indices, space), frame.size)

        def make(name: Name) -> Loaded:
            return take(frame.release(name))

        return Frame(space, len(self.indices), {name: partial(make, name) for name in self.names})

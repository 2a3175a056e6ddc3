"""Running part of a plan on one batch of rows at a time: for scans, and when memory is short."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Generator, Iterator, Set
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from ..runtime.errors import DeviceMemoryError
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import HOST, Space
from ..table.columns.layouts import ChunkedColumn, Loaded, RowNumbers
from ..table.columns.loading import load
from ..table.groupby import partials
from .aggregation import Aggregate
from .costs import Estimate
from .expressions import Expression
from .frame import Frame, Name
from .nodes import Node, Source

# Device memory at a step's peak, over that of its input.
WORKING_SET = 4
_UNMERGED_BYTES = 64 << 20


class Batched(Node):
    """A source whose rows come a batch at a time."""

    def narrowed(self, wanted: Set[Name], predicate: Expression | None) -> Batched:
        """Return the source of only these columns. It may skip rows that fail the predicate."""
        return self

    def begun(self, space: Space) -> AbstractContextManager[Batched]:
        """Give the same source, which may be getting its first batches ready meanwhile."""
        return nullcontext(self)

    @abstractmethod
    def batches(self, space: Space) -> Iterator[Node]:
        """Yield a plan for each batch, in order. There is at least one, which may be empty."""

    def run(self, space: Space) -> Frame:
        return InBatches(self, frozenset(self.names)).run(space)


@dataclass(frozen=True, eq=False)
class InBatches(Node):
    """The `wanted` columns of the child, which is run once for each batch of its first source.

    Attributes:
        enough: If set, no batch is started once there are this many rows.
    """

    child: Node
    wanted: Set[Name]
    enough: int | None = None

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(self.wanted)

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (self.wanted,)

    def describe(self) -> str:
        return "One batch at a time"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        return self.child.estimate(self.wanted)

    def run(self, space: Space) -> Frame:
        estimate = self.estimate(self.wanted)
        home = space if fits(estimate.nbytes(self.wanted), space) else HOST
        pieces: dict[Name, list[Loaded]] = {name: [] for name in self.wanted}
        size = 0
        for frame in self.frames(space):
            size += frame.size
            for name, kept in pieces.items():
                kept.append(load(frame.release(name), home))
            del frame  # or it would outlast the making of the next
            if self.enough is not None and size >= self.enough:
                break
        columns = {name: load(ChunkedColumn(tuple(pieces.pop(name))), home) for name in self.wanted}
        return Source(columns, size).run(space)

    def frames(self, space: Space) -> Generator[Frame, None, None]:
        """Run the child on each batch in turn."""
        return (batch.run(space) for batch in _for_each_batch(self.child, self.wanted, space))


class AggregateBatches(Aggregate):
    """An aggregation of each batch of its first source, whose states are merged as they come."""

    def describe(self) -> str:
        return "Aggregate one batch at a time"

    def run(self, space: Space) -> Frame:
        found: list[partials.Partial] = []
        (wanted,) = self.needs(set())
        groups = self.child.estimate(wanted).sampled_groups(self.keys) if space.on_gpu else 0
        if not fits(3 * groups * self.state_bytes, space):  # Better now than after many batches.
            raise DeviceMemoryError(f"no room to merge about {groups:,} groups")
        for batch in _for_each_batch(self.child, wanted, space):
            found.append(replace(self, child=batch).partial(space))
            sizes = [each.nbytes for each in found]
            earlier, later = sizes[0], sum(sizes[1:])
            # Waiting until the new states outweigh the old keeps the merging linear in all.
            if later >= earlier > 0 and (
                later > _UNMERGED_BYTES or not fits(earlier + later + sizes[-1], space)
            ):
                found = [partials.merge(found, space)]
        return self.finish(partials.merge(found, space) if found[1:] else found[0]).run(space)


def fits(nbytes: float, space: Space) -> bool:
    """Whether a space has room to work on this much."""
    return nbytes <= room_in(space)


def room_in(space: Space) -> float:
    """Return the most bytes that a space has room to work on. Asking a GPU is slow."""
    return space.available_bytes() / WORKING_SET if space.on_gpu else math.inf


def _for_each_batch(node: Node, wanted: Set[Name], space: Space) -> Iterator[Node]:
    """Yield the node over each batch. Its other inputs are computed once."""
    if isinstance(node, Batched):
        yield from node.batches(space)
        return
    (first, need), *others = zip(node.children, node.needs(wanted), strict=True)
    held = [hold(other.run(space), names) for other, names in others]
    for batch in _for_each_batch(first, need, space):
        yield node.over(batch, *held)


def hold(frame: Frame, names: Set[Name]) -> Source:
    """Make these columns, and return the source that keeps them in the frame's space."""
    columns = {name: frame.release(name) for name in names}
    for name, column in columns.items():
        if not isinstance(column, RowNumbers):
            columns[name] = load(column, frame.space)
    if isinstance(frame.space, Gpu):
        frame.space.synchronize()  # The next call may come on another stream.
    return Source(columns, frame.size, frame.space)

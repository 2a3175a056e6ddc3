"""Running part of a plan on one batch of rows at a time: for scans, and when memory is short."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Generator, Iterator, Set
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from ..runtime.errors import DeviceMemoryError
from ..runtime.gpu import Gpu
from ..runtime.memory import HOST, Space
from ..table import partials
from ..table.columns import ChunkedColumn, Column, Loaded, RowNumbers
from ..table.loading import load
from ..table.slices import slice_rows
from ..table.specs import Keep
from .costs import Estimate
from .expressions import Arithmetic, Expression, Literal, Logical, Reference
from .frame import Frame, Name
from .nodes import Aggregate, Extend, Filter, Node, Project, Source
from .positions import Head
from .top_k import TopK

# Device memory at a step's peak, over that of its input.
_WORKING_SET = 4
_FILL = 0.85  # The rest is for batches that need more than those before them.
_FEWEST_ROWS = 1 << 10
_UNMERGED_BYTES = 64 << 20
# A second input is indexed anew for each batch of the first, so it must be this much shorter.
_SHORTER = 16
_MOST_BEGUN = 4  # Each source that is begun holds a few batches in memory.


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
class Slices(Batched):
    """Columns in host memory, first `rows` of them and then as many at a time as prove to fit."""

    columns: dict[Name, Column]
    size: int
    rows: int

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(self.columns)

    def describe(self) -> str:
        return f"Source in batches of at least {self.rows:,} rows"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        return Source(self.columns, self.size).estimate(wanted)

    def batches(self, space: Space) -> Iterator[Node]:
        numbered = [name for name, each in self.columns.items() if isinstance(each, RowNumbers)]
        assert isinstance(space, Gpu)
        start, row_bytes = 0, 0.0
        while start < self.size:
            # Each batch costs a round of launches, so they should be few.
            space.least_room = room = space.available_bytes()
            fitting = room * _FILL / row_bytes if row_bytes else 0
            rows = max(min(int(fitting), _WORKING_SET * self.rows), self.rows)
            stop = min(start + rows, self.size)
            columns = {name: slice_rows(each, start, stop) for name, each in self.columns.items()}
            first = Literal(np.int64(start))
            shifted = {name: Arithmetic("+", Reference(name), first) for name in numbered}
            yield Extend(Source(columns, stop - start), shifted)
            row_bytes = max(row_bytes, (room - space.least_room) / (stop - start))
            start = stop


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
    return space.available_bytes() / _WORKING_SET if space.on_gpu else math.inf


@contextmanager
def batched(plan: Node, wanted: Set[Name], space: Space) -> Iterator[Node]:
    """Give the plan `in_batches`. Its scans start together, so no core idles between them."""
    sources = [each for each in plan.walk() if not each.children]
    if not all(isinstance(each, Source) and each.home is space for each in sources):
        plan = in_batches(plan, wanted, space)
    with ExitStack() as stack:
        turns = iter(range(_MOST_BEGUN))

        def begun(node: Node) -> Node:
            if isinstance(node, Batched) and next(turns, None) is not None:
                return stack.enter_context(node.begun(space))
            after = tuple(map(begun, node.children))
            return node if after == node.children else node.over(*after)

        yield begun(plan) if sources[1:] else plan


def in_batches(node: Node, wanted: Set[Name], space: Space) -> Node:
    """Return the plan with its scans, and any source that does not fit, read in batches."""
    children, needs = node.children, node.needs(wanted)
    is_top_k = type(node) is TopK and node.keep is Keep.FIRST
    is_head = type(node) is Head and node.count >= 0
    merges = type(node) is Aggregate and node.can_merge
    if (is_top_k or is_head or merges) and (rows := _cut(children[0], needs[0], space, gains=True)):
        if isinstance(node, Aggregate):
            return AggregateBatches(rows, node.keys, node.reductions, node.grouping)
        enough = node.count if isinstance(node, Head) else None
        return node.over(InBatches(node.over(rows) if is_top_k else rows, needs[0], enough))
    if rows := _cut(node, wanted, space, gains=False):
        return InBatches(rows, wanted)
    after = tuple(
        in_batches(child, need, space) for child, need in zip(children, needs, strict=True)
    )
    return node if after == children else node.over(*after)


def _cut(
    node: Node, wanted: Set[Name], space: Space, *, gains: bool, predicate: Expression | None = None
) -> Node | None:
    """Return the node with a `Batched` as its first source, or None if it must run in one go.

    `gains` tells whether a later step makes it worth cutting up a source that is in memory.
    """
    if isinstance(node, Batched):
        return node.narrowed(wanted, predicate)
    if isinstance(node, Source):
        return _slices(node, wanted, space) if gains else None
    if not node.is_row_wise:
        return None
    (first, need), *others = zip(node.children, node.needs(wanted), strict=True)
    gains |= not isinstance(node, Project)
    cut = _cut(first, need, space, gains=gains, predicate=_passed_down(node, predicate))
    if cut is None or any(
        other.estimate(names).rows * _SHORTER > first.estimate(need).rows for other, names in others
    ):
        return None
    return node.over(cut, *(in_batches(other, names, space) for other, names in others))


def _passed_down(node: Node, predicate: Expression | None) -> Expression | None:
    """Return what the rows before a step must pass to matter, given that of the rows after it."""
    if isinstance(node, Filter):
        return node.predicate if predicate is None else Logical("&", node.predicate, predicate)
    if isinstance(node, Project) and predicate is not None:
        return predicate.substituted(node.expression)
    return None


def _slices(source: Source, wanted: Set[Name], space: Space) -> Slices | None:
    if not isinstance(space, Gpu) or source.home is space or source.size <= _FEWEST_ROWS:
        return None
    nbytes = source.estimate(wanted).nbytes(wanted) + 8 * source.size  # with a word of scratch
    if fits(nbytes, space):
        return None
    rows = int(source.size * space.available_bytes() / (_WORKING_SET * nbytes))
    columns = {name: source.columns[name] for name in wanted}
    return Slices(columns, source.size, max(rows, _FEWEST_ROWS))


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

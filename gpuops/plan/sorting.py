"""The steps that sort all rows, or only as many as are kept."""

from collections.abc import Set
from dataclasses import dataclass
from functools import partial

from ..runtime.memory.spaces import Array, Space
from ..table.columns.gather import gather
from ..table.sort.sort import are_in_order, sort
from ..table.sort.top_k import top_k
from ..table.specs import Keep, Ordering
from .costs import GATHER_BYTE, SORT_KEY_BYTE, STREAM_BYTE, Estimate
from .expressions import Expression
from .frame import Frame, Name
from .nodes import Filter, KeepsColumns, Node


@dataclass(frozen=True, eq=False)
class Sort(KeepsColumns):
    """The rows sorted stably by one or more (name, ordering) keys, the first deciding most."""

    child: Node
    keys: tuple[tuple[Name, Ordering], ...]

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (wanted | {name for name, _ in self.keys},)

    def filtered(self, predicate: Expression) -> Node | None:
        return self.over(Filter(self.child, predicate))

    def estimate(self, wanted: Set[Name]) -> Estimate:
        keys = {name for name, _ in self.keys}
        before = self.child.estimate(wanted | keys)
        return before.then(
            before.nbytes(keys) * SORT_KEY_BYTE + before.nbytes(wanted) * GATHER_BYTE
        )

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        keys = [(frame.read(name), ordering) for name, ordering in self.keys]
        if are_in_order(keys):
            return frame
        rows, first_key = sort(keys)
        del keys
        result = frame.map(frame.size, partial(gather, rows=rows))
        if first_key is not None:
            name = self.keys[0][0]
            frame.release(name)
            result.keep(name, first_key)
        return result


@dataclass(frozen=True, eq=False)
class TopK(KeepsColumns):
    """The first `k` rows that `Sort` would give for these keys. See `top_k` for `keep`."""

    child: Node
    keys: tuple[tuple[Name, Ordering], ...]
    k: int
    keep: Keep = Keep.FIRST

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (wanted | {name for name, _ in self.keys},)

    def describe(self) -> str:
        return f"Top {self.k:,}"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        keys = [name for name, _ in self.keys]
        before = self.child.estimate(*self.needs(wanted))
        after = before.then(before.nbytes(keys[:1]) * STREAM_BYTE, rows=min(before.rows, self.k))
        return after.then(after.nbytes(keys) * SORT_KEY_BYTE + after.nbytes(wanted) * GATHER_BYTE)

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        rows = self.choose(frame)
        return frame.map(len(rows), partial(gather, rows=rows))

    def choose(self, frame: Frame) -> Array:
        """Return the chosen rows of the child's frame."""
        return top_k([(frame.read(name), order) for name, order in self.keys], self.k, self.keep)

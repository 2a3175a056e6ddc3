"""The step that keeps the first rows of a sort, without sorting the rest."""

from collections.abc import Set
from dataclasses import dataclass
from functools import partial

from ..runtime.memory import Array, Space
from ..table.gather import gather
from ..table.specs import Keep, Ordering
from ..table.top_k import top_k
from .costs import GATHER_BYTE, SORT_KEY_BYTE, STREAM_BYTE, Estimate
from .frame import Frame, Name
from .nodes import KeepsColumns, Node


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

"""The step that reduces each group to one row."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace

from ..runtime.memory.spaces import Space
from ..table.columns.layouts import Loaded
from ..table.groupby import partials
from ..table.groupby.aggregate import Request, aggregate
from ..table.specs import Grouping, Reduction
from .costs import GATHER_BYTE, SORT_KEY_BYTE, STREAM_BYTE, Estimate
from .frame import Frame, Name
from .nodes import Node, Source


@dataclass(frozen=True, eq=False)
class Aggregate(Node):
    """One row for each group that has rows: the keys, under their names, then the reductions.

    Attributes:
        keys: A group shows the keys of its first row. With none, there is always one group.
        reductions: For each new name, the column to reduce and how. A "size" reads no column.
    """

    child: Node
    keys: tuple[Name, ...]
    reductions: Mapping[Name, tuple[Name, Reduction]]
    grouping: Grouping = field(default_factory=Grouping)

    @property
    def names(self) -> tuple[Name, ...]:
        return (*self.keys, *self.reductions)

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return ({*self.keys, *self._values},)

    def pruned(self, wanted: Set[Name]) -> Node:
        reductions = {name: each for name, each in self.reductions.items() if name in wanted}
        return replace(self, reductions=reductions) if reductions else self

    def estimate(self, wanted: Set[Name]) -> Estimate:
        before = self.child.estimate(*self.needs(wanted))
        groups, traffic = before.grouping(self.keys)
        widths = dict.fromkeys(self.reductions, 8.0) | {k: before.widths[k] for k in self.keys}
        ordered = {name for name, how in self.reductions.values() if not partials.can_merge(how)}
        traffic += before.nbytes(self._values) * STREAM_BYTE
        kinds = [how.kind for _, how in self.reductions.values()]
        is_bracketed = not self.keys and kinds == ["quantile"]  # It sorts only a few of the rows.
        traffic += before.nbytes(ordered) * (STREAM_BYTE if is_bracketed else SORT_KEY_BYTE)
        pairs = kinds.count("corr") + kinds.count("cov")
        traffic += 8 * before.rows * pairs * GATHER_BYTE
        return before.then(traffic, rows=groups, widths=widths, origins={})

    def run(self, space: Space) -> Frame:
        return self._source(aggregate(*self._arguments(space))).run(space)

    @property
    def can_merge(self) -> bool:
        """Whether batches of the child's rows can be aggregated apart, by `partial`."""
        return all(partials.can_merge(how) for _, how in self.reductions.values())

    @property
    def state_bytes(self) -> int:
        """About the size of a group's keys and states."""
        return 8 * (len(self.keys) + 1) + 16 * len(self.reductions)

    def partial(self, space: Space) -> partials.Partial:
        """Run as far as the states, which `table.partials.merge` joins with other batches'."""
        return partials.partial(*self._arguments(space))

    def finish(self, merged: partials.Partial) -> Source:
        """Return the step that stands for this one, given the states of all its rows."""
        return self._source(partials.finish(merged))

    @property
    def _values(self) -> set[Name]:
        pairs = self.reductions.values()
        seconds = {how.other for _, how in pairs if how.other is not None}
        return seconds | {name for name, how in pairs if how.kind != "size"}

    def _arguments(self, space: Space) -> tuple[list[Loaded], list[Request], Grouping, int]:
        frame = self.child.run(space)

        def request(name: Name, how: Reduction) -> Request:
            if how.other is not None:
                return (frame.read(name), frame.read(how.other)), how
            return None if how.kind == "size" else frame.read(name), how

        requests = [request(*each) for each in self.reductions.values()]
        return [frame.read(key) for key in self.keys], requests, self.grouping, frame.size

    def _source(self, columns: list[Loaded]) -> Source:
        return Source(dict(zip(self.names, columns, strict=True)), len(columns[0]))

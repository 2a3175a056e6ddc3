"""How many rows each step gives, and how large and how varied its columns are."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..io.reader import Reader
from ..io.scan_columns import ScanColumn
from ..table.columns.types import TEXT
from ..table.scalar.function import Reach
from . import statistics
from .dag import Expression, Node, postorder
from .expressions import Call, Reference
from .interning import Name
from .nodes import (
    Aggregate,
    Concat,
    Extend,
    Filter,
    Head,
    Join,
    Project,
    Scan,
    SemiJoin,
    Source,
    Stack,
    Take,
    TopK,
    Zip,
)
from .selectivity import selectivity
from .statistics import Statistics

_ASSUMED_ROWS = 1 << 22  # of a stream
_TEXT_KEPT = 0.7  # of its operands, by a function such as a slice


class Origin:
    """Where the values of a column come from.

    Attributes:
        width: Their bytes a row.
        rows: The rows of the step that made them, before any was filtered out.
        left: The most distinct values that joins have left of them.
    """

    left = math.inf

    def __init__(self, width: float, rows: float, look: Callable[[], Statistics] = Statistics):
        self.width, self.rows, self._look = width, rows, look

    def among(self, count: float) -> Origin:
        """Return the origin of those values that are among so many others."""
        narrowed = Origin(self.width, self.rows, self._look)
        narrowed.left = min(self.left, count)
        return narrowed

    @cached_property
    def statistics(self) -> Statistics:
        """What a footer or a sample says of them."""
        return self._look()

    @cached_property
    def domain(self) -> float:
        """The most distinct values that they are likely to have."""
        found = self.statistics
        return max(found.distinct or found.within(self.rows), 1)


class Estimate(NamedTuple):
    """The size of what a step gives."""

    rows: float
    origins: Mapping[Name, Origin]

    def nbytes(self, names: Iterable[Name]) -> float:
        """Return the size of these columns."""
        return self.rows * sum(self.origins[name].width for name in names)

    def groups(self, keys: Sequence[Name]) -> float:
        """Return the number of groups that these keys make."""
        known = (self.origins[key].statistics.distinct for key in keys)
        return min(self.rows, math.prod(each or math.sqrt(self.rows) for each in known))

    def domain(self, keys: Iterable[Name]) -> float:
        """Return the most combinations that these keys had, before any filter."""
        origins = [self.origins[key] for key in keys]
        most = max((each.rows for each in origins), default=1)
        return max(min(math.prod(each.domain for each in origins), most), 1)

    def share_of(self, key: Name, other: Estimate, other_key: Name) -> float:
        """Return the share of these rows whose key is among the other step's.

        Before any filter, the other's keys may have been all of these, or a few of their range.
        """
        theirs = other.domain([other_key])
        left = min(other.rows, theirs, other.origins[other_key].left)
        return min(left / math.sqrt(theirs * self.domain([key])), 1)


_estimates: WeakKeyDictionary[Node, Estimate] = WeakKeyDictionary()


def estimate_of(plan: Node) -> Estimate:
    """Return the size of what a pruned plan gives."""
    if (known := _estimates.get(plan)) is not None:
        return known
    for step in postorder([plan], lambda each: [c for c in each.children if c not in _estimates]):
        _estimates[step] = _estimate(step, *map(_estimates.__getitem__, step.children))
    return _estimates[plan]


def rows_in(reader: Reader) -> int:
    """Return about how many rows a reader gives."""
    return _ASSUMED_ROWS if reader.expected_size is None else reader.expected_size


def joined_rows(left: Estimate, right: Estimate, keys: Sequence[tuple[Name, Name]]) -> float:
    """Return the rows of an inner join, in which one side's keys are among the other's."""
    domains = left.domain(a for a, _ in keys), right.domain(b for _, b in keys)
    return left.rows * right.rows / min(domains)


def _estimate(step: Node, *before: Estimate) -> Estimate:
    match step:
        case Source():
            return _of_source(step)
        case Scan():
            return _of_scan(step)
        case Join():
            return _of_join(step, *before)
    rows, origins = first = before[0]
    match step:
        case Project():
            computed = Origin(8, rows)
            made = {name: _of_value(each, first) or computed for name, each in step.columns.items()}
            return Estimate(rows, {**origins, **made} if isinstance(step, Extend) else made)
        case Filter() if step.reach < Reach.ORDER:
            share = selectivity(step.predicate, lambda name: origins[name].statistics)
            rows = max(rows * share, min(rows, 1))
        case Filter():
            rows /= 2
        case TopK():
            rows = min(rows, step.k)
        case Head():
            rows = len(range(int(rows))[: step.count])
        case Take():
            rows = len(step.indices)
        case Aggregate():
            rows = first.groups(step.keys) if step.keys else 1
            origins = {key: origins[key] for key in step.keys}
            origins |= dict.fromkeys(step.reductions, Origin(8, rows))
        case SemiJoin(keys=[(left, right)]):
            share = first.share_of(left, before[1], right)
            rows *= max(1 - share, 0.1) if step.is_anti else share
            if not step.is_anti:
                origins = {**origins, left: origins[left].among(before[1].rows)}
        case Zip():
            origins = {**origins, **before[1].origins}
        case Concat():
            rows += before[1].rows
            origins = {name: Origin(each.width, rows) for name, each in origins.items()}
        case Stack():
            rows *= step.height
            origins = {**origins, **dict.fromkeys([*step.columns, step.turn], Origin(8, rows))}
    return Estimate(rows, origins)


def _of_value(value: Expression, rows: Estimate) -> Origin | None:
    """Return the origin of a column that is passed on, or of text that is made of other text."""
    if isinstance(value, Reference):
        return rows.origins[value.name]
    if isinstance(value, Call) and (function := value.function).effort:
        is_text = function.gives is None or function.gives is TEXT
        width = sum(rows.origins[name].width for name in value.reads)
        return Origin(_TEXT_KEPT * width, rows.rows) if is_text else None
    return None


def _of_source(source: Source) -> Estimate:
    size = source.size
    origins = {
        # Row numbers take no memory here, but do once they are sorted or filtered.
        name: Origin(each.nbytes / max(size, 1) or 8, size, partial(statistics.of_column, each))
        for name, each in source.columns.items()
    }
    return Estimate(size, origins)


def _of_scan(scan: Scan) -> Estimate:
    reader, size = scan.reader, rows_in(scan.reader)

    def origin(name: Name) -> Origin:
        if not isinstance(name, ScanColumn):
            return Origin(8, size)
        look = partial(statistics.of_stored, reader, name, size)
        return Origin(reader.width(name.label), size, look)

    return Estimate(size, {name: origin(name) for name in scan.columns})


def _of_join(join: Join, left: Estimate, right: Estimate) -> Estimate:
    kind, rows = join.joining.kind, joined_rows(left, right, join.keys)
    if kind != "inner":
        kept = right.rows if kind.startswith("right") else left.rows
        rows = kept if kind.endswith(("semi", "anti")) else max(rows, kept)
    made, lefts, rights = Origin(8, rows), dict(left.origins), dict(right.origins)
    for a, b in join.keys if kind == "inner" else ():
        lefts[a], rights[b] = lefts[a].among(right.rows), rights[b].among(left.rows)
    origins = {
        name: (rights if pick.side == "right" else lefts).get(pick.name, made)
        for name, pick in join.columns.items()
    }
    return Estimate(rows, origins)

"""What goes before and after an aggregation: bins as keys, several rows a group, and checks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..device.unchecked import materialize
from ..runtime.language.core import struct
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import HOST, Array, Space
from ..table.columns.gather import gather
from ..table.columns.layouts import ChunkedColumn, Column, FixedColumn, Loaded
from ..table.columns.loading import load
from ..table.columns.operands import Operand
from ..table.scalar.bins import bin_numbers
from ..thread.iterators import Cast, copy_item
from .costs import GATHER_BYTE, Estimate
from .expressions import Expression
from .frame import Frame, Name
from .nodes import KeepsColumns, Node


@dataclass(frozen=True, eq=False)
class BinNumber(Expression):
    """Which of the intervals that begin at `starts` a time is in; see `table.bins`."""

    operand: Expression
    starts: np.ndarray

    def evaluate(self, frame: Frame) -> Operand:
        times = self.operand.column(frame)
        assert isinstance(times, FixedColumn)
        return bin_numbers(times, self.starts)


@dataclass(frozen=True, eq=False)
class Lookup(Expression):
    """The rows of a host column at positions that are all present."""

    positions: Expression
    values: Column

    def evaluate(self, frame: Frame) -> Operand:
        positions = self.positions.column(frame)
        assert isinstance(positions, FixedColumn)
        rows = materialize(Cast(positions.values, np.int64), len(positions))
        return gather(self.values, rows)


@dataclass(frozen=True, eq=False)
class Stack(Node):
    """`depth` rows for each of the child's.

    Attributes:
        columns: For each new name, the child's `depth` columns of one type that take turns in it.
            The child's other columns are repeated.
        turn: The name of a column that counts from 0 to `depth - 1`, again and again.
    """

    child: Node
    columns: Mapping[Name, tuple[Name, ...]]
    turn: Name
    depth: int

    @property
    def names(self) -> tuple[Name, ...]:
        return (*self.child.names, *self.columns, self.turn)

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return ({old for new in wanted - {self.turn} for old in self.columns.get(new, (new,))},)

    def estimate(self, wanted: Set[Name]) -> Estimate:
        before = self.child.estimate(*self.needs(wanted))
        widths = {name: before.widths.get(name, 8) for name in wanted}
        rows = before.rows * self.depth
        return before.then(rows * sum(widths.values()) * GATHER_BYTE, rows=rows, widths=widths)

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        size = frame.size * self.depth

        def places(row_step: int, turn_step: int) -> Array:
            out = space.empty(size, np.int64)
            for_each(copy_item, size, _Places(self.depth, row_step, turn_step), out, cost=4)
            return out

        def make(name: Name) -> Loaded:
            if name == self.turn:
                return FixedColumn(places(0, 1))
            if name not in self.columns:
                return gather(frame.read(name), places(1, 0))
            joined = ChunkedColumn(tuple(map(frame.read, self.columns[name])))
            return gather(load(joined, space), places(1, frame.size))

        return Frame(space, size, {name: partial(make, name) for name in self.names})


@struct
class _Places:
    depth: int
    row_step: int
    turn_step: int

    def __getitem__(self, i: int) -> int:
        return i // self.depth * self.row_step + i % self.depth * self.turn_step


@dataclass(frozen=True, eq=False)
class Check(KeepsColumns):
    """The child's rows, once `test` has seen some of their columns on the host and not raised."""

    child: Node
    test: Callable[..., None]
    columns: tuple[Name, ...]

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (wanted | set(self.columns),)

    def estimate(self, wanted: Set[Name]) -> Estimate:
        return self.child.estimate(*self.needs(wanted))

    def run(self, space: Space) -> Frame:
        frame = self.child.run(space)
        self.test(*(load(frame.read(name), HOST) for name in self.columns))
        return frame

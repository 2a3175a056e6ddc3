"""Taking the columns and the row labels of a merge's two sides through the join."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ....execute.collect import Table
from ....plan.dag import Expression, Node, rewritten
from ....plan.expressions import Literal as Number
from ....plan.expressions import Reference, call
from ....plan.interning import Name, symbol
from ....plan.nodes import Head, Pick
from ....runtime.errors import UnsupportedError
from ....table.scalar.arithmetic import ARITHMETIC
from ..frames.columns import is_always_filled
from ..frames.fields import Field, OnHost
from ..frames.frame import Frame
from ..frames.result_dtypes import gapped_rule
from ..frames.row_labels import Positions, RowLabels
from ..internals import concatenated


@dataclass(eq=False)
class Side:
    """One side of a join that is being written.

    Attributes:
        frame: The side. Its plan grows by the columns that have to be computed beforehand.
        picks: The columns of the join, which both sides add to.
        may_lack: Whether the result can have rows without a row of this side.
    """

    frame: Frame
    which: Literal["left", "right"]
    picks: dict[Name, Pick]
    may_lack: bool

    def column(self, field: Field) -> Field:
        """Return a column of this side as the join gives it."""
        field = replace(field, gaps=None) if self.may_lack else field
        field = field.renamed(self._pick)
        return with_gaps(field, self.which) if self.may_lack else field

    def labels(self) -> RowLabels:
        """Return this side's index as the join gives it, for rows that all have this side."""
        index = self.frame.index.moved(in_order=False).leaving(self.frame.plan)
        if isinstance(index, Positions):
            return replace(index, rows=self._pick(index.rows))
        whole = replace(self, may_lack=False)
        levels = [whole.column(index.level(at)) for at in range(len(index.names))]
        carried = {old: self._pick(self.computed(each)) for old, each in index.outputs().items()}
        return _CarriedLabels(index, self.frame.plan, carried, levels)

    def computed(self, expression: Expression) -> Name:
        """Return the name, before the join, of a column computed from this side's."""
        if isinstance(expression, Reference):
            return expression.name
        self.frame, field = self.frame.computed(expression, None)
        return field.name

    def _pick(self, old: Name) -> Name:
        return added(self.picks, old, Pick(self.which, old))


def added(picks: dict[Name, Pick], name: Name, pick: Pick) -> Name:
    """Add a column to a join, under this name unless another has it. Return the name it gets."""
    while picks.setdefault(name, pick) != pick:
        name = symbol(pick.side, name)
    return name


def with_gaps(field: Field, move: Hashable) -> Field:
    """Return a column that a `move` may have left without a value in some rows."""
    if isinstance(field.dtype, pd.IntervalDtype) and is_always_filled(field.dtype.subtype):
        raise UnsupportedError("intervals of integers, which become floats if a row lacks one")
    if stored := field.stored:
        field = replace(field, stored=stored._replace(field=stored.field.with_nullable(True)))
    if on_host := field.on_host:
        return replace(field, on_host=on_host._replace(blank=np.nan))
    if is_always_filled(field.dtype):
        return replace(field, rule=gapped_rule(field.dtype, move))
    return field


def either(left: Side, right: Side, first: Field, second: Field) -> Field:
    """Return the left column where there is a left row, and else the right one of that dtype."""

    def pick(name: Name, other: Name) -> Name:
        return added(left.picks, symbol("either", name, other), Pick("either", name, other))

    name = pick(first.name, second.name)
    stored, other = first.stored, second.stored
    if stored and other and (stored.field.type, stored.dtype) == (other.field.type, other.dtype):
        is_shown = stored.name is first.name and other.name is second.name
        stored = stored._replace(
            field=stored.field.with_nullable(stored.field.nullable or other.field.nullable),
            name=name if is_shown else pick(stored.name, other.name),
        )
    else:
        stored = None
    if first.on_host is None or second.on_host is None:
        return Field(name, first.dtype, stored=stored, block=first.block)
    a, b = first.on_host, second.on_host
    if callable(a.values) or callable(b.values):
        raise UnsupportedError(f"one column for two scans' keys of dtype {first.dtype}")
    if not isinstance(a.values, np.ndarray):
        values = concatenated([a.values, b.values])
    else:
        values = np.concatenate([a.values, b.values])
    shift = Number(np.int64(len(a.values)))
    rows, filled_rows = (
        pick(mine, right.computed(call(ARITHMETIC["+"], Reference(theirs), shift)))
        for mine, theirs in ((a.rows, b.rows), (a.filled_rows, b.filled_rows))
    )
    return Field(name, first.dtype, OnHost(values, rows, filled_rows, a.blank))


def as_filling(key: Field) -> Field:
    """Return a right key as it fills the gaps in a left one, where pandas 3.1 makes None a NaN."""
    if key.on_host is None or not isinstance(values := key.on_host.values, np.ndarray):
        return key
    is_missing = pd.isna(values)
    given = np.array(["", *values[is_missing]], object)
    shown = pd.Index(given, dtype=object).where(np.arange(len(given)) == 0, given).to_numpy()
    if set(map(type, shown)) == set(map(type, given)):
        return key
    values = values.copy()
    values[is_missing] = shown[1:]
    return replace(key, on_host=key.on_host._replace(values=values))


def places(picks: dict[Name, Pick]) -> RowLabels:
    """Return the labels that an anti join's rows have in the join that they are taken from."""
    return Positions(added(picks, symbol("places"), Pick("places")), is_moved=True)


@dataclass(frozen=True, eq=False)
class _CarriedLabels(RowLabels):
    """Labels of the `rows` that go into a join, whose columns have the names `carried` after it."""

    earlier: RowLabels
    rows: Node
    carried: Mapping[Name, Name]
    levels: Sequence[Field]

    @property
    def names(self) -> Sequence[Hashable]:
        return self.earlier.names

    def level(self, position: int) -> Field:
        return self.levels[position]

    def moved(self, *, in_order: bool) -> RowLabels:
        return replace(self, earlier=self.earlier.moved(in_order=in_order))

    def outputs(self) -> Mapping[Name, Expression]:
        return {name: Reference(name) for name in self.carried.values()}

    def watching(self, plan: Node) -> Node:
        # The head stands for the join, as a step that may drop rows.
        (watched,) = self.earlier.watching(Head(self.rows, 0)).children
        return rewritten(plan, lambda step, _: watched if step is self.rows else step)

    @property
    def has_sorted_levels(self) -> bool:
        return self.earlier.has_sorted_levels

    @property
    def lacks_values(self) -> bool:
        return self.earlier.lacks_values

    def build(self, table: Table) -> pd.Index:
        return self.earlier.build(self._as_before(table))

    def build_with_unused(self, table: Table) -> pd.Index:
        return self.earlier.build_with_unused(self._as_before(table))

    def _as_before(self, table: Table) -> Table:
        columns = {old: table.columns[new] for old, new in self.carried.items()}
        lenders = {
            old: table.lenders[new] for old, new in self.carried.items() if new in table.lenders
        }
        return Table(columns, table.size, lenders)

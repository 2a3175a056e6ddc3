"""Making one step's result fit to be the next one's input.

pandas gives some columns a dtype that depends on their values: a left merge keeps integers only
if every row finds a match. The next step is written for the narrowest dtype. If the values prove
that wrong, the plan stops, and is written again with what it has learned.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ....plan.costs import Estimate
from ....plan.expressions import Expression, Reference
from ....plan.frame import Frame as Rows
from ....plan.frame import Name
from ....plan.functions import MissingAsNan
from ....plan.nodes import Extend, KeepsColumns, Node
from ....plan.positions import Numbered
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST, Array, Space
from ....table.columns.filter import Selection
from ....table.columns.layouts import Column, FixedColumn
from ....table.columns.loading import load
from ....table.columns.operands import Operand
from ....table.scalar.arithmetic import cast
from ..frames.columns import Dtype, Storage, from_pandas, storage_of, to_pandas
from ..frames.fields import Field
from ..frames.frame import Frame, Guessing
from ..frames.result_dtypes import DtypeRule, settle
from ..frames.row_labels import Positions, Renumbered
from ..internals import values_of

# The dtype that a column turned out to have, by its position and the dtype of its rule.
Findings = dict[tuple[int, Dtype], Dtype]

_FLOAT64 = np.dtype(np.float64)


class MisjudgedError(Exception):
    """A column's dtype is not the one that the steps after it were written for."""


def ready(frame: Frame, findings: Findings) -> Frame:
    """Return the same frame with a column for its row labels, and one dtype for each field."""
    plan, index, fields = frame.plan, frame.index, list(frame.fields)
    if isinstance(index, Renumbered):
        index = Positions(object())
        plan = Numbered(plan, index.rows)
    guesses = {}
    for at, field in enumerate(fields):
        if field.on_host and field.on_host.rows == field.name:
            # All that the plan has of these objects is which ones a step has picked.
            name = object()
            plan = Extend(plan, {name: _Unreadable()})
            fields[at] = Field(name, field.dtype, field.on_host._replace(filled_rows=name))
        elif rule := field.rule:
            narrowest = rule.dtype if rule.narrower is None else rule.narrower
            dtype = findings.get((at, rule.dtype), narrowest)
            guesses[field.name] = _Guess(at, rule, dtype)
            if (stored := field.stored) and stored.name is field.name:
                stored = stored._replace(name=object())  # The column of that name may be cast.
                plan = Extend(plan, {stored.name: Reference(field.name)})
            fields[at] = Field(field.name, dtype, stored=stored)
    plan = _Settled(plan, guesses, findings) if guesses else plan
    return frame if plan is frame.plan else replace(frame, plan=plan, fields=fields, index=index)


@dataclass(frozen=True)
class _Unreadable(Expression):
    def evaluate(self, frame: Rows) -> Operand:
        raise UnsupportedError("Python objects that an earlier step has picked")


@dataclass(frozen=True)
class _Guess:
    position: int
    rule: DtypeRule
    dtype: Dtype

    def rank(self, dtype: Dtype) -> int:
        """Return 0 for the rule's narrower dtype, 1 for its own and 2 for any other."""
        if dtype == self.rule.dtype:
            return 1
        return 0 if self.rule.narrower is not None and dtype == self.rule.narrower else 2


@dataclass(frozen=True, eq=False)
class _Settled(Guessing, KeepsColumns):
    """The child's columns, some as pandas would hold them in the dtypes that were guessed."""

    child: Node
    guesses: Mapping[Name, _Guess]
    findings: Findings
    is_row_wise = True

    def needs(self, wanted: Set[Name]) -> tuple[Set[Name], ...]:
        return (wanted | self.guesses.keys(),)

    def pruned(self, wanted: Set[Name]) -> Node:
        names = {mate for name in wanted & self.guesses.keys() for mate in self._block(name)}
        guesses = {name: self.guesses[name] for name in names}
        return replace(self, guesses=guesses) if guesses else self.child

    def describe(self) -> str:
        return "Check the dtype"

    def estimate(self, wanted: Set[Name]) -> Estimate:
        return self.child.estimate(*self.needs(wanted))

    def run(self, space: Space) -> Rows:
        rows = self.child.run(space)
        makers = {name: rows.maker(name) for name in rows.names}
        makers |= {name: partial(self._checked, rows, name) for name in self.guesses}
        return Rows(space, rows.size, makers)

    def _block(self, name: Name) -> list[Name]:
        block = self.guesses[name].rule.block
        if block is None:
            return [name]
        return [other for other, guess in self.guesses.items() if guess.rule.block == block]

    def _checked(self, rows: Rows, name: Name) -> Column:
        column = self._as_guessed(rows, name)
        if column is None:
            for other in self.guesses.keys() - {name}:  # so that one more run is enough
                self._as_guessed(rows, other)
            raise MisjudgedError
        return column

    def _as_guessed(self, rows: Rows, name: Name) -> Column | None:
        """Return a column in its guessed dtype, or else note the one that it needs."""
        guess = self.guesses[name]
        key, rule, column = (guess.position, guess.rule.dtype), guess.rule, rows.read(name)
        is_plain = rule.narrower is None and storage_of(rule.dtype) is Storage.NUMPY
        if is_plain and isinstance(column, FixedColumn) and rule.dtype.kind != "b":
            if rule.dtype.kind == "f":
                return FixedColumn(_values_as(column, rule.dtype), sentinel=True)
            if guess.dtype == _FLOAT64:
                return MissingAsNan(Reference(name)).column(rows)
            if column.validity is None or Selection(FixedColumn(column.validity)).size == rows.size:
                return FixedColumn(_values_as(column, rule.dtype))
            self.findings[key] = _FLOAT64
            return None
        block = self._block(name)
        on_host = {each: (load(rows.read(each), HOST), self.guesses[each].rule) for each in block}
        settled, dtype = settle(on_host)[name]
        if storage_of(dtype) is Storage.OPAQUE:
            raise UnsupportedError(f"going on with a column that has become {dtype}")
        if guess.rank(dtype) > guess.rank(guess.dtype):
            self.findings[key] = dtype
            return None
        values = pd.Series(to_pandas(settled, dtype), copy=False).astype(guess.dtype)
        return from_pandas(values_of(values))


def _values_as(column: FixedColumn, dtype: np.dtype) -> Array:
    converted = cast(column, dtype)
    assert isinstance(converted, FixedColumn)
    return converted.values

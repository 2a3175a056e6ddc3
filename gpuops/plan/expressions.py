"""Immutable expressions over the columns of a frame.

Nothing is promoted here. The operands of an operation have one dtype (times: one unit), which
the caller arranges with `Cast`; anything else is a TypeError. What has no kernel, such as
float16 arithmetic, raises UnsupportedError.

A row that an operand's validity masks is masked in the result. A sentinel acts as NaN does in
NumPy: arithmetic passes it on, and of the comparisons only `!=` is true.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..table.columns.computed import deferring, stored
from ..table.columns.layouts import Column, FixedColumn, Loaded
from ..table.columns.operands import Operand, broadcast
from ..table.groupby.aggregate import FUSED_ROWS
from ..table.scalar import arithmetic, comparison, logic, membership
from ..table.specs import Equality
from .frame import Frame, Name


class Expression(ABC):
    """A column computed row by row."""

    @abstractmethod
    def evaluate(self, frame: Frame) -> Operand:
        """Return the column, or a scalar that stands for every row."""

    def column(self, frame: Frame) -> Loaded:
        """Return the column, with a scalar repeated for every row."""
        return stored(self.pending(frame))

    def pending(self, frame: Frame) -> Loaded:
        """Return the column, which may still be `Computed`."""
        return broadcast(self.evaluate(frame), frame.size, frame.space)

    def input(self, frame: Frame) -> Loaded:
        """Return the column for an elementwise operation, which on many rows is then fused."""
        return _fusing(self.pending(frame))

    def walk(self) -> tuple[Expression, ...]:
        """Return this expression and all that it is made of."""
        return (self, *self._parts)

    @cached_property
    def _parts(self) -> tuple[Expression, ...]:
        operands = (each for each in vars(self).copy().values() if isinstance(each, Expression))
        return tuple(part for operand in operands for part in operand.walk())

    def reads(self) -> set[Name]:
        """Return the names of the columns that this reads."""
        return {part.name for part in self.walk() if type(part) is Reference}

    def substituted(self, meaning: Callable[[Name], Expression]) -> Expression:
        """Return this expression with each column replaced by the `meaning` of its name."""
        if isinstance(self, Reference):
            return meaning(self.name)
        parts = {
            name: field.substituted(meaning)
            for name, field in vars(self).copy().items()
            if isinstance(field, Expression)
        }
        return replace(self, **parts)  # type: ignore[type-var]


def _fusing(operand: Any) -> Any:
    is_long = isinstance(operand, FixedColumn) and len(operand) >= FUSED_ROWS
    return deferring(operand) if is_long else operand


@dataclass(frozen=True)
class Reference(Expression):
    """The column of this name."""

    name: Name

    def evaluate(self, frame: Frame) -> Operand:
        return frame.peek(self.name)


@dataclass(frozen=True, eq=False)
class Literal(Expression):
    """A NumPy scalar, whose dtype counts, or the bytes of a string. NaN and NaT are sentinels."""

    value: np.generic | bytes

    def evaluate(self, frame: Frame) -> Operand:
        return self.value


@dataclass(frozen=True)
class Cast(Expression):
    """`astype` among bool and numbers, or from a time to a finer unit.

    Raises UnsupportedError if a time overflows.
    """

    operand: Expression
    dtype: np.dtype

    def evaluate(self, frame: Frame) -> Operand:
        return arithmetic.cast(self.operand.input(frame), np.dtype(self.dtype))


@dataclass(frozen=True)
class Binary(Expression):
    """An operator and its two operands."""

    operator: str
    left: Expression
    right: Expression

    def operands(self, frame: Frame) -> tuple[Operand, Operand]:
        """Evaluate both sides, so that at least one is a column."""
        left, right = self.left.evaluate(frame), self.right.evaluate(frame)
        if not isinstance(left, Loaded) and not isinstance(right, Loaded):
            left = broadcast(left, frame.size, frame.space)
        return _fusing(left), _fusing(right)


class Arithmetic(Binary):
    """`+ - * / // % **` as in NumPy: integers wrap, `//` and `%` round down, `/` takes floats.

    Times take `+` and `-`. Raises UnsupportedError for an integer `//` or `%` by zero (where
    pandas changes the dtype), a time that overflows, and a `**` other than an integer to a
    power that is not negative or a float to the literal 2 or 0.5.
    """

    def evaluate(self, frame: Frame) -> Operand:
        return arithmetic.calculate(self.operator, *self.operands(frame))


class Comparison(Binary):
    """`== != < <= > >=` on bool, numbers, times or strings. Also int64 against uint64."""

    def evaluate(self, frame: Frame) -> Operand:
        return comparison.compare(self.operator, *self.operands(frame))


class Logical(Binary):
    """`& | ^` on bool, in Kleene's logic: false & missing is false, true | missing is true."""

    def evaluate(self, frame: Frame) -> Operand:
        return logic.combine(self.operator, self.left.input(frame), self.right.input(frame))


def conjuncts(predicate: Expression) -> Iterator[Expression]:
    """Yield the parts of an `and`, or else the predicate itself."""
    if type(predicate) is Logical and predicate.operator == "&":
        yield from conjuncts(predicate.left)
        yield from conjuncts(predicate.right)
    else:
        yield predicate


@dataclass(frozen=True)
class Not(Expression):
    """The opposite of a bool."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        return logic.invert(self.operand.input(frame))


@dataclass(frozen=True)
class Unary(Expression):
    """`-` or `abs` of a number or a timedelta, or `floor` of a float."""

    operator: str
    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        return arithmetic.apply(self.operator, self.operand.input(frame))


@dataclass(frozen=True)
class IsMissing(Expression):
    """Whether a row is masked or holds a sentinel. Never missing itself."""

    operand: Expression

    def evaluate(self, frame: Frame) -> Operand:
        return logic.is_missing(self.operand.column(frame))


@dataclass(frozen=True)
class FillMissing(Expression):
    """A fixed-width operand with `value` in its missing rows."""

    operand: Expression
    value: np.generic | bool

    def evaluate(self, frame: Frame) -> Operand:
        return logic.fill_missing(self.operand.input(frame), self.value)


@dataclass(frozen=True, eq=False)
class IsIn(Expression):
    """Whether a row is among `values`, a host column of the operand's dtype, of any length.

    Never missing: a missing row is true if `values` has a missing row too.
    """

    operand: Expression
    values: Column
    equality: Equality = Equality.VALUE

    def evaluate(self, frame: Frame) -> FixedColumn:
        return membership.is_in(self.operand.column(frame), self.values, self.equality)

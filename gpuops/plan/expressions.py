"""The kinds of expression.

Nothing is promoted here. The operands of an operator have one dtype (times: one unit), which the
caller arranges with a cast.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from ..table.columns.layouts import Loaded
from ..table.scalar.function import Function, Reach
from ..table.scalar.logic import LOGIC
from ..table.specs import Equality, Grouping
from .dag import Expression, Node, postorder, transformer
from .interning import Name


class _Leaf(Expression):
    operands = subplans = ()
    reads = frozenset[Name]()
    reach = Reach.ROW


@dataclass(frozen=True, eq=False)
class Reference(_Leaf):
    """The column of this name."""

    name: Name

    def derive(self, state: dict[str, Any]) -> None:
        state["reads"] = frozenset(self.given)


@dataclass(frozen=True, eq=False)
class Literal(_Leaf):
    """A NumPy scalar, whose dtype counts, or the bytes of a string. NaN and NaT are sentinels."""

    value: np.generic | bytes


@dataclass(frozen=True, eq=False)
class RowNumber(_Leaf):
    """The int64 position of each row."""

    reach = Reach.ORDER


@dataclass(frozen=True, eq=False)
class Call(Expression):
    """A scalar function of some columns, and of `options` that are the same for all rows."""

    function: Function
    operands: tuple[Expression, ...]
    options: tuple[Any, ...] = ()

    def derive(self, state: dict[str, Any]) -> None:
        self._summarise(state, self.function.reach)


@dataclass(frozen=True, eq=False)
class Window(Expression):
    """A value from the other rows of a group: `function(partition, *arguments)`.

    Attributes:
        operands: The `keys` that the rows are grouped by, then the function's arguments.
        sorts: Whether the function sorts its arguments, which makes it cost more.
    """

    function: Callable[..., Loaded]
    operands: tuple[Expression, ...]
    keys: int = 0
    grouping: Grouping = Grouping()  # noqa: RUF009 (it is immutable)
    sorts: bool = False

    def derive(self, state: dict[str, Any]) -> None:
        self._summarise(state, Reach.ORDER)


@dataclass(frozen=True, eq=False)
class Subquery(Expression):
    """An expression that also reads the columns `names` of another plan, which runs before it."""

    operands: tuple[Expression, ...]
    plan: Node
    names: tuple[Name, ...]

    def with_subplans(self, new: Mapping[Node, Node]) -> Expression:
        return self.changed(plan=new[self.plan])

    def derive(self, state: dict[str, Any]) -> None:
        self._summarise(state, Reach.ROW, self.plan)


@dataclass(frozen=True, eq=False)
class InSubquery(Subquery):
    """Whether the one operand is in the plan's one column. Missing matches missing."""

    equality: Equality = Equality.VALUE


@dataclass(frozen=True, eq=False)
class RowOfSubquery(Subquery):
    """The plan's one column at the row that the operand numbers.

    Attributes:
        may_lack: Whether a number may be negative, for a missing value.
    """

    may_lack: bool = False


@dataclass(frozen=True, eq=False)
class CallOnSubquery(Subquery):
    """A function of the operands, whose options are the plan's columns and then `options`."""

    function: Function
    options: tuple[Any, ...] = ()

    def derive(self, state: dict[str, Any]) -> None:
        self._summarise(state, self.function.reach, self.plan)


@dataclass(frozen=True, eq=False)
class ScalarSubquery(Subquery):
    """An expression with constants in it that follow from the plan's only row.

    Attributes:
        bind: Takes that row's columns on the host, and returns the expression.
        example: The expression with made-up constants, whose type and reach are the real one's.
            Both call the operands 0, 1, 2 and so on.
    """

    bind: Callable[[Mapping[Name, Loaded]], Expression]
    example: Expression

    def derive(self, state: dict[str, Any]) -> None:
        self._summarise(state, self.example.reach, self.plan)


def call(function: Function, *arguments: Any) -> Expression:
    """Return the call of a function, whose operands are followed by its options."""
    count = len(arguments)
    while count and not isinstance(arguments[count - 1], Expression):
        count -= 1
    return Call(function, arguments[:count], arguments[count:])


def is_call(expression: Expression, function: Function) -> bool:
    """Whether an expression's last operation is this function."""
    return isinstance(expression, Call) and expression.function is function


def substituting(meanings: Mapping[Name, Expression]) -> Callable[[Expression], Expression]:
    """Return a function that puts these meanings in place of the references to their names."""
    return transformer(
        lambda part: meanings[part.name] if isinstance(part, Reference) else part,
        lambda part: not meanings.keys().isdisjoint(part.reads),
    )


def references(names: Iterable[Name]) -> dict[Name, Expression]:
    """Return the columns of a projection that only passes these on."""
    return {name: Reference(name) for name in names}


def _terms(connective: Function, predicate: Expression) -> list[Expression]:
    parts = postorder([predicate], lambda each: each.operands if is_call(each, connective) else ())
    return [each for each in parts if not is_call(each, connective)]


def _connected(connective: Function, terms: Sequence[Expression]) -> Expression:
    return reduce(partial(call, connective), terms)


conjuncts, disjuncts = partial(_terms, LOGIC["&"]), partial(_terms, LOGIC["|"])
all_of, any_of = partial(_connected, LOGIC["&"]), partial(_connected, LOGIC["|"])

"""A single value that is not computed yet, such as a column's sum or the ratio of two."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....execute.collect import collect
from ....plan.dag import Node
from ....plan.expressions import references
from ....plan.interning import Name
from ....plan.nodes import Project, Zip
from ....table.columns.layouts import Loaded
from .row_labels import RowsNeededError

_MOST_OPERATIONS = 100  # Each is a call inside the next when the value is computed.


@dataclass(frozen=True, eq=False)
class Scalar:
    """What pandas makes of the one row of a plan.

    Attributes:
        compute: Takes that row's columns `names` on the host, and returns the value.
        example: Returns a made-up value of the type that the real one is likely to have.
    """

    plan: Node
    names: tuple[Name, ...]
    compute: Callable[[Mapping[Name, Loaded]], Any]
    example: Callable[[], Any]
    operations: int = 0
    no_gain = None

    @cached_property  # Its optimised form is kept for as long as it lives.
    def whole_plan(self) -> Node:
        """The plan that gives what the value is computed from."""
        return Project(self.plan, references(self.names))

    def collect(self) -> Any:
        """Run the plan and return the value."""
        return self.compute(collect(self.whole_plan).columns)


def applied(function: Callable[..., Any], *arguments: Any) -> Scalar:
    """Return `function(*arguments)`, to be called once the scalars among them are known."""
    first, *others = scalars = [each for each in arguments if isinstance(each, Scalar)]
    operations = 1 + sum(each.operations for each in scalars)
    if operations > _MOST_OPERATIONS:
        raise RowsNeededError(f"more than {_MOST_OPERATIONS} operations on single values")
    plan, names = first.plan, dict.fromkeys(first.names)
    for other in others:
        if new := frozenset(other.names).difference(names):
            plan, names = Zip(plan, other.plan, new), names | dict.fromkeys(other.names)

    def compute(row: Mapping[Name, Loaded]) -> Any:
        return function(*(a.compute(row) if isinstance(a, Scalar) else a for a in arguments))

    def example() -> Any:
        with np.errstate(all="ignore"):
            return function(*(a.example() if isinstance(a, Scalar) else a for a in arguments))

    return Scalar(plan, tuple(names), compute, example, operations)

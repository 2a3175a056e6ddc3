"""The plan that grows while a function of a group is traced.

What the function makes of the rows is an expression over all rows. A single value, such as a mean,
is an expression over the reductions of all groups.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from .....plan.dag import Expression, Node, transformer
from .....plan.expressions import Reference, RowOfSubquery, Window, substituting
from .....plan.interning import Name, symbol
from .....plan.nodes import Aggregate, Extend
from .....runtime.errors import UnsupportedError
from .....table.specs import Grouping, Reduction
from ...expressions.terms import Term
from ..grouped import Grouped
from ..windowing import numbered


class Tracer:
    """The rows of some groups, with the columns and the reductions that functions have asked for.

    Attributes:
        given: The groups as they were before any function was traced.
        may_see_frames: Whether pandas may give the function several columns at once.
    """

    def __init__(self, grouped: Grouped, may_see_frames: bool = False) -> None:
        if grouped.bins is not None or grouped.has_empty_groups or grouped.is_partitioned:
            raise UnsupportedError("a function of groups by frequency, or of unobserved categories")
        self.given, self.frame, self.may_see_frames = grouped, grouped.frame, may_see_frames
        self._reductions: dict[Name, tuple[Name, Reduction]] = {}
        # Rows with a missing key form groups too, and are only left out at the end.
        self._grouping = replace(grouped.grouping, sort=False, drop_missing=False)

    @property
    def grouped(self) -> Grouped:
        """The groups, over the plan so far."""
        return replace(self.given, frame=self.frame)

    def stored(self, values: Expression) -> Name:
        """Return the plan's column that has these values."""
        if isinstance(values, Reference):
            return values.name
        self.frame, field = self.frame.computed(values, None)
        return field.name

    def reduced(self, column: Name, how: Reduction) -> Expression:
        """Return a reduction of each group."""
        self._reductions[name := symbol("in a function", column, how)] = column, how
        return Reference(name)

    def reductions_in(self, value: Expression) -> dict[Name, tuple[Name, Reduction]]:
        """Return what has to be known of each group to compute a single value."""
        return {name: each for name, each in self._reductions.items() if name in value.reads}

    def spread(self, value: Term) -> Term:
        """Give each row its group's value."""
        number, name = self._number, symbol(value.expression)
        reductions = self.reductions_in(value.expression)
        groups = Aggregate(self.frame.plan, (number,), reductions, Grouping())
        plan = Extend(groups, {name: value.expression})
        return Term(RowOfSubquery((Reference(number),), plan, (name,)), value.dtype)

    def within_groups(self, plan: Node, start: Node) -> Callable[[Name], Expression]:
        """Return the columns that a plan has added since `start`, with their windows in groups."""
        keys = tuple(Reference(key.name) for key in self.given.keys)

        def keyed(part: Expression) -> Expression:
            if not isinstance(part, Window) or part.keys:
                return part
            operands = (*keys, *part.operands)
            return replace(part, operands=operands, keys=len(keys), grouping=self._grouping)

        steps = []
        while plan is not start:
            assert isinstance(plan, Extend)
            steps.append(plan)
            plan = plan.child
        columns: dict[Name, Expression] = {}
        for step in reversed(steps):
            inline = substituting(columns)
            columns |= {name: inline(each) for name, each in step.columns.items()}
        in_groups = transformer(keyed, lambda _: True)
        return lambda name: in_groups(columns.get(name, Reference(name)))

    @cached_property
    def _number(self) -> Name:
        groups = numbered(replace(self.grouped, grouping=self._grouping))
        self.frame = groups.frame
        return groups.keys[0].name

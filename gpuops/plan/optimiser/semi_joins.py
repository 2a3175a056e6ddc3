"""Make a semi join of a filter by `isin(pipeline)`, and an anti join of one by its opposite."""

from ...table.scalar.function import Reach
from ...table.scalar.logic import NOT
from ..dag import Expression, Node, rewritten, steps_of
from ..expressions import InSubquery, Reference, all_of, conjuncts, is_call
from ..interning import symbol
from ..nodes import Extend, Filter, SemiJoin


def make_semi_joins(plan: Node) -> Node:
    """Return the plan with such joins, each after the other tests of its filter."""
    if all(step.inputs is step.children for step in steps_of(plan)):
        return plan
    return rewritten(plan, lambda step, _: with_semi_joins(step))


def with_semi_joins(step: Node) -> Node:
    """Rewrite one step."""
    if not isinstance(step, Filter) or step.reach is not Reach.ROW or not step.predicate.subplans:
        return step
    tests = {each: _membership(each) for each in conjuncts(step.predicate)}
    others = [each for each, member in tests.items() if member is None]
    plan = Filter(step.child, all_of(others)) if others else step.child
    for test, member in tests.items():
        if member is not None:
            (value,), (right,) = member.operands, member.names
            left = value.name if isinstance(value, Reference) else symbol("key", value)
            plan = plan if isinstance(value, Reference) else Extend(plan, {left: value})
            plan = SemiJoin(
                plan, member.plan, ((left, right),), test is not member, member.equality
            )
    return plan


def _membership(test: Expression) -> InSubquery | None:
    inner = test.operands[0] if is_call(test, NOT) else test
    return inner if isinstance(inner, InSubquery) else None

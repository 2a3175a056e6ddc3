"""Compute all aggregations of the same groups in one pass, as for `q.x.sum() / q.y.sum()`."""

from ..dag import Node, steps_of
from ..nodes import Aggregate


def merge_aggregates(plan: Node) -> Node:
    """Return the plan in which each aggregation has its siblings' reductions too."""
    steps = steps_of(plan)
    families = {step: _family(step) for step in steps if isinstance(step, Aggregate)}
    reductions: dict[tuple, dict] = {family: {} for family in families.values()}
    if len(reductions) == len(families):
        return plan
    for step, family in families.items():
        reductions[family] |= step.reductions
    new: dict[Node, Node] = {}
    for each in steps:
        merged = each.changed(reductions=reductions[families[each]]) if each in families else each
        new[each] = merged.with_inputs(new)
    return new[plan]


def _family(step: Aggregate) -> tuple:
    # A median among sums would keep those from running a batch at a time.
    return step.child, step.keys, step.grouping, step.can_merge

"""Where the order of the rows shows in the result, and so must be kept."""

from collections.abc import Sequence

from ...table.groupby.aggregations import aggregation_of
from ...table.scalar.function import Reach
from ..dag import Node, parts_of
from ..expressions import InSubquery, Subquery
from ..nodes import Aggregate, Filter, Join, Project, SemiJoin


def steps_in_order(steps: Sequence[Node]) -> set[Node]:
    """Return the steps whose order of rows something observes. The last step's is observed."""
    observed = {steps[-1]}
    for step in reversed(steps):
        match step:
            case Aggregate():
                kinds = (aggregation_of(how) for _, how in step.reductions.values())
                by_appearance = step.keys and not step.grouping.sort and step in observed
                if by_appearance or any(each.follows_order for each in kinds):
                    observed.add(step.child)
            case SemiJoin():
                observed.update([step.left] if step in observed else [])
            case Project(reach=Reach.ORDER) | Filter(reach=Reach.ORDER):
                observed.add(step.child)
            case Project() | Filter() | Join():
                observed.update(step.children if step in observed else [])
            case _:
                observed.update(step.children)
        if len(step.inputs) > len(step.children):
            parts = parts_of(*step.expressions)
            observed.update(
                each.plan
                for each in parts
                if isinstance(each, Subquery) and not isinstance(each, InSubquery)
            )
    return observed

"""Turn each run of projections and filters into one filter and one projection.

Computed columns become parts of the expressions that read them. Equal parts are one object, so a
subexpression is computed once however often it was written or read, and the size stays linear.
"""

from collections.abc import Sequence

from ...table.scalar.function import Reach
from ..dag import Expression, Node, shared_among, steps_of
from ..expressions import all_of, substituting
from ..interning import Name
from ..nodes import Extend, Filter, Project


def fuse_projections(plan: Node) -> Node:
    """Return the plan with its runs fused. A run ends at a step that several others read."""
    steps = steps_of(plan)
    shared = shared_among(steps)
    inner = {
        step.child
        for step in steps
        if isinstance(step, Project | Filter)
        and isinstance(step.child, Project | Filter)
        and step.child.reach is Reach.ROW
        and step.child not in shared
    }
    if not inner:
        return plan
    new: dict[Node, Node] = {}
    for step in steps:
        if step not in inner:
            run = [step]
            while isinstance(run[-1], Project | Filter) and run[-1].child in inner:
                run.append(run[-1].child)
            if len(run) == 1:
                new[step] = step.with_inputs(new)
            else:
                base = new[run[-1].children[0]]
                new[step] = _fused(base, [each.with_subplans(new) for each in reversed(run)])
    return new[plan]


def _fused(base: Node, run: Sequence[Node]) -> Node:
    """Fuse steps of which only the last may look at other rows than its own."""
    columns: dict[Name, Expression] = {}
    tests: list[Expression] = []
    last_test = None
    kind: type[Project] = Extend
    for step in run:
        inline = substituting(columns)
        if isinstance(step, Filter) and step.reach is Reach.ROW:
            tests.append(inline(step.predicate))
        elif isinstance(step, Filter):
            last_test = inline(step.predicate)
        elif isinstance(step, Project):
            made = {name: inline(each) for name, each in step.columns.items()}
            if isinstance(step, Extend):
                columns |= made
            else:
                columns, kind = made, Project
    base = Filter(base, all_of(tests)) if tests else base
    base = Filter(base, last_test) if last_test else base
    return kind(base, columns) if columns or kind is Project else base

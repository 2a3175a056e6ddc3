"""Leave out the columns that nothing reads, and the steps that make only such columns."""

from dataclasses import replace

from ...table.scalar.function import Reach
from ..dag import Node, steps_of
from ..needs import Wanted, input_needs, needs
from ..nodes import Aggregate, Extend, Join, Project, Scan, Source, Stack

_MOST_REPEATED_STEPS = 4


def prune_columns(plan: Node, wanted: Wanted) -> Node:
    """Return the plan whose steps give what the later ones read. Shared ones serve all of those."""
    steps, demands = steps_of(plan), {plan: wanted}
    narrow: dict[Node, Node | None] = {}
    own_scans: dict[Node, dict[Node, Node]] = {}
    for step in reversed(steps):
        if step not in demands:
            continue
        names = demands.pop(step)
        narrow[step] = narrowed = _narrowed(step, names)
        inputs = input_needs(narrowed, names) if narrowed else [(step.children[0], names)]
        read: dict[Node, Wanted] = {}
        for each, need in inputs:
            read[each] = read[each] | need if each in read else need
        for each, need in read.items():
            if Scan in each.kinds and is_cheap_to_repeat(each):
                own_scans.setdefault(step, {})[each] = _pruned_alone(each, need)
            else:
                demands[each] = demands[each] | need if each in demands else need

    new: dict[Node, Node] = {}
    for step in steps:
        if step in narrow:
            own, narrowed = own_scans.get(step, {}), narrow[step]
            wanted_inputs = narrowed.inputs if narrowed else step.children
            ready = {each: own.get(each) or new[each] for each in wanted_inputs}
            new[step] = narrowed.with_inputs(ready) if narrowed else ready[step.children[0]]
    return new[plan]


def is_cheap_to_repeat(step: Node) -> bool:
    """Whether this only reads a source and converts it, so that each reader may have its own."""
    if step.depth > _MOST_REPEATED_STEPS:
        return False
    while isinstance(step, Project) and step.reach is Reach.ROW and len(step.inputs) == 1:
        step = step.child
    return isinstance(step, Scan | Source) and not step.inputs


def _pruned_alone(step: Node, wanted: Wanted) -> Node:
    narrowed = _narrowed(step, wanted)
    if narrowed is None:
        return _pruned_alone(step.children[0], wanted)
    return narrowed.over(*map(_pruned_alone, narrowed.children, needs(narrowed, wanted)))


def _narrowed(step: Node, wanted: Wanted) -> Node | None:
    """Return the part of a step that the `wanted` columns need, or None if they need none."""
    match step:
        case Source():
            if type(step.columns) is dict and len(step.columns) == len(wanted):
                return step
            return replace(step, columns={name: step.columns[name] for name in wanted})
        case Scan():
            read = wanted | step.predicate.reads if step.predicate else wanted
            return replace(step, columns=tuple(name for name in step.columns if name in read))
        case Extend() if wanted.isdisjoint(step.columns):
            return None
        case Project() | Join() | Stack():
            columns = _only(step.columns, wanted)
            return step if columns is step.columns else replace(step, columns=columns)  # type: ignore[arg-type]
        case Aggregate():
            # With neither keys nor reductions there would be nothing to count its one row by.
            reductions = _only(step.reductions, wanted)
            if reductions is not step.reductions and (reductions or step.keys):
                return replace(step, reductions=reductions)
    return step


def _only(columns: dict, wanted: Wanted) -> dict:
    if columns.keys() <= wanted:
        return columns
    return {name: each for name, each in columns.items() if name in wanted}

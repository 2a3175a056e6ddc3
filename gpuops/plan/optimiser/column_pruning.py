"""Leave out the columns that nothing reads, and the steps that make only such columns."""

from collections import ChainMap
from collections.abc import Mapping

from ...table.scalar.function import Reach
from ..dag import Node, steps_of
from ..needs import Wanted, input_needs, needs
from ..nodes import Aggregate, Extend, Join, Project, Scan, Source, Stack

_MOST_REPEATED_STEPS = 4


def prune_columns(plan: Node, wanted: Wanted) -> Node:
    """Return the plan whose steps give what the later ones read. Shared ones serve all of those."""
    demands = {plan: wanted}
    kept: list[tuple[Node, Node | None, dict[Node, Node]]] = []
    for step in reversed(steps_of(plan)):
        if (names := demands.pop(step, None)) is None:
            continue
        narrowed = _narrowed(step, names)
        read: dict[Node, Wanted] = {}
        for each, need in input_needs(narrowed, names) if narrowed else [(step.children[0], names)]:
            read[each] = read[each] | need if each in read else need
        own_scans = {}
        for each, need in read.items():
            if Scan in each.kinds and is_cheap_to_repeat(each):
                own_scans[each] = _pruned_alone(each, need)
            else:
                demands[each] = demands[each] | need if each in demands else need
        kept.append((step, narrowed, own_scans))

    new: dict[Node, Node] = {}
    for step, narrowed, own_scans in reversed(kept):
        inputs: Mapping[Node, Node] = ChainMap(own_scans, new) if own_scans else new
        new[step] = narrowed.with_inputs(inputs) if narrowed else inputs[step.children[0]]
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
            return step.changed(columns={name: step.columns[name] for name in wanted})
        case Scan():
            read = wanted | step.predicate.reads if step.predicate else wanted
            columns = tuple(filter(read.__contains__, step.columns))
            return step if columns == step.columns else step.changed(columns=columns)
        case Extend() if wanted.isdisjoint(step.columns):
            return None
        case Project() | Join() | Stack():
            made = _only(step.columns, wanted)
            return step if made is step.columns else step.changed(columns=made)
        case Aggregate():
            # With neither keys nor reductions there would be nothing to count its one row by.
            reductions = _only(step.reductions, wanted)
            if reductions is not step.reductions and (reductions or step.keys):
                return step.changed(reductions=reductions)
    return step


def _only(columns: dict, wanted: Wanted) -> dict:
    if columns.keys() <= wanted:
        return columns
    return {name: each for name, each in columns.items() if name in wanted}

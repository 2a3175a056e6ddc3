"""Which columns a step needs of the steps before it."""

from collections.abc import Iterator, Set

from .dag import Node, parts_of
from .expressions import Subquery
from .interning import Name
from .nodes import (
    Aggregate,
    Check,
    Extend,
    Filter,
    HostStep,
    Join,
    Project,
    SemiJoin,
    Sort,
    Stack,
    TopK,
    UniqueKeys,
    Zip,
)

Wanted = Set[Name]


def needs(step: Node, wanted: Wanted) -> tuple[Wanted, ...]:
    """Return, for each child, the columns that making the `wanted` ones reads."""
    match step:
        case Project(columns=columns):
            made = wanted & columns.keys() if isinstance(step, Extend) else wanted
            read = set().union(*[columns[name].reads for name in made])
            return (read | (wanted - made),)
        case Filter():
            return (wanted | step.predicate.reads,)
        case Sort() | TopK():
            return (wanted | {name for name, _ in step.keys},)
        case Aggregate():
            return (step.values.union(step.keys),)
        case Join():
            return _of_join(step, wanted)
        case SemiJoin(keys=[(left, right)]):
            return wanted | {left}, {right}
        case Zip():
            return wanted - step.right_names, wanted & step.right_names
        case Stack(columns=stacked):
            return ({old for new in wanted - {step.turn} for old in stacked.get(new, (new,))},)
        case Check(columns=names) | UniqueKeys(keys=names):
            return (wanted | set(names),)
        case HostStep():
            return (set(step.columns),)
    return (wanted,) * len(step.children)


def _subquery_needs(step: Node) -> Iterator[tuple[Node, Wanted]]:
    """Yield the plan of each of a step's subqueries, and the columns that are read of it."""
    for part in parts_of(*(each for each in step.expressions if each.subplans)):
        if isinstance(part, Subquery):
            yield part.plan, set(part.names)


def input_needs(step: Node, wanted: Wanted) -> list[tuple[Node, Wanted]]:
    """Return each input of a step with the columns that are read of it."""
    if not step.inputs:
        return []
    found = list(zip(step.children, needs(step, wanted)))  # noqa: B905 (a keyword would slow it)
    return found if step.inputs is step.children else [*found, *_subquery_needs(step)]


def _of_join(join: Join, wanted: Wanted) -> tuple[Wanted, Wanted]:
    left, right = {name for name, _ in join.keys}, {name for _, name in join.keys}
    for side, name, other in map(join.columns.__getitem__, wanted):
        if side == "right":
            right.add(name)
        elif side in ("left", "either"):
            left.add(name)
        if side == "either":
            right.add(other)
    return left, right

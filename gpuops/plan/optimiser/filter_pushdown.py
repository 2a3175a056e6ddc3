"""Split each filter at its `and`s, and move each part as near to the sources as the steps allow."""

from collections.abc import Sequence, Set

from ...table.scalar.function import Reach
from ..dag import Expression, Node, rewritten
from ..expressions import Reference, all_of, any_of, conjuncts, disjuncts, substituting
from ..nodes import Aggregate, Filter, Join, Project, SemiJoin, Sort
from ..schema import pruned_schema_of
from .column_pruning import is_cheap_to_repeat

_MOST_STEPS = 24  # that a test moves past, which keeps the planning of long pipelines linear


def push_filters(plan: Node) -> Node:
    """Return the plan with its filters moved."""

    def push(step: Node, shared: set[Node]) -> Node:
        if isinstance(step, Filter) and step.reach is Reach.ROW and step.child.children:
            return filtered(step.child, conjuncts(step.predicate), shared)
        return step

    return rewritten(plan, push)


def filtered(
    step: Node, tests: Sequence[Expression], shared: Set[Node], moves: int = _MOST_STEPS
) -> Node:
    """Return a step's rows that pass all tests, each of which looks only at its own row."""
    if not tests:
        return step
    if not moves or (step in shared and not is_cheap_to_repeat(step)):
        return Filter(step, all_of(tests))

    def before(child: Node, tests: Sequence[Expression]) -> Node:
        return filtered(child, tests, shared, moves - 1)

    stuck = tests
    match step:
        case Filter(reach=Reach.ROW):
            below = before(step.child, tests)
            if isinstance(below, Filter) and below.child is step.child:
                return below.changed(predicate=all_of([step.predicate, below.predicate]))
            return step.over(below)
        case Project(reach=Reach.ROW):
            return step.over(before(step.child, list(map(substituting(step.columns), tests))))
        case Sort() | SemiJoin():
            return step.over(before(step.children[0], tests), *step.children[1:])
        case Aggregate() if step.keys:
            # A group has one key, except that the two zeros of a float share a group.
            on_keys = [each for each in tests if each.reads <= set(step.keys)]
            on_keys = on_keys if on_keys and not _has_float_key(step) else []
            stuck = [each for each in tests if each not in on_keys]
            step = step.over(before(step.child, on_keys))
        case Join():
            (left, of_left), (right, of_right) = (
                _of_side(step, s, tests) for s in ("left", "right")
            )
            stuck = [each for each in tests if each not in of_left and each not in of_right]
            step = step.over(before(step.left, left), before(step.right, right))
    return Filter(step, all_of(stuck)) if stuck else step


def _has_float_key(step: Aggregate) -> bool:
    schema = pruned_schema_of(step.child)
    return any((dtype := schema[key].dtype) is None or dtype.kind == "f" for key in step.keys)


def _of_side(
    join: Join, side: str, tests: Sequence[Expression]
) -> tuple[list[Expression], set[Expression]]:
    """Return the tests for one side of a join, and those that they make needless after it."""
    kind = join.joining.kind
    if kind not in ("inner", side, f"{side}_semi"):  # Other rows would show up without a partner.
        return [], set()
    own = {name: Reference(pick.name) for name, pick in join.columns.items() if pick.side == side}
    moved = [each for each in tests if each.reads and each.reads <= own.keys()]
    implied = [_implied(each, own.keys()) for each in tests if each not in moved]
    return list(map(substituting(own), [*moved, *filter(None, implied)])), set(moved)


def _implied(test: Expression, names: Set) -> Expression | None:
    """Return what an `or` demands of these columns, if each of its branches demands something."""
    branches = [
        [each for each in conjuncts(branch) if each.reads and each.reads <= names]
        for branch in disjuncts(test)
    ]
    return any_of([all_of(each) for each in branches]) if all(branches) else None

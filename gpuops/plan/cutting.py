"""The rewrite that has a plan run in batches, where it has a scan or too little memory."""

from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from ..runtime.memory.spaces import Space
from ..table.specs import Keep
from .aggregation import Aggregate
from .batches import AggregateBatches, Batched, InBatches
from .expressions import Expression, Logical
from .frame import Name
from .nodes import Filter, Node, Project, Source
from .positions import Head
from .slices import Slices, slices_of
from .sorting import TopK

# A second input is indexed anew for each batch of the first, so it must be this much shorter.
_SHORTER = 16
_MOST_BEGUN = 4  # Each source that is begun holds a few batches in memory.


@contextmanager
def batched(plan: Node, wanted: Set[Name], space: Space) -> Iterator[Node]:
    """Give the plan `in_batches`. Its scans start together, so no core idles between them."""
    sources = [each for each in plan.walk() if not each.children]
    if not all(isinstance(each, Source) and each.home is space for each in sources):
        plan = in_batches(plan, wanted, space)
    with ExitStack() as stack:
        turns = iter(range(_MOST_BEGUN))

        def begun(node: Node) -> Node:
            if isinstance(node, Batched) and next(turns, None) is not None:
                return stack.enter_context(node.begun(space))
            after = tuple(map(begun, node.children))
            return node if after == node.children else node.over(*after)

        yield begun(plan) if sources[1:] else plan


def in_batches(node: Node, wanted: Set[Name], space: Space) -> Node:
    """Return the plan with its scans, and any source that does not fit, read in batches."""
    children, needs = node.children, node.needs(wanted)
    is_top_k = type(node) is TopK and node.keep is Keep.FIRST
    is_head = type(node) is Head and node.count >= 0
    merges = type(node) is Aggregate and node.can_merge
    if (is_top_k or is_head or merges) and (rows := _cut(children[0], needs[0], space, gains=True)):
        if isinstance(node, Aggregate):
            return AggregateBatches(_eager(rows), node.keys, node.reductions, node.grouping)
        enough = node.count if isinstance(node, Head) else None
        return node.over(InBatches(node.over(rows) if is_top_k else rows, needs[0], enough))
    if rows := _cut(node, wanted, space, gains=False):
        return InBatches(rows, wanted)
    after = tuple(
        in_batches(child, need, space) for child, need in zip(children, needs, strict=True)
    )
    return node if after == children else node.over(*after)


def _cut(
    node: Node, wanted: Set[Name], space: Space, *, gains: bool, predicate: Expression | None = None
) -> Node | None:
    """Return the node with a `Batched` as its first source, or None if it must run in one go.

    `gains` tells whether a later step makes it worth cutting up a source that is in memory.
    """
    if isinstance(node, Batched):
        return node.narrowed(wanted, predicate)
    if isinstance(node, Source):
        return slices_of(node, wanted, space) if gains else None
    if not node.is_row_wise:
        return None
    (first, need), *others = zip(node.children, node.needs(wanted), strict=True)
    gains |= not isinstance(node, Project)
    cut = _cut(first, need, space, gains=gains, predicate=_passed_down(node, predicate))
    if cut is None or any(
        other.estimate(names).rows * _SHORTER > first.estimate(need).rows for other, names in others
    ):
        return None
    return node.over(cut, *(in_batches(other, names, space) for other, names in others))


def _eager(node: Node) -> Node:
    """Return a plan that `_cut` gave, for a step that is going to read all its columns."""
    if not node.children:
        return replace(node, is_eager=True) if isinstance(node, Slices) else node
    first, *others = node.children
    return node.over(_eager(first), *others)


def _passed_down(node: Node, predicate: Expression | None) -> Expression | None:
    """Return what the rows before a step must pass to matter, given that of the rows after it."""
    if isinstance(node, Filter):
        return node.predicate if predicate is None else Logical("&", node.predicate, predicate)
    if isinstance(node, Project) and predicate is not None:
        return predicate.substituted(node.expression)
    return None

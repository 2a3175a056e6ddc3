"""Find the first rows of a sort without sorting the rest."""

from ...table.scalar.function import Reach
from ..dag import Node, rewritten
from ..expressions import RowNumber
from ..nodes import Head, Project, Sort, TopK


def find_top_k(plan: Node) -> Node:
    """Return the plan with a top-k in place of each sort of which only a head is kept."""
    return rewritten(plan, _as_top_k)


def _as_top_k(head: Node, shared: set[Node]) -> Node:
    if not isinstance(head, Head) or head.count <= 0:
        return head
    line, step = [], head.child
    while isinstance(step, Project) and step not in shared and _ignores_later_rows(step):
        line.append(step)
        step = step.child
    if not isinstance(step, Sort) or step in shared:
        return head
    top: Node = TopK(step.child, step.keys, head.count)
    for each in reversed(line):
        top = each.over(top)
    return top


def _ignores_later_rows(step: Project) -> bool:
    return all(each.reach is Reach.ROW or each is RowNumber() for each in step.expressions)

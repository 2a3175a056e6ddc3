"""Put the smaller side of an inner join on the right, where nothing observes the order of the rows.

The right side is built once into a table, and the left one streams past it.
"""

from ...table.join.join import Joining
from ..dag import Node, steps_of
from ..estimates import estimate_of
from ..nodes import Join, Pick
from .join_order import is_plain_inner
from .row_order import steps_in_order

_OTHER = {"left": "right", "right": "left"}


def choose_build_sides(plan: Node) -> Node:
    """Return the plan with such joins turned round."""
    steps = steps_of(plan)
    ordered, new = steps_in_order(steps), dict[Node, Node]()
    for step in steps:
        new[step] = join = step.with_inputs(new)
        if step not in ordered and is_plain_inner(join):
            left, right = (estimate_of(side).rows for side in step.children)
            new[step] = (_turned(join) if left < right else join).changed(joining=Joining())
    return new[plan]


def _turned(join: Join) -> Join:
    keys = tuple((b, a) for a, b in join.keys)
    picks = {name: Pick(_OTHER[each.side], each.name) for name, each in join.columns.items()}  # type: ignore[arg-type]
    return join.changed(left=join.right, right=join.left, keys=keys, columns=picks)

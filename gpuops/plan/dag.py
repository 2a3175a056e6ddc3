"""What all nodes and all expressions have in common, and the one way to go through them.

Nothing here recurses, so a plan may be thousands of steps deep.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, TypeVar

from ..table.scalar.function import Reach
from .interning import Interned, Name

Item = TypeVar("Item")


class Expression(Interned):
    """A column computed from those of the rows at hand.

    Attributes:
        operands: The expressions that it is made of.
        reads: The columns that it refers to.
        reach: The widest of its parts'.
        subplans: The plans of its subqueries.
    """

    operands: tuple[Expression, ...]
    reads: frozenset[Name]
    reach: Reach
    subplans: tuple[Node, ...]

    def over(self, *operands: Expression) -> Expression:
        """Return the same operation on other operands."""
        return self if operands == self.operands else replace(self, operands=operands)  # type: ignore[type-var]

    def with_subplans(self, new: Mapping[Node, Node]) -> Expression:
        """Return this with the `new` version of its own plan, if it is a subquery."""
        return self

    def _summary(self, reach: Reach, *subplans: Node) -> dict[str, Any]:
        reads: frozenset[Name] = frozenset()
        for each in self.operands:
            reads = reads | each.reads if reads else each.reads
            reach, subplans = max(reach, each.reach), subplans + each.subplans
        return {"reads": reads, "reach": reach, "subplans": subplans and _distinct(subplans)}


class Node(Interned):
    """A step of a plan. It is only data: `execute` runs it.

    Attributes:
        children: The steps whose rows it works on, which are its fields of type Node.
        inputs: Those, and the plans of its subqueries.
        kinds: The classes of this step and of all before it.
        depth: The number of steps in the longest line from a source to this one.
    """

    children: tuple[Node, ...]
    inputs: tuple[Node, ...]
    kinds: frozenset[type]
    depth: int

    @property
    def expressions(self) -> Iterable[Expression]:
        """What the step computes from each row."""
        return ()

    def with_expressions(self, change: Callable[[Expression], Expression]) -> Node:
        """Return the same step with each of its expressions changed."""
        return self

    def over(self, *children: Node) -> Node:
        """Return the same step after other ones."""
        if children == self.children:
            return self
        names = ("child",) if len(children) == 1 else ("left", "right")
        return replace(self, **dict(zip(names, children, strict=True)))  # type: ignore[type-var]

    def with_inputs(self, new: Mapping[Node, Node]) -> Node:
        """Return the same step over the `new` version of each input."""
        return self.with_subplans(new).over(*map(new.__getitem__, self.children))

    def with_subplans(self, new: Mapping[Node, Node]) -> Node:
        """Return the same step with the `new` version of each subquery's plan."""
        if all(new[each] is each for each in self.inputs[len(self.children) :]):
            return self
        change = transformer(lambda part: part.with_subplans(new), attrgetter("subplans"))
        return self.with_expressions(change)

    def derived(self) -> dict[str, Any]:
        children = inputs = tuple(each for each in vars(self).values() if isinstance(each, Node))
        if subplans := [plan for each in self.expressions for plan in each.subplans]:
            inputs += _distinct(subplans)
        kinds, depth = frozenset([type(self)]), 0
        for each in inputs:
            kinds, depth = kinds | each.kinds, max(depth, each.depth)
        return {"children": children, "inputs": inputs, "kinds": kinds, "depth": depth + 1}


def postorder(roots: Iterable[Item], parts: Callable[[Item], Sequence[Item]]) -> list[Item]:
    """Return the roots and all their parts, each once and after its own."""
    order, seen = [], set()
    stack = [(root, False) for root in roots][::-1]
    while stack:
        item, is_done = stack.pop()
        if is_done:
            order.append(item)
        elif item not in seen:
            seen.add(item)
            stack.append((item, True))
            stack += [(part, False) for part in parts(item)[::-1]]
    return order


def steps_of(plan: Node) -> list[Node]:
    """Return the steps of a plan in an order in which they can run."""
    return postorder([plan], attrgetter("inputs"))


def parts_of(*expressions: Expression) -> list[Expression]:
    """Return the subexpressions in an order in which they can be computed."""
    return postorder(expressions, attrgetter("operands"))


def uses_of(steps: Iterable[Node]) -> Counter[Node]:
    """Count how often each step is the input of one of these."""
    return Counter(each for step in steps for each in step.inputs)


def rewritten(plan: Node, rule: Callable[[Node, set[Node]], Node]) -> Node:
    """Apply a rule to each step, after those before it.

    The rule also gets the steps so far that several others read. A change to one of those for the
    sake of a single reader would have its work done twice.
    """
    steps, new, shared = steps_of(plan), dict[Node, Node](), set[Node]()
    uses = uses_of(steps)
    for step in steps:
        new[step] = rule(step.with_inputs(new), shared)
        if uses[step] > 1:
            shared.add(new[step])
    return new[plan]


def transformer(
    change: Callable[[Expression], Expression], is_affected: Callable[[Expression], Any]
) -> Callable[[Expression], Expression]:
    """Return a function that changes an expression's affected parts, from its leaves up."""
    new: dict[Expression, Expression] = {}

    def unchanged_parts(expression: Expression) -> list[Expression]:
        return [each for each in expression.operands if each not in new and is_affected(each)]

    def transform(expression: Expression) -> Expression:
        if expression not in new and is_affected(expression):
            for part in postorder([expression], unchanged_parts):
                new[part] = change(part.over(*(new.get(each, each) for each in part.operands)))
        return new.get(expression, expression)

    return transform


def _distinct(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(items))

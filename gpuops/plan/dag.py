"""What all nodes and all expressions have in common, and the one way to go through them.

Nothing here recurses, so a plan may be thousands of steps deep.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any, TypeVar

from ..table.scalar.function import Reach
from .interning import Interned, Name

Item = TypeVar("Item")

_CHILDREN = {"child": 1, "left": 2}  # by the name of a step's first field
_inputs, _operands, _subplans = map(attrgetter, ("inputs", "operands", "subplans"))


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
        return self if operands == self.operands else self.changed(operands=operands)

    def with_subplans(self, new: Mapping[Node, Node]) -> Expression:
        """Return this with the `new` version of its own plan, if it is a subquery."""
        return self

    def _summarise(self, state: dict[str, Any], reach: Reach, *subplans: Node) -> None:
        reads: frozenset[Name] = frozenset()
        for each in self.operands:
            reads = reads | each.reads if reads else each.reads
            if each.reach > reach:
                reach = each.reach
            subplans += each.subplans
        state["reads"], state["reach"] = reads, reach
        state["subplans"] = subplans and _distinct(subplans)


class Node(Interned):
    """A step of a plan. It is only data: `execute` runs it.

    Attributes:
        children: The steps whose rows it works on, which are its first fields.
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
        return type(self)(*children, *self.given[len(children) :])

    def with_inputs(self, new: Mapping[Node, Node]) -> Node:
        """Return the same step over the `new` version of each input."""
        step = self if self.inputs is self.children else self.with_subplans(new)
        return step.over(*map(new.__getitem__, self.children))

    def with_subplans(self, new: Mapping[Node, Node]) -> Node:
        """Return the same step with the `new` version of each subquery's plan."""
        if all(new[each] is each for each in self.inputs[len(self.children) :]):
            return self
        change = transformer(lambda part: part.with_subplans(new), _subplans)
        return self.with_expressions(change)

    def derive(self, state: dict[str, Any]) -> None:
        children = inputs = self.given[: _CHILDREN.get(self.__match_args__[0], 0)]
        if any(map(_subplans, self.expressions)):
            inputs += _distinct(plan for each in self.expressions for plan in each.subplans)
        kinds, depth = frozenset([type(self)]), 0
        for each in inputs:
            kinds |= each.kinds
            if each.depth > depth:
                depth = each.depth
        state.update(children=children, inputs=inputs, kinds=kinds, depth=depth + 1)


def postorder(roots: Iterable[Item], parts: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """Return the roots and all their parts, each once and after its own."""
    order: list[Item] = []
    seen: set[Item] = set()
    path: list[tuple[Item, Iterator[Item]]] = []  # each item under way, and the parts after it
    waiting = iter(roots)
    while True:
        for item in waiting:
            if item not in seen:
                seen.add(item)
                if own := parts(item):
                    path.append((item, waiting))
                    waiting = iter(own)
                    break
                order.append(item)
        else:
            if not path:
                return order
            item, waiting = path.pop()
            order.append(item)


def steps_of(plan: Node) -> list[Node]:
    """Return the steps of a plan in an order in which they can run."""
    return postorder([plan], _inputs)


def parts_of(*expressions: Expression) -> list[Expression]:
    """Return the subexpressions in an order in which they can be computed."""
    return postorder(expressions, _operands)


def shared_among(steps: Iterable[Node]) -> set[Node]:
    """Return the steps that these have as an input more than once."""
    read, shared = set(), set()
    for step in steps:
        for each in step.inputs:
            if each in read:
                shared.add(each)
            read.add(each)
    return shared


def rewritten(plan: Node, rule: Callable[[Node, set[Node]], Node]) -> Node:
    """Apply a rule to each step, after those before it.

    The rule also gets the steps so far that several others read. A change to one of those for the
    sake of a single reader would have its work done twice.
    """
    new: dict[Node, Node] = {}
    shared: set[Node] = set()
    were_shared = shared_among(steps := steps_of(plan))
    for step in steps:
        new[step] = rule(step.with_inputs(new), shared)
        if step in were_shared:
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
            if not expression.operands:
                return new.setdefault(expression, change(expression))
            for part in postorder([expression], unchanged_parts):
                new[part] = change(part.over(*map(new.get, part.operands, part.operands)))
        return new.get(expression, expression)

    return transform


def _distinct(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(items))

"""Reorder a tree of inner joins whose order of rows nothing observes.

The tree is taken apart into tables, equalities and other tests. Then the two tables whose join is
the smallest are joined, again and again (greedy operator ordering).
"""

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TypeGuard

from ...table.join.join import Joining
from ...table.scalar.function import Reach
from ..dag import Expression, Node, steps_of, uses_of
from ..estimates import Estimates, joined_rows
from ..expressions import Reference, conjuncts, substituting
from ..interning import Name, symbol
from ..nodes import Extend, Filter, Join, Pick, Project
from .filter_pushdown import filtered
from .row_order import steps_in_order

_MOST_STEPS = 32  # in one tree, since the search takes cubic time in its tables


def is_plain_inner(step: Node) -> TypeGuard[Join]:
    """Whether this is an inner join by pandas' rules, which has only its sides' own columns."""
    if not isinstance(step, Join) or not step.keys:
        return False
    is_plain = replace(step.joining, refuses_balance=False) == Joining()  # That only guards order.
    return is_plain and all(pick.side in ("left", "right") for pick in step.columns.values())


def order_joins(plan: Node) -> Node:
    """Return the plan with each tree of three or more tables in its new order."""
    steps = steps_of(plan)
    uses, ordered = uses_of(steps), steps_in_order(steps)
    trees: dict[Node, set[Node]] = {}
    inner: set[Node] = set()
    for step in reversed(steps):
        if step not in ordered and step not in inner and is_plain_inner(step):
            tree = _tree(step, uses)
            if sum(isinstance(each, Join) for each in tree) > 1:
                trees[step] = tree
                inner |= tree
    new: dict[Node, Node] = {}
    estimates, shared = Estimates(), set[Node]()
    for step in steps:
        new[step] = step.with_inputs(new)
        if step in trees:
            graph = _Graph(trees[step], new)
            outputs = graph.add(step)
            if joined := graph.joined(estimates, shared):
                new[step] = Project(joined, outputs)
        if uses[step] > 1:
            shared.add(new[step])
    return new[plan]


def _tree(root: Join, uses: Counter[Node]) -> set[Node]:
    """Return the joins that lead to this one, with the projections and filters between them."""
    tree, waiting = set[Node]([root]), [root]
    while waiting:
        for step in waiting.pop().children:
            line = [step]
            while isinstance(step, Project | Filter) and step.reach is Reach.ROW:
                line.append(step := step.child)
            is_own = all(uses[each] == 1 for each in line)
            if is_own and is_plain_inner(step) and len(tree) + len(line) <= _MOST_STEPS:
                tree.update(line)
                waiting.append(step)
    return tree


class _Columns(dict[Name, Expression]):
    """A table's columns, under names that no other table has. Each is added at its first use."""

    def __init__(self, position: int) -> None:
        self.position = position

    def __missing__(self, name: Name) -> Expression:
        return self.setdefault(name, Reference(symbol("table", self.position, name)))


@dataclass
class _Graph:
    """A tree taken apart. Its expressions read the columns of the tables."""

    tree: Set[Node]
    new: Mapping[Node, Node]
    tables: list[tuple[Node, _Columns]] = field(default_factory=list)
    equalities: list[tuple[Expression, Expression]] = field(default_factory=list)
    tests: list[Expression] = field(default_factory=list)

    def add(self, step: Node) -> dict[Name, Expression]:
        """Take a step apart, and return what its columns stand for."""
        if step not in self.tree:
            self.tables.append((self.new[step], columns := _Columns(len(self.tables))))
            return columns
        if isinstance(step, Join):
            sides = {"left": self.add(step.left), "right": self.add(step.right)}
            self.equalities += [(sides["left"][a], sides["right"][b]) for a, b in step.keys]
            return {name: sides[pick.side][pick.name] for name, pick in step.columns.items()}
        before, step = self.add(step.children[0]), step.with_subplans(self.new)
        step = step.with_expressions(substituting(before))
        if isinstance(step, Project):
            return before | step.columns if isinstance(step, Extend) else step.columns
        assert isinstance(step, Filter)
        self.tests += conjuncts(step.predicate)
        return before

    def joined(self, estimates: Estimates, shared: Set[Node]) -> Node | None:
        """Put the tables together again. That fails if a key is a constant or reads two tables."""
        owners = {e.name: at for at, (_, own) in enumerate(self.tables) for e in own.values()}  # type: ignore[attr-defined]
        keys = (key for pair in self.equalities for key in pair)
        if any(len({owners[name] for name in key.reads}) != 1 for key in keys):
            return None
        parts: list[Node] = [
            Project(table, {each.name: Reference(name) for name, each in columns.items()})  # type: ignore[attr-defined]
            for table, columns in self.tables
        ]
        while len(parts) > 1:
            options = (self._join(a, b, estimates) for a, b in combinations(parts, 2))
            _, a, b, join = min(filter(None, options), key=lambda option: option[0])
            names = join.columns.keys()
            ready = [each for each in self.tests if each.reads <= names]
            self.tests = [each for each in self.tests if each not in ready]
            parts = [each for each in parts if each is not a and each is not b]
            parts.append(filtered(join, ready, shared))
        return parts[0]

    def _join(
        self, a: Node, b: Node, estimates: Estimates
    ) -> tuple[float, Node, Node, Join] | None:
        """Return the rows and the join of two parts, if an equality connects them."""
        names = estimates[a].origins.keys(), estimates[b].origins.keys()
        pairs = [
            (x, y)
            for pair in self.equalities
            for x, y in (pair, pair[::-1])
            if x.reads <= names[0] and y.reads <= names[1]
        ]
        if not pairs:
            return None
        (left, lefts), (right, rights) = map(_with_keys, (a, b), zip(*pairs, strict=True))
        keys = tuple(zip(lefts, rights, strict=True))
        picks = {name: Pick("left", name) for name in names[0]}
        picks |= {name: Pick("right", name) for name in names[1]}
        rows = joined_rows(estimates[left], estimates[right], keys)
        return rows, a, b, Join(left, right, keys, picks, row_bytes=8 * len(picks))


def _with_keys(plan: Node, keys: tuple[Expression, ...]) -> tuple[Node, list[Name]]:
    """Return a plan that has these expressions as columns, and their names."""
    names = [each.name if isinstance(each, Reference) else symbol("key", each) for each in keys]
    computed = {
        n: each for n, each in zip(names, keys, strict=True) if not isinstance(each, Reference)
    }
    return Extend(plan, computed) if computed else plan, names

"""Reorder a tree of inner joins whose order of rows nothing observes.

The tree is taken apart into tables, equalities and other tests. Then the two tables whose join is
the smallest are joined, again and again (greedy operator ordering).
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from operator import attrgetter
from typing import NamedTuple, TypeGuard

from ...table.join.join import Joining
from ...table.scalar.function import Reach
from ..dag import Expression, Node, shared_among, steps_of
from ..estimates import estimate_of, joined_rows
from ..expressions import Reference, conjuncts, substituting
from ..interning import Name, symbol
from ..nodes import Extend, Filter, Join, Pick, Project
from .filter_pushdown import filtered
from .row_order import steps_in_order

_MOST_STEPS = 32  # in one tree, since the search takes cubic time in its tables
_PLAIN = Joining(), Joining(refuses_balance=True)  # That only guards the order.


def is_plain_inner(step: Node) -> TypeGuard[Join]:
    """Whether this is an inner join by pandas' rules, which has only its sides' own columns."""
    if not isinstance(step, Join) or not step.keys:
        return False
    is_plain = step.joining in _PLAIN
    return is_plain and all(pick.side in ("left", "right") for pick in step.columns.values())


def order_joins(plan: Node) -> Node:
    """Return the plan with each tree of three or more tables in its new order."""
    steps = steps_of(plan)
    were_shared, ordered = shared_among(steps), steps_in_order(steps)
    trees: dict[Node, set[Node]] = {}
    inner: set[Node] = set()
    for step in reversed(steps):
        if step not in ordered and step not in inner and is_plain_inner(step):
            tree = _tree(step, were_shared)
            if sum(isinstance(each, Join) for each in tree) > 1:
                trees[step] = tree
                inner |= tree
    new: dict[Node, Node] = {}
    shared: set[Node] = set()
    for step in steps:
        new[step] = step.with_inputs(new)
        if step in trees:
            graph = _Graph(trees[step], new)
            outputs = graph.add(step)
            if joined := graph.joined(shared):
                new[step] = Project(joined, outputs)
        if step in were_shared:
            shared.add(new[step])
    return new[plan]


def _tree(root: Join, shared: Set[Node]) -> set[Node]:
    """Return the joins that lead to this one, with the projections and filters between them."""
    tree, waiting = set[Node]([root]), [root]
    while waiting:
        for step in waiting.pop().children:
            line = [step]
            while isinstance(step, Project | Filter) and step.reach is Reach.ROW:
                line.append(step := step.child)
            is_own = shared.isdisjoint(line)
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


class _Option(NamedTuple):
    """A join that could come next. `left` and `right` are its `parts` with their keys."""

    rows: float
    parts: tuple[Node, Node]
    left: Node
    right: Node
    keys: tuple[tuple[Name, Name], ...]

    def join(self) -> Join:
        a, b = (estimate_of(each).origins for each in self.parts)
        picks = {name: Pick("left", name) for name in a} | {name: Pick("right", name) for name in b}
        return Join(self.left, self.right, self.keys, picks, row_bytes=8 * len(picks))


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

    def joined(self, shared: Set[Node]) -> Node | None:
        """Put the tables together again. That fails if a key is a constant or reads two tables."""
        owners = {e.name: at for at, (_, own) in enumerate(self.tables) for e in own.values()}  # type: ignore[attr-defined]
        keys = (key for pair in self.equalities for key in pair)
        if any(len({owners[name] for name in key.reads}) != 1 for key in keys):
            return None
        parts: list[Node] = [
            Project(table, {each.name: Reference(name) for name, each in columns.items()})  # type: ignore[attr-defined]
            for table, columns in self.tables
        ]
        option = cache(self._option)
        while len(parts) > 1:
            options = (option(a, b) for a, b in combinations(parts, 2))
            best = min(filter(None, options), key=attrgetter("rows"))
            join = best.join()
            ready = [each for each in self.tests if each.reads <= join.columns.keys()]
            self.tests = [each for each in self.tests if each not in ready]
            parts = [each for each in parts if each not in best.parts]
            parts.append(filtered(join, ready, shared))
        return parts[0]

    def _option(self, a: Node, b: Node) -> _Option | None:
        """Return how two parts would be joined, if an equality connects them."""
        names = estimate_of(a).origins.keys(), estimate_of(b).origins.keys()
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
        rows = joined_rows(estimate_of(left), estimate_of(right), keys)
        return _Option(rows, (a, b), left, right, keys)


def _with_keys(plan: Node, keys: tuple[Expression, ...]) -> tuple[Node, list[Name]]:
    """Return a plan that has these expressions as columns, and their names."""
    names = [each.name if isinstance(each, Reference) else symbol("key", each) for each in keys]
    computed = {
        n: each for n, each in zip(names, keys, strict=True) if not isinstance(each, Reference)
    }
    return Extend(plan, computed) if computed else plan, names

"""Rewrites that make a plan cheaper. None changes a value, a dtype or the order of the rows."""

from collections.abc import Set

from . import expressions, functions
from .expressions import Arithmetic, Expression, Logical, Reference, conjuncts
from .frame import Name
from .nodes import Filter, Node, Project
from .positions import Head, Numbered
from .sorting import Sort, TopK

_TOTAL = (
    expressions.Cast,
    expressions.Comparison,
    expressions.FillMissing,
    expressions.IsIn,
    expressions.IsMissing,
    expressions.Literal,
    expressions.Logical,
    expressions.Not,
    expressions.Reference,
    expressions.Unary,
    functions.Copy,
    functions.DateAsTime,
    functions.DecimalAsFloat,
    functions.NanAsMissing,
    functions.NanAsValue,
    functions.TextSearch,
)


def optimise(node: Node, wanted: Set[Name]) -> Node:
    """Return a plan that gives the same `wanted` columns, and perhaps no others."""
    children, node = node.children, node.pruned(wanted)
    if node in children:
        return optimise(node, wanted)
    if not children:
        return node
    rewritten = tuple(map(optimise, children, node.needs(wanted)))
    if rewritten != children:
        node = node.over(*rewritten)
    if type(node) is Filter:
        return _filter_early(node.child, node.predicate)
    if type(node) is Head and node.count > 0:
        return _as_top_k(node.child, node.count) or node
    return node


def _filter_early(node: Node, predicate: Expression) -> Node:
    """Filter a plan, with each part of an `and` as near to the sources as the steps allow."""
    if not _is_total(predicate):
        return Filter(node, predicate)
    for part in conjuncts(predicate):
        node = _sunk(node, part)
    return node


def _sunk(node: Node, predicate: Expression) -> Node:
    if type(node) is Filter and _is_total(node.predicate):
        below = _sunk(node.child, predicate)
        if type(below) is Filter and below.child is node.child:
            return Filter(node.child, Logical("&", node.predicate, predicate))
        return Filter(below, node.predicate)
    if isinstance(node, Project) and _commutes(node):
        sources = map(node.expression, predicate.reads())
        if all(isinstance(each, Reference) for each in sources):
            return node.over(_sunk(node.child, predicate.substituted(node.expression)))
    filtered = node.filtered(predicate)
    if filtered is None:
        return Filter(node, predicate)
    return filtered.over(*(_sunk_further(each, node.children) for each in filtered.children))


def _sunk_further(child: Node, unchanged: tuple[Node, ...]) -> Node:
    if type(child) is Filter and child not in unchanged:
        return _sunk(child.child, child.predicate)
    return child


def _is_total(expression: Expression) -> bool:
    """Whether no row bears on the others, as an integer divided by zero does on their dtype."""
    return all(
        part.operator in ("+", "-", "*", "/") if type(part) is Arithmetic else type(part) in _TOTAL
        for part in expression.walk()
    )


def _commutes(node: Project) -> bool:
    return all(map(_is_total, node.columns.values()))


def _as_top_k(node: Node, count: int) -> Node | None:
    """Return a plan for the first rows of a sort, if that is what the node gives."""
    if type(node) is Sort:
        return TopK(node.child, node.keys, count)
    if type(node) is Numbered or (isinstance(node, Project) and _commutes(node)):
        top = _as_top_k(node.children[0], count)
        return top and node.over(top)
    return None

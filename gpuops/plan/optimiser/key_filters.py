"""Filter one side of a join by the keys of the other, if that has few of them.

The filter moves toward the sources like any other. So it thins out the rows before earlier joins
and aggregations, and lets a scan skip the row groups that hold none of the keys.
"""

from collections.abc import Set

from ...table.scalar.function import Reach
from ...table.specs import Equality
from ..dag import Expression, Node, rewritten
from ..estimates import estimate_of
from ..expressions import InSubquery, Reference, substituting
from ..interning import Name
from ..nodes import Filter, Join, Project, Scan, SemiJoin, Source
from .column_pruning import is_cheap_to_repeat
from .filter_pushdown import filtered
from .scan_predicates import informed
from .semi_joins import make_semi_joins

_MOST_KEPT = 0.25
_FEWEST_ROWS = 50_000  # A shorter side is joined in the time that the filter takes to start.


def pass_keys(plan: Node) -> Node:
    """Return the plan with such filters."""

    def rule(step: Node, shared: set[Node]) -> Node:
        if not isinstance(step, Join | SemiJoin):
            return step
        sides = list(step.children)
        small, large = sorted((0, 1), key=lambda side: estimate_of(sides[side]).rows)
        few, many = estimate_of(sides[small]), estimate_of(sides[large])
        if not step.keys or not _may_lose_rows(step, large) or many.rows < _FEWEST_ROWS:
            return step
        if (line := _line(sides[large], shared)) is None:
            return step
        shares = {p: many.share_of(p[large], few, p[small]) for p in step.keys}
        pair = min(shares, key=shares.__getitem__)
        if shares[pair] > _MOST_KEPT:
            return step
        test = _among(pair[large], sides[small], pair[small], step)
        sides[large] = _reduced(line, test, shared, is_probed=large == 0)
        shared.add(sides[small])
        return step.over(*sides)

    new = rewritten(plan, rule)
    return plan if new is plan else make_semi_joins(new)


def _may_lose_rows(join: Join | SemiJoin, side: int) -> bool:
    """Whether the result is the same without that side's rows that have no partner."""
    if isinstance(join, SemiJoin):
        return side == 1 or not join.is_anti
    return join.joining.kind in ("inner", "left" if side else "right")


def _among(key: Name, other: Node, other_key: Name, join: Join | SemiJoin) -> Expression:
    equality: Equality = join.equality if isinstance(join, SemiJoin) else join.joining.equality
    return InSubquery((Reference(key),), other, (other_key,), equality)


def _line(side: Node, shared: Set[Node]) -> list[Node] | None:
    """Return the side's last steps that work row by row, and the one before them.

    None means that a filter gains nothing: the rows are at hand, or other steps need them all.
    """
    line = [step := side]
    while isinstance(step, Project | Filter) and step.reach is Reach.ROW:
        if step in shared and not is_cheap_to_repeat(step):
            return None
        line.append(step := step.child)
    is_futile = isinstance(step, Source) or (step in shared and not isinstance(step, Scan))
    return None if is_futile else line


def _reduced(line: list[Node], test: Expression, shared: Set[Node], *, is_probed: bool) -> Node:
    """Return the side with the filter. A scan that is probed at once only skips row groups."""
    *steps, first = line
    if not (isinstance(first, Scan) and is_probed):
        return filtered(line[0], [test], shared)
    for each in steps:
        test = substituting(each.columns)(test) if isinstance(each, Project) else test
    new = informed(first, test)
    for each in reversed(steps):
        new = each.over(new)
    return new

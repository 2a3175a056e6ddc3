"""Rewrites that make a plan cheaper, one in each file.

None changes a value, a dtype or an order of rows that the result shows, other than in the last
bits of a float total.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..dag import Node
from ..needs import Wanted
from ..nodes import Aggregate, Extend, Filter, Head, Join, Scan, SemiJoin
from .build_side import choose_build_sides
from .column_pruning import prune_columns
from .filter_pushdown import push_filters
from .join_order import order_joins
from .key_filters import pass_keys
from .projection_fusion import fuse_projections
from .scan_predicates import inform_scans
from .semi_joins import make_semi_joins
from .sibling_aggregates import merge_aggregates
from .top_k import find_top_k

__all__ = ["optimise"]


class _Rule(NamedTuple):
    apply: Callable[[Node], Node]
    needs: set[type]  # It is skipped for a plan that has none of these steps.
    moves_reads: bool = True  # Whether some step may then have other columns read of it.


_RULES = [
    _Rule(merge_aggregates, {Aggregate}),
    _Rule(fuse_projections, {Extend, Filter}),
    _Rule(push_filters, {Filter}),
    _Rule(make_semi_joins, {Filter}),
    _Rule(order_joins, {Join}),
    _Rule(choose_build_sides, {Join}, moves_reads=False),
    _Rule(pass_keys, {Join, SemiJoin}),
    _Rule(find_top_k, {Head}, moves_reads=False),
    _Rule(inform_scans, {Scan}),
]


def optimise(plan: Node, wanted: Wanted) -> Node:
    """Return a plan that gives the same `wanted` columns, and perhaps no others."""
    plan = prune_columns(plan, wanted)
    for rule in _RULES:
        if not rule.needs.isdisjoint(plan.kinds) and (new := rule.apply(plan)) is not plan:
            plan = prune_columns(new, wanted) if rule.moves_reads else new
    return plan

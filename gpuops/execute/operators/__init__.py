"""What each kind of step does to a batch of rows.

An operator is made once from a step and its other inputs. It is then called with all the rows of
the first input or, if the step allows, with each batch of them in turn.
"""

from collections.abc import Callable
from typing import Any

from ...plan import nodes
from ..batch import Operator
from . import aggregating, checking, joining, ordering, projecting, reshaping

OPERATORS: dict[type, Callable[..., Operator]] = {
    nodes.Project: projecting.project,
    nodes.Extend: projecting.project,
    nodes.Assume: projecting.project,
    nodes.Filter: projecting.keep_rows,
    nodes.Sort: ordering.sort_rows,
    nodes.TopK: ordering.top_rows,
    nodes.Head: ordering.first_rows,
    nodes.Take: ordering.take_rows,
    nodes.Aggregate: aggregating.aggregate_rows,
    nodes.Join: joining.join_whole,
    nodes.SemiJoin: joining.semi_join_whole,
    nodes.Zip: reshaping.zip_columns,
    nodes.Concat: reshaping.concatenate,
    nodes.Stack: reshaping.stack,
    nodes.HostStep: reshaping.on_host,
    nodes.Check: checking.check,
    nodes.UniqueKeys: checking.check_unique,
}
# These build the right side's table once, for any number of batches from the left.
PROBES: dict[type, Callable[[Any, Any, float], Operator]] = {
    nodes.Join: joining.join_batches,
    nodes.SemiJoin: joining.semi_join_batches,
}

"""The mean of float32, which pandas 3.1 leaves as float64 if the rows are sorted by group.

That takes all the columns of a block to be without NaN. A lone Grouper with a frequency sorts the
rows itself.
"""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ....device import unchecked
from ....plan.dag import Expression, Node
from ....plan.expressions import Reference, Window
from ....plan.interning import Name
from ....plan.nodes import Extend
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.scalar.arithmetic import cast
from ....table.specs import Reduction
from ....table.window.partition import Partition
from ....thread.operators import maximum, minimum
from ..frames import quirks
from ..frames.columns import Dtype, number_dtype
from ..frames.result_dtypes import DtypeRule
from .grouped import Grouped

_FLOAT32 = np.dtype(np.float32)
RULE = DtypeRule(np.dtype(np.float64), _FLOAT32, as_stored=True)


class Witnessed(NamedTuple):
    """The names of a mean in float64 and of its two `witnesses`, and its block."""

    mean: Name
    in_all: Name
    in_any: Name
    block: Hashable


def may_widen(kind: str, dtype: Dtype) -> bool:
    """Whether this is such a mean."""
    return kind == "mean" and dtype == _FLOAT32 and quirks.widens_mean_of_sorted_groups()


def witnesses(grouped: Grouped, kind: str, dtype: Dtype) -> tuple[Reduction, ...]:
    """Return, if needed, a test that all groups pass if the mean widens, and one that any does."""
    # All partitions need the same states, and another may hold float32.
    may_differ = grouped.is_partitioned and number_dtype(dtype) is not None
    if not may_widen(kind, _FLOAT32 if may_differ else dtype):
        return ()
    if grouped.bins is not None and grouped.bins.in_time_order:
        return (Reduction("is_complete", skip_missing=False),) * 2
    return Reduction("is_stretch"), Reduction("is_tail")


def narrowed(groups: Node, means: Mapping[Name, Witnessed]) -> Node:
    """Add these means in pandas' dtype."""
    columns: dict[Name, Expression] = {}
    for name, own in means.items():
        block = [own] if own.block is None else [m for m in means.values() if m.block == own.block]
        operands = own.mean, own.in_any, *(each.in_all for each in block)
        columns[name] = Window(_narrow_unless, tuple(map(Reference, operands)))
    return Extend(groups, columns)


def _narrow_unless(
    partition: Partition, means: Loaded, in_any: FixedColumn, *in_all: FixedColumn
) -> Loaded:
    def holds(flags: FixedColumn, join: Any) -> bool:
        return bool(unchecked.reduce(unchecked.raw(flags.values), partition.size, join))

    is_wide = partition.size and holds(in_any, maximum) and all(holds(f, minimum) for f in in_all)
    return means if is_wide else cast(means, _FLOAT32)

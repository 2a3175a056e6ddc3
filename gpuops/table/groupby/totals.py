"""What a pass has found in each group, and the ways in which that becomes a column."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...device import unchecked
from ...runtime.language.core import Items, choose, device, is_null, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, absent, space_of
from ...thread.iterators import copy_item
from ..columns.gather import gather
from ..columns.layouts import FixedColumn, Loaded, StringColumn
from ..columns.missing import with_validity
from ..specs import Reduction
from .groups import Groups
from .measures import Measure


@dataclass(frozen=True)
class Rows:
    """The rows in their groups.

    Attributes:
        chosen: The groups of the result, in order. None: all, as they are.
        kept: What one reduction has made of the rows and leaves for the next.
    """

    groups: Groups
    chosen: Array | None
    kept: dict[Any, Any] = field(default_factory=dict)

    def of_chosen(self, array: Array) -> Array:
        """Return the items of the chosen groups."""
        return array if self.chosen is None else unchecked.gather(array, self.chosen)


@dataclass(frozen=True)
class Totals:
    """All that is known of the groups when one reduction makes its column.

    Attributes:
        column: The values, which may have lost their rows unless `rows` is set.
        values: The value of the measure's record for each group.
        counts: The rows that the record has counted in each group.
        least: The fewest of those that give a result.
        sizes: The rows in each group, if the reduction has no column or does not skip missing rows.
        starts: The first row of each group, and `size` the number of all rows.
        labels: The reduction's other column, unless its measure reads that.
        rows: Not set for merged states, or in a window.
        uses: How many reductions share the measure's arrays.
    """

    how: Reduction
    column: Any = None
    measure: Any = None
    values: Any = None
    counts: Any = None
    least: int = 0
    sizes: Any = None
    starts: Any = None
    size: int = 0
    labels: Loaded | None = None
    rows: Rows | None = None
    uses: int = 1

    @property
    def enough(self) -> "Enough":
        """Whether each group has a result."""
        sizes = absent(np.int64) if self.how.skip_missing else self.sizes
        return Enough(self.counts, self.least, sizes)

    def validity(self) -> Array | None:
        """Return `enough` as an array, or None if it is sure to be true."""
        if not may_lack_values(self.measure, self.how, self.least):
            return None
        validity = space_of(self.values).empty(len(self.values), np.bool_)
        for_each(copy_item, len(validity), self.enough, validity)
        return validity

    def masked(self, values: Array, dtype: np.dtype | None = None) -> Loaded:
        """Return the column of these values, seen as `dtype`, in the groups that have a result."""
        if values is self.values and self.uses > 1:
            values = unchecked.copy(values)
        column = FixedColumn(values if dtype is None else values.view(dtype))
        return with_validity(column, self.validity())

    def computed(self, formula: Any) -> Loaded:
        """Return the float64 column of `formula(value, count)`, which is device code."""
        space, size = space_of(self.values), len(self.values)
        out, validity = space.empty(size, np.float64), None
        if may_lack_values(self.measure, self.how, self.least):
            validity = space.empty(size, np.bool_)
        flags = absent(np.bool_) if validity is None else validity
        for_each(_compute, size, formula, self.values, self.enough, out, flags, cost=2)
        return FixedColumn(out, validity)


def may_lack_values(measure: Measure, how: Reduction, least: int) -> bool:
    """Whether a group may have fewer values than `least`, or a missing one that is not skipped."""
    column = measure.column
    has_sentinel = isinstance(column, FixedColumn) and column.sentinel
    # If the record counts every row, it counts at least one in every group.
    complete = measure.counts_all and len(column) > 0 and column.validity is None
    complete = complete and not has_sentinel
    return least > int(complete) or not (complete or how.skip_missing)


def picked(column: Loaded, rows: Array) -> Loaded:
    """Gather the rows that a record chose. Of a column without rows, those are missing."""
    if len(column):
        return gather(column, rows)
    space, count = space_of(rows), len(rows)
    validity = space.zeros(count, np.bool_)
    if isinstance(column, StringColumn):
        return StringColumn(space.zeros(count + 1, np.int64), space.empty(0, np.uint8), validity)
    return FixedColumn(space.zeros(count, column.dtype), validity, column.sentinel)


@struct
class Enough:
    """Whether a group has the `least` number of values, and if `sizes` are given lacks none."""

    counts: Items
    least: int
    sizes: Items

    def __getitem__(self, group: int) -> bool:
        count = self.counts[group]
        return count >= self.least and (is_null(self.sizes) or count == self.sizes[group])


@device
def _compute(
    group: int, formula: Any, values: Items, enough: Enough, out: Items, validity: Items
) -> None:
    is_known = enough[group]
    out[group] = choose(is_known, formula(values[group], enough.counts[group]), np.nan)
    if not is_null(validity):
        validity[group] = is_known

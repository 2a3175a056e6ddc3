"""A groupby that is not computed yet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, groupby, pairwise

import pandas as pd

from ....runtime.errors import UnsupportedError
from ....table.specs import Grouping
from ..frames.fields import Field
from ..frames.frame import Frame
from ..registry import Owner
from .time_bins import TimeBins


@dataclass(frozen=True, eq=False)
class Grouped:
    """What every groupby method works on.

    Attributes:
        frame: The rows. It is a Series for a SeriesGroupBy.
        keys: The values to group by.
        key_names: What the result calls them.
        key_labels: The labels of the columns that are keys, and so not values.
        selection: The labels of the columns that were chosen as values, if any were.
        group_keys: Whether rows that come group after group are labelled by their keys too.
        bins: Set if one of the keys numbers intervals of time.
        is_partitioned: Whether the rows are one of Dask's partitions. pandas never sees them all,
            so the accidents that it has for some values are not looked for.
        has_object_index: Whether a key is an index of objects, which pandas does not make `str`.
    """

    frame: Frame
    keys: Sequence[Field]
    key_names: Sequence[Hashable]
    grouping: Grouping
    as_index: bool
    observed: bool
    key_labels: Sequence[Hashable]
    selection: Sequence[Hashable] | None = None
    group_keys: bool = True
    bins: TimeBins | None = None
    is_partitioned: bool = False
    has_object_index: bool = False

    @property
    def owner(self) -> Owner:
        """The pandas class that this stands for."""
        return "SeriesGroupBy" if self.frame.is_series else "DataFrameGroupBy"

    @property
    def has_empty_groups(self) -> bool:
        """Whether there is a group for every category or interval, even without rows."""
        if self.bins is not None:
            return len(self.keys) == 1 or self.bins.in_each_group
        has_categories = any(isinstance(key.dtype, pd.CategoricalDtype) for key in self.keys)
        return has_categories and not self.observed

    def reread(self) -> Grouped:
        """Return the same groups over the columns that the pandas object has now."""
        return replace(self, frame=self.frame.reread())

    def value_positions(self) -> list[int]:
        """Return the positions of the columns that a method works on."""
        if self.frame.is_series:
            return [0]
        if self.selection is not None:
            return [self.position(label) for label in self.selection]
        keys = {self.position(label) for label in self.key_labels}
        return [each for each in range(len(self.frame.fields)) if each not in keys]

    @cached_property
    def blocks(self) -> dict[int, Hashable]:
        """By position, what the value columns have in common that pandas reduces as one array.

        It drops the keys without a copy, so only evenly spaced neighbours stay together.
        """
        everything = {at: self.frame.block(at) for at in range(len(self.frame.fields))}
        if self.selection is not None or not self.key_labels:
            return everything
        counters: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
        places = {at: next(counters[block]) for at, block in everything.items()}
        found: dict[int, Hashable] = {}
        for block, neighbours in groupby(self.value_positions(), everything.get):
            run = list(neighbours)
            is_slice = len({places[b] - places[a] for a, b in pairwise(run)}) == 1
            found |= dict.fromkeys(run, (block, run[0]) if is_slice and block else None)
        return found

    def position(self, label: Hashable) -> int:
        """Return the position of a column that is named as values. It may also be a key."""
        position = self.frame.position(label)
        if position is None or (self.selection is not None and label not in self.selection):
            raise UnsupportedError(f"the label {label!r}, which names no column")
        return position

"""Exact quantiles: bring each group's values together, select or sort there, and read them off."""

import numpy as np

from ...device import unchecked
from ...runtime.language.core import Items, Scalar, choose, device, is_null, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, absent, space_of
from ...runtime.threads.pool import thread_count
from ...thread.iterators import RunLengths
from ...thread.key_bits import order_of
from ...thread.operators import maximum
from ..columns.computed import ticks_of
from ..columns.layouts import FixedColumn
from ..columns.missing import Present, present
from ..specs import Reduction
from .bracket import sorted_around
from .groups import Groups, Whole

_INTERPOLATIONS = ("lower", "higher", "nearest", "linear", "midpoint", "weighted", "halves")
_LOWER, _HIGHER, _NEAREST, _LINEAR, _MIDPOINT, _WEIGHTED, _HALVES = range(len(_INTERPOLATIONS))
_BRACKETED_ROWS = 1 << 17
_FEW_VALUES = 48  # Groups of up to so many are sorted as fast.
_MOST_SELECTED = 3  # A sort takes about as long as selecting so many quantiles.


class GroupValues:
    """A column's values, group after group, for so many quantiles to be read off."""

    def __init__(self, groups: Groups, column: FixedColumn, quantiles: int):
        values = column.values if column.sentinel else ticks_of(column.values)
        self._order, self._offsets = order_of(values.dtype), groups.offsets
        bits: Items = unchecked.raw(values)
        if column.validity is not None or (column.sentinel and column.dtype.kind == "i"):
            bits = _MissingLast(bits, present(column), self._order.last_key())
        self._values, self._dtype = groups.arrange(bits).view(values.dtype), column.dtype
        self._is_whole = isinstance(groups, Whole)
        self._is_sorted = quantiles > _MOST_SELECTED or not self._selects(quantiles)
        if self._is_sorted and self._is_whole:
            self._values = unchecked.sort(self._values)
        elif self._is_sorted:
            self._values, _ = unchecked.segmented_sort(self._values, None, self._offsets)

    def _selects(self, quantiles: int) -> bool:
        """Whether selecting beats sorting. In groups it takes a CPU whose threads all get work."""
        count, size = len(self._offsets) - 1, len(self._values)
        if self._is_whole:
            return size >= _BRACKETED_ROWS
        if space_of(self._values).on_gpu or size <= _FEW_VALUES * count:
            return False
        largest = unchecked.reduce(RunLengths(self._offsets, count - 1, size), count, maximum)
        return int(largest) * quantiles * thread_count() <= _MOST_SELECTED * size

    def quantiles(self, chosen: Array | None, counts: Array, how: Reduction) -> Array:
        """Return each chosen group's quantile of its lowest `counts` values; anything if none."""
        values, offsets, way = self._values, self._offsets, _INTERPOLATIONS.index(how.interpolation)
        if self._is_whole and not self._is_sorted:
            rank = int(float(how.q) * max(int(unchecked.only_item(counts)) - 1, 0))
            values, start = sorted_around(values, rank)
            offsets = space_of(values).put(np.array([-start, len(values)]))
        values = values.view(self._dtype)
        groups = absent(np.int64) if chosen is None else chosen
        places = _Places(offsets, groups, counts, float(how.q))
        if not (self._is_whole or self._is_sorted):
            select = unchecked.backend("segmented_select", values).segmented_select
            select(unchecked.raw(values), _Wanted(places), len(counts), self._order)
        out = space_of(counts).empty(len(counts), values.dtype if how.picks else np.float64)
        if how.picks:
            bits = unchecked.raw(values)
            for_each(_pick, len(out), places, way, bits, unchecked.raw(out), cost=8)
        else:
            for_each(_interpolate, len(out), places, way, values, out, cost=8)
        return out


@struct
class _MissingLast:
    bits: Items
    present: Present
    last: Scalar

    def __getitem__(self, row: int) -> Scalar:
        return choose(self.present[row], self.bits[row], self.last)


@struct
class _Places:
    """For each group: the rank at or below the quantile, and how far it is on to the next."""

    offsets: Items
    groups: Items
    counts: Items
    q: float

    def __getitem__(self, group: int) -> Scalar:
        place = self.q * np.float64(self.counts[group] - 1)
        return np.int64(place), place - np.float64(np.int64(place))

    def bounds(self, group: int) -> tuple[int, int]:
        at = group if is_null(self.groups) else self.groups[group]
        return self.offsets[at], self.offsets[at + 1]


@struct
class _Wanted:
    """For each group: where it starts, where the quantile is, and where it stops."""

    places: _Places

    def __getitem__(self, group: int) -> Scalar:
        start, stop = self.places.bounds(group)
        return start, start + max(self.places[group][0], 0), stop


@device
def _pick(group: int, places: _Places, way: int, bits: Items, out: Items) -> None:
    if places.counts[group] > 0:
        rank, fraction = places[group]
        is_nearer = fraction > 0.5 or (fraction == 0.5 and rank & 1 == 1)
        goes_up = (way == _HIGHER and fraction > 0.0) or (way == _NEAREST and is_nearer)
        out[group] = bits[places.bounds(group)[0] + rank + np.int64(goes_up)]


@device
def _interpolate(group: int, places: _Places, way: int, values: Items, out: Items) -> None:
    if places.counts[group] > 0:
        rank, fraction = places[group]
        at = places.bounds(group)[0] + rank
        low = np.float64(values[at])
        out[group] = _between(low, np.float64(values[at + 1]), fraction, way) if fraction else low


@device
def _between(low: float, high: float, fraction: float, way: int) -> float:
    if way == _LINEAR:
        return low + (high - low) * fraction
    if way == _WEIGHTED:
        return fraction * high + (1.0 - fraction) * low
    return (low + high) / 2.0 if way == _MIDPOINT else low / 2.0 + high / 2.0

"""Exact quantiles: bring each group's values together, sort them there, and read them off."""

from typing import NamedTuple

import numpy as np

from ..device import unchecked
from ..runtime.language import Items, Scalar, choose, device, struct
from ..runtime.launch import for_each
from ..runtime.memory import Array, space_of
from ..thread.key_bits import order_of
from ..thread.operators import add
from .columns import FixedColumn
from .groups import Groups
from .missing import Present, present
from .operands import items_of
from .specs import Reduction

_INTERPOLATIONS = ("lower", "higher", "nearest", "linear", "midpoint", "weighted", "halves")
_LOWER, _HIGHER, _NEAREST, _LINEAR, _MIDPOINT, _WEIGHTED, _HALVES = range(len(_INTERPOLATIONS))


class SortedGroups(NamedTuple):
    """Each group's values in ascending order from its offset on, with NaN and missing ones last."""

    values: Array
    offsets: Array


def sort_in_groups(groups: Groups, sizes: Array, column: FixedColumn) -> SortedGroups:
    """Sort a column within groups of these sizes."""
    space = column.space
    values = column.values if column.sentinel else items_of(column)
    bits: Items = unchecked.raw(values)
    if column.validity is not None or (column.sentinel and column.dtype.kind == "i"):
        bits = _MissingLast(bits, present(column), order_of(values.dtype).last_key())
    offsets = space.concatenate([space.zeros(1, np.int64), unchecked.scan(sizes, len(sizes), add)])
    together = groups.arrange(bits).view(values.dtype)
    if len(sizes) == 1:
        return SortedGroups(unchecked.sort(together).view(column.dtype), offsets)
    ordered, _ = unchecked.segmented_sort(together, None, offsets)
    return SortedGroups(ordered.view(column.dtype), offsets)


def quantiles(ordered: SortedGroups, counts: Array, how: Reduction) -> Array:
    """Return each group's quantile of its first `counts` values, and anything if that is 0."""
    values, way = ordered.values, _INTERPOLATIONS.index(how.interpolation)
    places = _Places(ordered.offsets, counts, float(how.q))
    out = space_of(counts).empty(len(counts), values.dtype if how.picks else np.float64)
    if how.picks:
        for_each(_pick, len(out), places, way, unchecked.raw(values), unchecked.raw(out), cost=8)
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
    counts: Items
    q: float

    def __getitem__(self, group: int) -> Scalar:
        place = self.q * np.float64(self.counts[group] - 1)
        return np.int64(place), place - np.float64(np.int64(place))


@device
def _pick(group: int, places: _Places, way: int, bits: Items, out: Items) -> None:
    if places.counts[group] > 0:
        rank, fraction = places[group]
        is_nearer = fraction > 0.5 or (fraction == 0.5 and rank & 1 == 1)
        goes_up = (way == _HIGHER and fraction > 0.0) or (way == _NEAREST and is_nearer)
        out[group] = bits[places.offsets[group] + rank + np.int64(goes_up)]


@device
def _interpolate(group: int, places: _Places, way: int, values: Items, out: Items) -> None:
    if places.counts[group] > 0:
        rank, fraction = places[group]
        at = places.offsets[group] + rank
        low = np.float64(values[at])
        out[group] = _between(low, np.float64(values[at + 1]), fraction, way) if fraction else low


@device
def _between(low: float, high: float, fraction: float, way: int) -> float:
    if way == _LINEAR:
        return low + (high - low) * fraction
    if way == _WEIGHTED:
        return fraction * high + (1.0 - fraction) * low
    return (low + high) / 2.0 if way == _MIDPOINT else low / 2.0 + high / 2.0

"""`groupby(...).resample(...)`: each group has the bins from its first time to its last.

pandas lays out the bins of each group anew. Here all groups share those of the whole column, which
is the same for most frequencies. The others are declined.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....execute.collect import Table, collect
from ....plan.interning import Name, symbol
from ....plan.nodes import Aggregate, HostStep
from ....runtime.capacity import require_room
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST
from ....table.columns.gather import gather
from ....table.columns.layouts import Column, FixedColumn, Loaded
from ....table.groupby.aggregate import factorize
from ....table.specs import Grouping, Reduction
from ..expressions.values.examples import rehearsed
from ..frames.columns import fixed_arrays, to_pandas
from ..frames.level_labels import LosingLabels
from ..frames.row_labels import GroupLabels
from ..internals import without_frequency
from .grouped import Grouped
from .time_bins import TimeBins
from .unobserved import empty_values, take_or_fill

_OFFSETS = pd.tseries.offsets
_BEGINNING = (_OFFSETS.Day, _OFFSETS.MonthBegin, _OFFSETS.QuarterBegin, _OFFSETS.YearBegin)
_ENDING = (_OFFSETS.Week, _OFFSETS.MonthEnd, _OFFSETS.QuarterEnd, _OFFSETS.YearEnd)
_DAY = pd.Timedelta(days=1)


def in_each_group(grouped: Grouped, whole: Grouped) -> Grouped:
    """Return the groups with one more key: the bins that `whole` has for the same rows."""
    bins = whole.bins
    assert bins is not None
    if bins.has_missing:
        raise UnsupportedError("missing times in groups")
    if any(key.dtype.kind in "fb" or key.on_host for key in grouped.keys):
        raise UnsupportedError("keys that are floats, bool or Python objects")
    if not _share_bins(grouped, bins):
        raise UnsupportedError("a frequency whose bins depend on where each group starts")
    return replace(
        grouped,
        frame=whole.frame,
        keys=[*grouped.keys, bins.key],
        key_names=[*grouped.key_names, *whole.key_names],
        key_labels=[*grouped.key_labels, *whole.key_labels],
        bins=bins._replace(in_each_group=True),
    )


def _share_bins(grouped: Grouped, bins: TimeBins) -> bool:
    grouper, (first, last) = bins.grouper, bins.ends
    freq, origin = grouper.freq, grouper.origin
    lengths: Any = pd.TimedeltaIndex([_DAY])
    if first.tz is not None:  # A midnight that the clocks skip or repeat is declined here.
        days = rehearsed(pd.date_range, first.date(), last.date(), tz=first.tz, unit=first.unit)
        lengths = days[1:] - days[:-1]
    if isinstance(freq, _OFFSETS.Tick):
        step = pd.Timedelta(freq)
        if step % pd.Timedelta(1, first.unit) or origin in ("start", "end", "end_day"):
            return False
        is_fixed = origin != "start_day" or not (lengths % step).asi8.any()
        return is_fixed or _start_on_one_day(grouped, bins)
    if origin != "start_day" or grouper.offset is not None:
        return False
    if type(freq) is _OFFSETS.Day and freq.n > 1:
        return grouper.closed == "left" and _start_on_one_day(grouped, bins)
    is_anchored = freq.n == 1 and getattr(freq, "weekday", 0) is not None
    return is_anchored and type(freq) in (_BEGINNING if grouper.closed == "left" else _ENDING)


def _start_on_one_day(grouped: Grouped, bins: TimeBins) -> bool:
    keys = tuple(key.name for key in grouped.keys)
    starts = Aggregate(grouped.frame.plan, keys, {"start": (bins.times.name, Reduction("min"))})
    latest = collect(Aggregate(starts, (), {"latest": ("start", Reduction("max"))}))
    start = pd.Timestamp(to_pandas(latest.columns["latest"], bins.times.dtype)[0])
    return start is not pd.NaT and start.date() == bins.ends[0].date()


def with_bins_between(step: Aggregate, bins: TimeBins) -> HostStep:
    """Return an aggregation by some keys and then the bin, with the empty bins of each group."""
    latest = symbol("latest", bins.times.name) if type(bins.grouper.freq) in _ENDING else None
    extra = {latest: (bins.times.name, Reduction("max"))} if latest else {}
    child = replace(step, reductions=step.reductions | extra)
    fill = partial(_filled, step.keys, bins, latest, empty_values(child))
    return HostStep(child, fill, (*step.keys, *child.reductions), "Add the empty bins")


def _filled(
    keys: tuple[Name, ...],
    bins: TimeBins,
    latest: Name,
    when_empty: Mapping[Name, int | None],
    columns: Mapping[Name, Loaded],
) -> Mapping[Name, Column]:
    numbers, _ = fixed_arrays(columns[keys[-1]])
    if not len(numbers):
        raise UnsupportedError("no row has a group")
    groups, starts = factorize([columns[key] for key in keys[:-1]], Grouping(sort=False))
    ends = np.append(starts[1:], len(numbers)) - 1
    first, last = numbers[starts].astype(np.int64), numbers[ends].astype(np.int64)
    if latest is not None:  # pandas adds a bin after one whose very last tick is taken.
        ticks = fixed_arrays(columns[latest])[0][ends].view(np.int64)
        last = np.searchsorted(bins.starts, ticks + 1, "right") - 1
    if bins.must_differ and (first == first[0]).all() and (last == last[0]).all():
        raise UnsupportedError("the sizes of groups that all have the same bins")
    lengths = last - first + 1
    size = int(lengths.sum())
    if size == len(numbers):
        return columns
    require_room(HOST, 8 * size * (len(columns) + 2), f"a result of {size:,} bins")
    shifts = np.cumsum(lengths) - lengths - first
    rows, examples = np.full(size, -1), np.repeat(starts, lengths)
    rows[shifts[groups] + numbers] = np.arange(len(numbers))
    every = (np.arange(size) - np.repeat(shifts, lengths)).astype(numbers.dtype)
    return {
        **{key: gather(columns[key], examples) for key in keys[:-1]},
        keys[-1]: FixedColumn(every, sentinel=True),
        **{name: take_or_fill(columns[name], rows, value) for name, value in when_empty.items()},
    }


@dataclass(frozen=True, eq=False)
class BinsOfGroups(GroupLabels, LosingLabels):
    """The last level has only the bins in use, and their frequency only if every group has all."""

    def multi_index(self, table: Table) -> pd.MultiIndex:
        """Return the labels."""
        index: Any = super().multi_index(table)
        *keys, numbers = index.codes
        level, count = index.levels[-1], len(index.levels[-1])
        if not len(index) % count:
            blocks = (codes.reshape(-1, count) for codes in keys)
            if all((each == each[:, :1]).all() for each in blocks):
                return index
        is_used = np.zeros(count, bool)
        is_used[numbers] = True
        numbers = numbers if is_used.all() else (np.cumsum(is_used) - 1)[numbers]
        levels: Any = [*index.levels[:-1], without_frequency(level[is_used])]
        return pd.MultiIndex(levels, [*keys, numbers], names=index.names, verify_integrity=False)

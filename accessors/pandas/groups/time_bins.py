"""`pd.Grouper(freq=...)`: pandas lays out the bins from two times, and we put the rows in them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....execute.collect import collect
from ....plan.expressions import Reference, call
from ....plan.nodes import Aggregate, Extend, Filter, Project, Scan, Source, rows_of
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST
from ....table.columns.gather import gather
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.columns.loading import load
from ....table.scalar.bins import BIN_NUMBER
from ....table.sort.sort import are_in_order
from ....table.specs import Ordering, Reduction
from ..frames.columns import Storage, fixed_arrays, storage_of, to_pandas
from ..frames.fields import Field
from ..frames.frame import Frame
from ..internals import time_bins, without_frequency

# Of these steps, only what makes the times and picks the rows is run once more.
_CHEAP_TO_REPEAT = {Source, Scan, Project, Extend, Filter}


class TimeBins(NamedTuple):
    """A key whose values number intervals of time.

    Attributes:
        key: That key.
        labels: The label of each interval, with those that have no rows.
        times: The column that the intervals are of.
        has_missing: Whether a time is missing.
        grouper: What has laid out the intervals.
        ends: The first and the last time.
        starts: The first tick of each interval.
        are_sorted: Whether the times are known to be in order.
        in_time_order: Whether pandas takes the rows in the order of their times, as it does
            if the Grouper is not in a list.
        in_each_group: Whether each group of the other keys also has its intervals without rows.
        must_differ: Whether to decline if those groups all have the same intervals, since pandas
            then gives the result another shape.
    """

    key: Field
    labels: pd.DatetimeIndex
    times: Field
    has_missing: bool
    grouper: Any
    ends: pd.DatetimeIndex
    starts: np.ndarray
    are_sorted: bool
    in_time_order: bool = False
    in_each_group: bool = False
    must_differ: bool = False


def bin_times(frame: Frame, times: Field, grouper: Any) -> tuple[Frame, TimeBins]:
    """Add the bin of each row to the plan. The first and the last time are looked up at once."""
    if storage_of(times.dtype) is not Storage.TIME or times.dtype.kind != "M":
        raise UnsupportedError(f"a frequency for {times.dtype} values")
    if not frame.plan.kinds <= _CHEAP_TO_REPEAT:
        frame.source_index()  # earlier steps are not to run twice
    sorted_ends = _ends_if_sorted(frame, times)
    both, has_missing = (sorted_ends, False) if sorted_ends else _extremes(frame, times)
    ends = pd.DatetimeIndex(to_pandas(both, times.dtype))
    if ends.hasnans:
        raise UnsupportedError("a frequency for no times")
    try:
        ticks, rows_so_far, labels = time_bins(grouper, ends)
    except (ValueError, OverflowError) as error:
        raise UnsupportedError("these bins") from error
    if len(labels) != len(rows_so_far) or rows_so_far[-1] != 2 or len(labels) >= 2**31:
        raise UnsupportedError("bins that do not cover the times")
    starts = ticks[: len(labels)] + (grouper.closed == "right")
    starts[0] = min(starts[0], ends.asi8[0])  # type: ignore[attr-defined]
    numbers = call(BIN_NUMBER, Reference(times.name), starts, has_missing)
    frame, key = frame.computed(numbers, np.dtype(np.int32))
    labels = without_frequency(labels) if has_missing else labels
    return frame, TimeBins(
        key, labels, times, has_missing, grouper, ends, starts, bool(sorted_ends)
    )


def _ends_if_sorted(frame: Frame, times: Field) -> Loaded | None:
    """Return the first and the last time, if they are a source's, in order and all there."""
    source = rows_of(frame.plan)
    column = source.columns.get(times.name) if isinstance(source, Source) else None
    if not isinstance(column, FixedColumn) or not are_in_order([(column, Ordering())]):
        return None
    ends = load(gather(column, column.space.put(np.array([0, len(column) - 1]))), HOST)
    return None if np.isnat(fixed_arrays(ends)[0]).any() else ends


def _extremes(frame: Frame, times: Field) -> tuple[Loaded, bool]:
    """Return the earliest and the latest time, and whether any is missing."""
    hows = Reduction("min"), Reduction("max"), Reduction("min", skip_missing=False)
    found = collect(Aggregate(frame.plan, (), {how: (times.name, how) for how in hows})).columns
    values = np.concatenate([fixed_arrays(found[how])[0] for how in hows])
    return FixedColumn(values[:2]), bool(np.isnat(values[2]))

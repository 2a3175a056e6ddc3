"""`rolling` and `expanding`, and their reductions."""

import datetime
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .....plan.expressions import Reference, call
from .....runtime.errors import UnsupportedError
from .....table.columns.findings import magnitudes
from .....table.columns.layouts import FixedColumn, Loaded
from .....table.scalar.nulls import CHECKED, HAS_VALUE
from .....table.scalar.times.ticks import tick_of
from .....table.specs import Reduction
from .....table.window.partition import Partition
from .....table.window.rolling import rolling
from .....table.window.spans import RowSpan, Span, TimeSpan
from ....dispatch.refusals import bad_argument, require_among, require_no_more
from ...expressions.values.examples import rehearsed
from ...frames.arguments import as_bool, as_count, as_int
from ...frames.columns import EXACT_IN_FLOAT, Storage, storage_of
from ...frames.fields import Field
from ...frames.frame import Frame
from ...groups.grouped import Grouped
from ...registry import FRAMES, GROUPS, ROLLING, method
from .moving import Moving, as_groups, moving, reduced

# pandas' running sum keeps the rounding error of every value that has passed through the window.
# That of a value this many times the usual ones spoils half the digits of all later sums.
_OUTLIER = 2.0**26
_ALL_ROWS = 1 << 62


@method(*FRAMES, *GROUPS, name="rolling")
def roll(
    source: Frame | Grouped,
    window: Any,
    min_periods: Any = None,
    center: Any = False,
    *args: Any,
    on: Any = None,
    closed: Any = None,
    **kwargs: Any,
) -> Moving:
    """Put a window of some rows, or of some time, on each row."""
    require_no_more(args, kwargs)
    require_among((None, "right", "left", "both", "neither"), closed=closed)
    grouped, is_centred = as_groups(source), as_bool("center", center)
    has_left, has_right = closed in ("left", "both"), closed in (None, "right", "both")
    if isinstance(window, str | datetime.timedelta | pd.offsets.BaseOffset):
        require_among((False,), center=is_centred)
        rows = _in_time(
            grouped, on, 1 if min_periods is None else as_count("min_periods", min_periods)
        )
        assert rows.times is not None
        return replace(rows, window=TimeSpan(_ticks(window, rows.times) - 1 + has_left, has_right))
    require_among((None,), on=on)
    length = as_int("window", window)
    least = length if min_periods is None else as_count("min_periods", min_periods)
    if length < 1 or least > length:
        raise UnsupportedError("an empty window, or a `min_periods` that does not fit in it")
    after = (length - 1) // 2 if is_centred else 0
    span = RowSpan(length - 1 - after + has_left, after - 1 + has_right)
    return moving(grouped, kind="Rolling", window=span, min_periods=least)


@method(*FRAMES, *GROUPS)
def expanding(source: Frame | Grouped, min_periods: Any = 1) -> Moving:
    """Put a window on each row that reaches back to the first."""
    span, least = RowSpan(_ALL_ROWS), as_count("min_periods", min_periods)
    return moving(as_groups(source), kind="Expanding", window=span, min_periods=least)


def _in_time(grouped: Grouped, on: Any, least: int) -> Moving:
    """Find the times: the column `on`, or else the row labels."""
    frame = grouped.frame
    if on is None and len(frame.index.names) == 1:
        times = frame.index.level(0)
    elif type(on) is str and on not in (*grouped.key_names, *frame.index.names):
        times = frame.fields[grouped.position(on)]
        grouped = replace(grouped, key_labels=[*grouped.key_labels, on])
    else:
        raise UnsupportedError("times that are not the index, or a column other than the keys")
    if storage_of(times.dtype) is not Storage.TIME or times.dtype.kind not in "mM":
        raise UnsupportedError(f"a window of time over {times.dtype} values")
    if grouped.keys:  # pandas also looks at the rows that are in no group.
        ticks = Reference(times.name)
        checked = call(CHECKED, ticks, call(HAS_VALUE, ticks), "times that are missing")
        frame, times = frame.computed(checked, times.dtype)
        grouped = replace(grouped, frame=frame)
    return moving(
        grouped,
        kind="Rolling",
        window=None,
        min_periods=least,
        times=times,
        on=on,
        shows_times=on is not None,
    )


def _ticks(window: Any, times: Field) -> int:
    """A day is 24 hours here, whatever the clocks do."""
    nanoseconds = rehearsed(lambda: pd.tseries.frequencies.to_offset(window).nanos)
    ticks, rest = divmod(nanoseconds, tick_of(times.dtype.base))
    if rest or not 0 < nanoseconds < _ALL_ROWS:
        raise bad_argument("window", window)
    return ticks


def _reduce(kind: str, rows: Moving, /, numeric_only: Any = False, *, ddof: int = 1) -> Frame:
    how = Reduction("sum" if kind == "count" else kind, rows.min_periods, ddof=ddof)

    def function(field: Field) -> Callable[..., Loaded]:
        if kind in ("count", "min", "max", "median"):
            return partial(rolling, span=rows.window, how=how)
        return partial(_roll_totals, span=rows.window, how=how, are_whole=field.dtype.kind != "f")

    return reduced(rows, kind, numeric_only, function)


def _plain(kind: str, rows: Moving, /, numeric_only: Any = False) -> Frame:
    return _reduce(kind, rows, numeric_only)


def _spread(kind: str, rows: Moving, /, ddof: Any = 1, numeric_only: Any = False) -> Frame:
    return _reduce(kind, rows, numeric_only, ddof=as_count("ddof", ddof))


for _kind in ("sum", "mean", "min", "max", "count", "median"):
    method(*ROLLING, name=_kind)(partial(_plain, _kind))
for _kind in ("var", "std"):
    method(*ROLLING, name=_kind)(partial(_spread, _kind))


def _roll_totals(
    partition: Partition,
    column: FixedColumn,
    *times: FixedColumn,
    span: Span,
    how: Reduction,
    are_whole: bool,
) -> Loaded:
    """As `rolling`, unless a value would leave a trace in pandas' later windows."""
    highest, usual = magnitudes(column)
    length = span.before + span.after + 1 if isinstance(span, RowSpan) else _ALL_ROWS
    is_sum = how.kind in ("sum", "mean")
    most = highest * (1 if is_sum else 4 * highest) * min(length + 1, partition.size)
    is_exact = is_sum and are_whole and most <= EXACT_IN_FLOAT
    is_kept = isinstance(span, RowSpan) and span.before == _ALL_ROWS
    if not most < np.inf or (highest > usual * _OUTLIER and not (is_exact or is_kept)):
        raise UnsupportedError("a value so large that pandas' sums carry its rounding error along")
    return rolling(partition, column, *times, span=span, how=how)

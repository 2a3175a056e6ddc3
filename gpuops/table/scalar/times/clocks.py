"""Moving datetimes between UTC and a zone's clock, by a table of its stretches of time."""

import numpy as np

from ....device.unchecked import reduce
from ....runtime.errors import UnsupportedError
from ....runtime.language.core import Items, Scalar, choose, device, struct
from ....runtime.launch.kernels import for_each
from ....runtime.memory.spaces import Space, to_host
from ....thread import operators
from ....thread.ticks import NAT
from ...columns.computed import ticks_of
from ...columns.layouts import FixedColumn
from ...columns.missing import Present, present
from ...columns.operands import items_of
from .ticks import LATEST, SECOND, tick_of

# In place of an offset: the times in this stretch become NaT, or have the column refused.
BLANK, REFUSED = NAT, NAT + 1
_LATEST = np.int64(LATEST)
_BUCKETS_PER_CHANGE = 64


def seconds_spanned(column: FixedColumn) -> tuple[int, int]:
    """Return the seconds of the epoch in which the datetimes begin and end; zeros for none."""
    known = _Known(items_of(column), present(column))
    first, last = reduce(known, len(column), operators.extremes) if len(column) else (0, 0)
    per_second = SECOND // tick_of(column.dtype)
    return (int(first) // per_second, int(last) // per_second) if first <= last else (0, 0)


def shift_clock(column: FixedColumn, changes: np.ndarray, offsets: np.ndarray) -> FixedColumn:
    """Add `offsets[i]` to the datetimes from `changes[i - 1]` up to `changes[i]`, in seconds."""
    space, per_second = column.space, SECOND // tick_of(column.dtype)
    out, refused = space.empty(len(column), column.dtype), space.zeros(1, np.int32)
    offsets = np.where(offsets > REFUSED, offsets * per_second, offsets)
    table = _stretches(changes * per_second, space), space.put(offsets)
    source = items_of(column), present(column)
    for_each(_shift, len(out), *source, *table, ticks_of(out), refused, cost=3)
    if to_host(refused)[0]:
        raise UnsupportedError("a time that the zone's clocks skip or show twice")
    return FixedColumn(out, column.validity, sentinel=True)


@struct
class _Stretches:
    """Counts the changes up to a time. Few of the equal buckets of time have one inside."""

    changes: Items
    counts: Items
    first: np.int64
    last: np.int64
    bits: np.uint64

    def at(self, ticks: int) -> int:
        time: Scalar = min(max(ticks, self.first), self.last)
        count = self.counts[np.int64(np.uint64(time - self.first) >> self.bits)]
        while self.changes[count] <= time:
            count += 1
        return count


def _stretches(changes: np.ndarray, space: Space) -> _Stretches:
    first, last = (int(changes[0]) - 1, int(changes[-1])) if len(changes) else (0, 0)
    bits = ((last - first) // (_BUCKETS_PER_CHANGE * len(changes) + 1)).bit_length()
    # The sum may wrap on its way, but every start lies between the two ends.
    starts = first + (np.arange(((last - first) >> bits) + 1) << bits)
    ended, counts = np.append(changes, LATEST), np.searchsorted(changes, starts, "right")
    return _Stretches(
        space.put(ended), space.put(counts), np.int64(first), np.int64(last), np.uint64(bits)
    )


@struct
class _Known:
    """Each time as a lowest and a highest, or for a missing one a pair that changes neither."""

    ticks: Items
    present: Present

    def __getitem__(self, row: int) -> Scalar:
        time, counts = self.ticks[row], self.present[row]
        return choose(counts, time, _LATEST), choose(counts, time, ~_LATEST)


@device
def _shift(
    row: int,
    ticks: Items,
    known: Present,
    stretches: _Stretches,
    offsets: Items,
    out: Items,
    refused: Items,
) -> None:
    offset = offsets[stretches.at(ticks[row])]
    offset = choose(known[row], offset, np.int64(BLANK))
    out[row] = choose(offset == BLANK, offset, ticks[row] + offset)
    if offset == REFUSED:
        operators.raise_flag(refused)

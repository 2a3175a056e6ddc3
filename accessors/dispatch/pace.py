"""The rule that says whether a call is worth running natively, for pandas and pyarrow alike."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...runtime.launch.placement import speedup_on_threads
from ...runtime.threads.pool import thread_count

# Below this many rows the library is always faster, and even asking would cost.
FEWEST_ROWS = 1 << 14
# From this many rows on, a look at the first few costs little beside the call.
PEEKED_FROM = 1 << 16

_CHUNK_MICROSECONDS = 4
_JOINED_ROW_MICROSECONDS = 0.0011  # Short chunks are first copied into one, on one thread.
_THREAD_MICROSECONDS = 20  # to wake it and wait for it, over the kernels of a call
_MARGIN = 1.3
_PATIENT_NANOSECONDS = 8e5

Speeds = tuple[float, float]  # The library's nanoseconds a row, and ours.


@dataclass(slots=True)
class Pace:
    """Nanoseconds a row on one core, in the library and here, and our extra microseconds a call."""

    theirs: float
    ours: float
    fixed: float = 400

    @classmethod
    def of_chunks(cls, arrays: Iterable[Any]) -> "Pace":
        """Return what it costs us to take in the chunks of these Arrow arrays."""
        chunked = ((getattr(each, "num_chunks", 1), len(each)) for each in arrays)
        costs = (
            min(_CHUNK_MICROSECONDS * n, _JOINED_ROW_MICROSECONDS * rows) for n, rows in chunked
        )
        return cls(0, 0, sum(costs))

    def gain(self, rows: int) -> float:
        """Return the seconds that a native call on these rows saves, by a cautious estimate."""
        on_rows = (self.theirs - self.ours / speedup_on_threads()) * (rows or 1)
        fixed = self.fixed + _THREAD_MICROSECONDS * thread_count()
        return 1e-9 * on_rows - 1e-6 * fixed * _MARGIN

    def may_gain(self, rows: int) -> bool:
        """Whether the library takes as long over these rows as we do to get started."""
        return rows * self.theirs > 1000 * self.fixed

    def is_worth_planning(self, rows: int) -> bool:
        """Whether this gains, or is slow enough for the choice to wait for the next step."""
        is_slow = rows * self.theirs > _PATIENT_NANOSECONDS
        return is_slow or (self.may_gain(rows) and self.gain(rows) > 0)

    def __add__(self, other: "Pace") -> "Pace":
        return Pace(self.theirs + other.theirs, self.ours + other.ours, self.fixed + other.fixed)

    def __mul__(self, count: int) -> "Pace":
        return Pace(self.theirs * count, self.ours * count, self.fixed * count)

    def __call__(self, *args: Any, **kwargs: Any) -> "Pace":
        """Be the pace of a call with any arguments."""
        return self


UNRIVALLED = math.inf  # the gain of a call that is to be tried natively in any case
NO_WORK = Pace(0, 0, 0)
NO_GAIN = Pace(0, 1)
NO_CHOICE = Pace(UNRIVALLED, 0, 0)  # for work that only gpuops can or may do

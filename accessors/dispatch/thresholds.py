"""From how many rows on a call is faster natively than in its library.

A native call costs some hundred microseconds more to start, and has to earn that back by the row.
`python -m benchmarks.survey --native cpu` shows where a threshold or a call's `Gain` is wrong.
"""

import enum
import math

from ...runtime.threads.pool import thread_count

ALWAYS = math.inf  # The saving of a call that is to be tried natively whatever its size.

_SAVING_AT_THRESHOLD = 1e-3
# Work of this size is taken to recur, so it does not wait for its kernels to have paid off.
_ROWS_WORTH_KERNELS = 500_000


class Gain(enum.Enum):
    """How our kernels compare with the library's, and the rows and threads that a win then takes.

    Attributes:
        LARGE: Several times as fast on one thread, as against a comparison sort.
        MODEST: Up to twice as fast on one thread, as against most hash tables.
        THIN: Level on one thread, as where both copy memory.
        SLIM: A little slower on one thread, as against a hash table of a few keys.
        BY_THREADS: Slower on one thread, as against a counting sort or a vectorised sum.
        NONE: The library has next to nothing to do.
    """

    LARGE = 30_000, 1
    MODEST = 200_000, 1
    THIN = 700_000, 2
    SLIM = 2_000_000, 2
    BY_THREADS = 2_000_000, 6
    NONE = math.inf, 1

    def __init__(self, rows: float, threads: int) -> None:
        self.rows, self.threads = rows, threads

    def saving(self, rows: int) -> float:
        """Return roughly the seconds that a native call saves, or 0 if the library is faster."""
        if rows < self.rows or thread_count() < self.threads:
            return 0
        return ALWAYS if rows >= _ROWS_WORTH_KERNELS else _SAVING_AT_THRESHOLD * rows / self.rows

    def in_short_chunks(self) -> "Gain":
        """Return what is left if one thread must first copy many Arrow chunks into one."""
        if self in (Gain.SLIM, Gain.BY_THREADS):
            return Gain.NONE
        return Gain.BY_THREADS if self is Gain.THIN else self


FEWEST_ROWS = Gain.LARGE.rows  # Below this no call gains, so none is looked at.

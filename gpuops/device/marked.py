"""Select, for many sources that come one at a time with the same flags. Internal, unchecked."""

from ..runtime.memory.spaces import Array, space_of
from ..thread.iterators import Counting
from .unchecked import backend, gather, rows_where

_SPARSE = 16


class Marked:
    """The `count` rows where the bool `flags` are true.

    A CPU packs and counts the flags once for all sources. Where it is better to gather them, the
    rows are `listed`: if they are few, and on a GPU, where a select would wait for its count.
    """

    def __init__(self, flags: Array):
        self._module, size = backend("select", flags), len(flags)
        self.listed: Array | None = None
        if space_of(flags).on_gpu or not size:
            self.listed = rows_where(flags, size)
            self.count = len(self.listed)
        else:
            self._marks = self._module.mark(flags, size)
            self.count = int(self._marks.before[-1])
            if self.count * _SPARSE < size:
                self.listed = self.rows()

    def rows(self) -> Array:
        """Return the int64 numbers of these rows."""
        if self.listed is None:
            return self._module.compact(Counting(0), self._marks)
        return self.listed

    def select(self, source: Array) -> Array:
        """Return the source's items at these rows."""
        if self.listed is None:
            return self._module.compact(source, self._marks)
        return gather(source, self.listed)

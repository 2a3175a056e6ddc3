"""Select, for many sources that come one at a time with the same flags. Internal, unchecked."""

from ..runtime.memory import Array, space_of
from ..thread.iterators import Counting
from .unchecked import backend, gather, rows_where


class Marked:
    """The `count` rows where the bool `flags` are true.

    A CPU packs and counts the flags once for all sources. A GPU lists the rows once and gathers
    each source, which unlike a select needs no wait for a count, and skips what is not kept.
    """

    def __init__(self, flags: Array):
        self._flags = flags
        self._rows: Array | None = None
        if space_of(flags).on_gpu or not len(flags):
            self._rows = rows_where(flags, len(flags))
            self.count = len(self._rows)
        else:
            self._marks = backend("select", flags).mark(flags, len(flags))
            self.count = int(self._marks.before[-1])

    def rows(self) -> Array:
        """Return the int64 numbers of these rows."""
        if self._rows is None:
            return backend("select", self._flags).compact(Counting(0), self._marks)
        return self._rows

    def select(self, source: Array) -> Array:
        """Return the source's items at these rows."""
        if self._rows is None:
            return backend("select", self._flags).compact(source, self._marks)
        return gather(source, self._rows)

"""Select, for many sources that come one at a time with the same flags. Internal, unchecked."""

from dataclasses import replace
from functools import partial

from ..runtime.language.core import Items
from ..runtime.memory.spaces import Array, space_of
from ..thread.iterators import Counting
from ..thread.strings import Strings
from .unchecked import backend_in, gather, rows_where

_SPARSE = 16
_DENSE = 3  # If a CPU keeps one string in so many, it may as well read past the others.
_FEWEST_PACKED = 1 << 20  # For fewer rows, a GPU saves less than the extra launch costs.


class Marked:
    """The `count` rows where `size` bool flags are true.

    The flags are packed and counted once for all sources. If few are true, or it is otherwise
    better to gather them, the rows are `listed`.

    Attributes:
        selected: The marked items of an array that the flags `read`, if a GPU has selected them
            while they were in its cache.
    """

    def __init__(self, flags: Items, size: int, read: Array | None = None):
        space = space_of(flags)
        module, on_gpu = backend_in(space, "select"), space.on_gpu
        self._rows: Array | None = None
        self.listed: Array | None = None
        self.selected: Array | None = None
        self._dense_marks = None
        if size < (_FEWEST_PACKED if on_gpu else 1):
            self.listed = self._rows = rows_where(flags, size)
            self.count = len(self.listed)
            return
        if on_gpu:
            marks, self._rows, self.selected = module.mark(space, flags, size, read)
            self.count = len(self._rows)
            self._compact = partial(module.compact, marks=marks, count=self.count)
        else:
            marks = module.mark(flags, size)
            self.count = int(marks.before[-1])
            self._compact = partial(module.compact, marks=marks)
            self._dense_marks = marks if self.count * _DENSE >= size else None
        if self.count * _SPARSE < size:
            self.listed = self._rows = self.rows()

    def rows(self) -> Array:
        """Return the int64 numbers of these rows."""
        return self._compact(Counting(0)) if self._rows is None else self._rows

    def select(self, source: Array) -> Array:
        """Return the source's items at these rows."""
        return self._compact(source) if self.listed is None else gather(source, self.listed)

    def select_strings(self, strings: Strings) -> tuple[Array, Array]:
        """Return the int64 offsets and the bytes of these rows, of strings that lie end to end."""
        module = backend_in(space_of(strings), "strings")
        if self._dense_marks is not None:
            return module.compact(strings, self._dense_marks)
        starts, stops = self.select(strings.starts), self.select(strings.stops)
        return module.end_to_end(replace(strings, starts=starts, stops=stops), self.count)

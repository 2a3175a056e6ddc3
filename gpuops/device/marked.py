"""Select, for many sources that come one at a time with the same flags. Internal, unchecked."""

import numpy as np

from ..runtime.language import Items
from ..runtime.memory import Array, space_of
from ..thread.iterators import Cast
from ..thread.operators import add
from .unchecked import backend, reduce, select


class Marked:
    """The `count` rows where the bool `flags` are true.

    A CPU packs and counts the flags once for all sources. A GPU's select is a single pass that
    keeps nothing, so there each source reads the flags again.
    """

    def __init__(self, flags: Array):
        self._flags, self._marks, self.count = flags, None, 0
        if len(flags) and space_of(flags).on_gpu:
            self.count = int(reduce(Cast(flags, np.int64), len(flags), add))
        elif len(flags):
            self._marks = backend("select", flags).mark(flags, len(flags))
            self.count = int(self._marks.before[-1])

    def select(self, source: Items) -> Array:
        """Return the source's items at these rows."""
        if self._marks is None:
            return select((source,), self._flags, len(self._flags))[0]
        return backend("select", self._flags).compact(source, self._marks)

"""The right side of a join as a table that is built once, for many batches of left rows."""

from functools import cached_property

import numpy as np

from ...device.unchecked import materialize
from ...runtime.language.core import Items, choose, struct
from ...runtime.memory.spaces import Array, Space
from ..columns.layouts import FixedColumn
from ..keys.matching import KeyIndex, Matches
from .join import Joining, Keyed, join
from .pairing import Pairs, Partners, filtered, paired


class BuiltSide:
    """Finds the partners of left rows. About `sought` of those are expected in all.

    Each key has an index of its own. The matches of several are combined pairwise, as numbers, and
    looked up again: so any kinds of key can be mixed, and none has to be encoded with its batch.
    """

    def __init__(self, right: Keyed, joining: Joining, space: Space, sought: int) -> None:
        self._right, self._joining, self._space = right, joining, space
        self._indexes: list[KeyIndex] = []
        self._pair_indexes: list[KeyIndex] = []
        for key in right.keys if right.size else ():
            index = KeyIndex(key, joining.equality, joining.missing_matches, sought)
            if self._indexes:
                pairs = self._combined(self._own, index.own)
                self._pair_indexes.append(KeyIndex(pairs, joining.equality, False, sought))
            self._indexes.append(index)

    def pair(self, left: Keyed, row_bytes: int) -> Pairs:
        """Return the rows of an inner, a left or a left semi join."""
        if not self._indexes or not left.size:
            return join(left, self._right, self._joining, self._space, row_bytes)
        matches, kind = self._find(left), self._joining.kind
        if kind == "left_semi":
            return filtered(matches.rows, self._partners, is_anti=False)
        return paired(matches, self._partners, kind == "left", row_bytes)

    def have_partners(self, left: Keyed, wanted: bool) -> FixedColumn:
        """Return for each left row whether having a partner is as `wanted`."""
        if not self._indexes or not left.size:
            return FixedColumn(self._space.put(np.full(left.size, not wanted)))
        return self._indexes[0].contains(left.keys[0], wanted)

    @property
    def _own(self) -> Matches:
        return (self._pair_indexes or self._indexes)[-1].own

    @cached_property
    def _partners(self) -> Partners:
        return Partners(self._own.rows, self._right.size, self._own.are_own)

    def _find(self, left: Keyed) -> Matches:
        found, *others = (i.find(key) for i, key in zip(self._indexes, left.keys, strict=True))
        for index, other in zip(self._pair_indexes, others, strict=True):
            found = index.find(self._combined(found, other))
        return found

    def _combined(self, a: Matches, b: Matches) -> FixedColumn:
        pairs: Array = materialize(_Pair(a.rows, b.rows, self._right.size), len(a.rows))
        return FixedColumn(pairs, sentinel=True)


@struct
class _Pair:
    """Two rows below `size` as one number, or -1 if either is."""

    a: Items
    b: Items
    size: int

    def __getitem__(self, row: int) -> int:
        return choose((self.a[row] | self.b[row]) < 0, -1, self.a[row] * self.size + self.b[row])

"""The right side of a join as a table that is built once, for many batches of left rows."""

from functools import cached_property

import numpy as np

from ...device.unchecked import materialize
from ...runtime.language.core import Items, choose, struct
from ...runtime.memory.spaces import Array, Space
from ..columns.filter import Selection
from ..columns.layouts import FixedColumn
from ..keys.matching import KeyIndex, Matches
from .join import Joining, Keyed, join
from .pairing import Pairs, Partners, filtered, paired

_SPARSE = 0.3


class BuiltSide:
    """Finds the partners of left rows. About `sought` of those are expected in all.

    Each key has an index of its own. The matches of several are combined pairwise, as numbers, and
    looked up again: so any kinds of key can be mixed, and none has to be encoded with its batch.
    """

    def __init__(self, right: Keyed, joining: Joining, space: Space, sought: int) -> None:
        self._right, self._joining, self._space = right, joining, space
        self._sought = sought
        self._indexes = [
            KeyIndex(key, joining.equality, joining.missing_matches, sought)
            for key in (right.keys if right.size else ())
        ]
        self._sifts = joining.kind == "inner" and any(i.density < _SPARSE for i in self._indexes)

    def candidates(self, left: Keyed) -> Selection | None:
        """Return the left rows that may have a partner, as long as that rules out most."""
        if not self._sifts or not left.size:
            return None
        pairs = zip(self._indexes, left.keys, strict=True)
        index, key = min(pairs, key=lambda pair: pair[0].density)
        kept = Selection(index.contains(key, True))
        self._sifts = kept.size < _SPARSE * left.size
        return kept if self._sifts else None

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

    @cached_property
    def _pair_indexes(self) -> list[KeyIndex]:
        found: list[KeyIndex] = []
        for index in self._indexes[1:]:
            pairs = self._combined((found or self._indexes[:1])[-1].own, index.own)
            found.append(KeyIndex(pairs, self._joining.equality, False, self._sought))
        return found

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
        a, b = np.int64(self.a[row]), np.int64(self.b[row])
        return choose((a | b) < 0, -1, a * self.size + b)

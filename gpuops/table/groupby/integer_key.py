"""Grouping by one integer key, where a sample of it saves the passes that would encode it."""

import numpy as np

from ...device import unchecked
from ...device.grouped_reduce import StateKind, most_groups
from ...runtime.language.core import Items, Scalar, struct
from ...thread.iterators import Strided
from ..columns.layouts import FixedColumn
from ..keys.encoder import Word
from .groups import Slots

_SAMPLE_ROWS = 1 << 10
_WIDEST_NARROWED = 1 << 56  # A wider range takes all eight bytes, however it is encoded.


class SampledKey:
    """Integers without a mask, and what evenly spaced ones of them show."""

    def __init__(self, key: FixedColumn) -> None:
        self._values, self._bits = key.values, unchecked.raw(key.values)
        count = min(len(key), _SAMPLE_ROWS)
        sample = unchecked.fetch(Strided(self._bits, 0, len(key) // count), count).view(key.dtype)
        self._lowest, self._highest = int(sample.min()), int(sample.max())
        self.may_ascend = bool((sample[:-1] <= sample[1:]).all())

    def guess_groups(self, kind: StateKind) -> Slots | None:
        """Give a group to each key in a little more than the sample's range, if that is narrow.

        The last group takes the keys outside the range: the guess was right if it stays empty.
        """
        size, bounds = len(self._values), np.iinfo(self._values.dtype)
        margin = (self._highest - self._lowest) // 64 + 8
        lowest = max(self._lowest - margin, bounds.min)
        span = min(self._highest + margin, bounds.max) - lowest + 1
        if span >= min(size, most_groups(self._bits, kind), (1 << 31) - 1):
            return None
        first = self._values.dtype.type(lowest).view(self._bits.dtype)
        return Slots.for_states(_Offsets(self._bits, first, np.uint64(span)), size, span + 1, kind)

    def as_word(self) -> Word | None:
        """Return the keys as their own codes, if they are spread as widely as hashes are."""
        is_wide = self._highest - self._lowest >= _WIDEST_NARROWED
        return Word(self._values, 1 << 64) if is_wide else None


@struct
class _Offsets:
    """How far each key is above `lowest`, or `spare` if it is below it or further than that."""

    bits: Items
    lowest: Scalar
    spare: np.uint64

    def __getitem__(self, row: int) -> np.int32:
        return np.int32(min(np.uint64(self.bits[row] - self.lowest), self.spare))

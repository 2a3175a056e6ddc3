"""The keys around one rank: a sample bounds them on both sides (Floyd and Rivest)."""

import math

import numpy as np

from ...device import unchecked
from ...runtime.language.core import Items, Scalar, struct
from ...runtime.memory.spaces import Array, to_host
from ...thread.hashes import scattered_row
from ...thread.iterators import Transform
from ...thread.key_bits import order_of
from ...thread.operators import add

_SAMPLED_ROWS = 8  # times the root of all rows
_MARGIN = 2.5  # times the root of the sample's size, which is five standard deviations or more


def sorted_around(keys: Array, rank: int) -> tuple[Array, int]:
    """Return a stretch of the sorted keys that has this rank and the next, and where it starts."""
    size, bits = len(keys), unchecked.raw(keys)
    words, count = Transform(order_of(keys.dtype), bits), _SAMPLED_ROWS * math.isqrt(len(keys))
    sample = to_host(unchecked.sort(unchecked.materialize(_Sample(words, size), count, cost=20)))
    expected, margin = rank * count // size, int(_MARGIN * math.sqrt(count))
    word = sample.dtype.type
    low = sample[expected - margin] if expected >= margin else word(0)
    high = sample[expected + margin] if expected + margin < count else ~word(0)
    start = int(unchecked.reduce(_Below(words, low), size, add))
    (stretch,) = unchecked.select((bits,), _Between(words, low, high), size)
    if not start <= rank <= min(rank + 1, size - 1) < start + len(stretch):
        return unchecked.sort(keys), 0
    return unchecked.sort(stretch.view(keys.dtype)), start


@struct
class _Sample:
    words: Items
    size: int

    def __getitem__(self, i: int) -> Scalar:
        return self.words[scattered_row(i, self.size)]


@struct
class _Below:
    words: Items
    low: Scalar

    def __getitem__(self, row: int) -> np.int64:
        return np.int64(self.words[row] < self.low)


@struct
class _Between:
    words: Items
    low: Scalar
    high: Scalar
    streamed = ("words",)

    def __getitem__(self, row: int) -> bool:
        word = self.words[row]
        return (self.low <= word) & (word <= self.high)

"""The iterators with which a radix select narrows down the k-th word, a digit at a time."""

import numpy as np

from ..runtime.language import Items, Scalar, choose, struct


@struct
class NextDigit:
    """Which of `bins` ranges of `2**shift` words, from `low` on, holds each word; else -1."""

    words: Items
    low: np.uint64
    shift: np.uint64
    bins: np.uint64

    def __getitem__(self, i: int) -> Scalar:
        digit = (np.uint64(self.words[i]) - self.low) >> self.shift
        return choose(digit < self.bins, np.int32(digit), np.int32(-1))


@struct
class AtMost:
    """`words[i] <= bound`."""

    words: Items
    bound: Scalar
    streamed = ("words",)

    def __getitem__(self, i: int) -> bool:
        return self.words[i] <= self.bound

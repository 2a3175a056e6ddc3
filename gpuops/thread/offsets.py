"""What can be wrong with the offsets of segments."""

import numpy as np

from ..runtime.language.core import Items, struct

DECREASES, WRONG_START, WRONG_END = 1, 2, 4


@struct
class Faults:
    """The faults of each offset up to the `last`, as bits. They are to cut `size` items."""

    offsets: Items
    last: int
    size: int

    def __getitem__(self, i: int) -> np.uint32:
        offset = self.offsets[i]
        faults = WRONG_START if i == 0 and offset != 0 else 0
        if i == self.last:
            return np.uint32(faults | (WRONG_END if offset != self.size else 0))
        return np.uint32(faults | (DECREASES if self.offsets[i + 1] < offset else 0))

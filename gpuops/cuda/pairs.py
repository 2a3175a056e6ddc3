"""The values that the sorts move with their keys."""

from typing import Any

import numpy as np

from ..block.radix_sort import Pairs
from ..runtime.language.core import Items, Scalar, is_null, item_type, reinterpret, struct


@struct
class NoValues:
    """Stands for the values of a sort that has none."""

    itemsize = 0

    def __getitem__(self, i: Scalar) -> Scalar:
        return ()

    def __setitem__(self, i: Scalar, value: Scalar) -> None:
        pass


@struct
class ValuesOrRows:
    """An array of values or, if it is absent, row numbers. Both cases share their kernels."""

    array: Items

    @property
    def itemsize(self) -> int:
        """The bytes of one value."""
        return np.dtype(self.array.dtype).itemsize

    def __getitem__(self, i: Scalar) -> Scalar:
        return item_type(self.array)(i) if is_null(self.array) else self.array[i]

    def __setitem__(self, i: Scalar, value: Scalar) -> None:
        self.array[i] = value


@struct
class _LowHalves:
    """The low halves of 64-bit keys that all have the high half of `model[0]`."""

    halves: Items
    is_packed: bool  # Whether the array holds only low halves, or whole keys.
    model: Items

    def __getitem__(self, i: Scalar) -> Scalar:
        return self.halves[i if self.is_packed else 2 * i]

    def __setitem__(self, i: Scalar, half: Scalar) -> None:
        if self.is_packed:
            self.halves[i] = half
        else:
            reinterpret(self.halves, np.uint64)[i] = self.model[0] >> 32 << 32 | half


def narrowed(stages: list[Pairs]) -> list[Pairs]:
    """Move only the low halves of the keys between the first stage and the last."""
    inner, model = range(1, len(stages) - 1), stages[0].keys
    return [
        Pairs(_LowHalves(pairs.keys.view(np.uint32), k in inner, model), pairs.values)
        for k, pairs in enumerate(stages)
    ]


def pairs_of(keys: Any, values: Any) -> Pairs:
    """Pair an array of keys with None, an array of values, or an absent one."""
    return Pairs(keys, NoValues() if values is None else ValuesOrRows(values))


def values_of(pairs: Pairs) -> Any:
    """Return the array of values, or None."""
    return None if isinstance(pairs.values, NoValues) else pairs.values.array


def empty_like(pairs: Pairs) -> Pairs:
    """Return new arrays for as many pairs."""
    gpu, size, values = pairs.keys.space, len(pairs.keys), values_of(pairs)
    new_values = None if values is None else gpu.empty(size, values.dtype)
    return pairs_of(gpu.empty(size, pairs.keys.dtype), new_values)


def pair_bytes(pairs: Pairs) -> int:
    """Return the bytes of one key and its value."""
    return pairs.keys.itemsize + pairs.values.itemsize

"""The values that the sorts move with their keys."""

from typing import Any

import numpy as np

from ...block.radix_sort import Pairs
from ...runtime.language.core import Items, Scalar, is_null, item_type, reinterpret, struct
from ...runtime.memory.spaces import Targets, empty_or_given


@struct
class NoValues:
    """Stands for the values of a sort that has none."""

    itemsize = 0

    def __getitem__(self, i: Scalar) -> Scalar:
        return ()

    def __setitem__(self, i: Scalar, value: Scalar) -> None:
        pass


_NO_VALUES = NoValues()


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
    return Pairs(keys, _NO_VALUES if values is None else ValuesOrRows(values))


def values_of(pairs: Pairs) -> Any:
    """Return the array of values, or None."""
    return None if isinstance(pairs.values, NoValues) else pairs.values.array


def empty_like(pairs: Pairs, out: Targets = ()) -> Pairs:
    """Return arrays for as many pairs, which are new unless `out` has them."""
    gpu, size, values = pairs.keys.space, pairs.keys.size, values_of(pairs)
    for_keys, for_values = out or (None, None)
    new_values = None if values is None else empty_or_given(gpu, size, values.dtype, for_values)
    return pairs_of(empty_or_given(gpu, size, pairs.keys.dtype, for_keys), new_values)


def pair_bytes(pairs: Pairs) -> int:
    """Return the bytes of one key and its value."""
    return pairs.keys.itemsize + pairs.values.itemsize

"""Iterators for users: sequences that any primitive reads without a temporary array."""

from typing import Any

import numpy as np

from ..runtime.language.core import Function
from ..runtime.memory.spaces import Space
from ..thread.iterators import Constant, Counting, Permutation, Transform, Zip
from .calling.functions import returned_dtype
from .calling.inputs import (
    ArrayLike,
    Iterator,
    as_count,
    as_input,
    as_item,
    as_scalar,
    require_same_length,
    tuple_dtype,
)
from .positions import checked_indices


def counting_iterator(size: int, start: Any = 0) -> Iterator:
    """Return `size` numbers that count up from `start`, in its type."""
    dtype = _scalar_dtype("start", start, "iuf")
    counting = Counting(as_item("start", start, dtype))
    return Iterator(as_count("size", size), dtype, (), lambda space: counting)


def constant_iterator(size: int, value: Any) -> Iterator:
    """Return `value`, `size` times."""
    dtype = _scalar_dtype("value", value, "biufmM")
    constant = Constant(as_item("value", value, dtype))
    return Iterator(as_count("size", size), dtype, (), lambda space: constant)


def _scalar_dtype(name: str, value: Any, kinds: str) -> np.dtype:
    return as_input(name, [as_scalar(name, value)], kinds).dtype


def transform_iterator(x: ArrayLike, function: Function) -> Iterator:
    """Return `function(item)` for each item of `x`. It may be called more than once an item."""
    items = as_input("x", x)
    dtype = returned_dtype("function", function, items.dtype)
    return Iterator(
        items.size, dtype, items.arrays, lambda space: Transform(function, items.bind(space))
    )


def zip_iterator(*sources: ArrayLike) -> Iterator:
    """Return tuples of one item from each source. Such a result comes back as a tuple of arrays."""
    if not sources:
        raise ValueError("sources is empty; there is nothing to zip")
    names = (f"sources[{at}]" for at in range(len(sources)))
    named = {name: as_input(name, source) for name, source in zip(names, sources, strict=True)}
    require_same_length(**named)
    fields = list(named.values())
    return Iterator(
        fields[0].size,
        tuple_dtype([field.dtype for field in fields]),
        tuple(pair for field in fields for pair in field.arrays),
        lambda space: Zip(tuple(field.bind(space) for field in fields)),
    )


def permutation_iterator(x: ArrayLike, indices: ArrayLike) -> Iterator:
    """Return `x[index]` for each of `indices`, which are checked by each call that reads them."""
    items, rows = as_input("x", x), as_input("indices", indices, "iu")

    def bind(space: Space) -> Permutation:
        return Permutation(items.bind(space), checked_indices(rows, space, items.size))

    return Iterator(rows.size, items.dtype, items.arrays + rows.arrays, bind)

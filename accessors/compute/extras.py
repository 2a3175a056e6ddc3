"""Functions that pyarrow lacks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...device.histogram import histogram as histogram_of_array
from ...execute.apply import apply
from ...execute.costs import SORT_KEY_BYTE
from ...io.arrow_columns import from_arrow
from ...runtime.errors import UnsupportedError
from ...runtime.memory.spaces import HOST
from ...table.columns.layouts import FixedColumn, Loaded
from ...table.columns.loading import load
from ...table.lists import sort_lists
from ..dispatch.dispatcher import Call, dispatch
from ..dispatch.thresholds import ALWAYS, Gain
from .calls import settings_of
from .inputs import Values, as_arrow, chunks_of
from .layouts import stored
from .payload import LISTS, lists_of, offsets_of
from .selection import drop_null
from .sorting import ordering_of


def list_sort(lists: Any, /, order: str = "ascending", *, null_placement: str = "at_end") -> Values:
    """Sort the items of each list, as `array_sort_indices` would order them. Null lists stay null.

    Args:
        lists: A list, large_list or fixed_size_list array whose items are not nested.
        order: "ascending" or "descending".
        null_placement: "at_end" or "at_start". NaN lies between the nulls and the other items.
    """
    options = pc.ArraySortOptions(order, null_placement=null_placement)
    lists = as_arrow(lists)
    if not isinstance(lists, Values) or not isinstance(chunks_of(lists)[0], LISTS):
        raise TypeError(f"list_sort takes an array of lists, not {_described(lists)}")
    kind = lists.type.value_type
    if pa.types.is_dictionary(kind):
        raise UnsupportedError("list_sort cannot sort dictionaries: cast them to their value type")
    size = sum(len(chunk.values) for chunk in chunks_of(lists))
    saving = Gain.LARGE.saving(size) if _pyarrow_sorts(kind) else ALWAYS
    native = partial(_sort_each, lists, _sorted_natively, options)
    in_pyarrow = partial(_sort_each, lists, _sorted_in_pyarrow, options)
    return dispatch(Call("compute.list_sort", "pyarrow", size, native, in_pyarrow, saving))


def _pyarrow_sorts(kind: pa.DataType) -> bool:
    is_number = pa.types.is_integer(kind) or pa.types.is_float32(kind) or pa.types.is_float64(kind)
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    return is_number or is_text or pa.types.is_timestamp(kind)


def _sort_each(lists: Values, sort: Callable[..., Values], options: pc.ArraySortOptions) -> Values:
    def sort_chunk(chunk: pa.Array) -> pa.Array:
        offsets = offsets_of(chunk)
        items = chunk.values[offsets[0] : offsets[-1]]
        offsets = np.subtract(offsets, offsets[0], dtype=np.int64)
        is_valid = chunk.is_valid() if chunk.null_count else None
        return lists_of(chunk.type, offsets, sort(items, offsets, options), is_valid)

    chunks = list(map(sort_chunk, chunks_of(lists)))
    return chunks[0] if isinstance(lists, pa.Array) else pa.chunked_array(chunks, lists.type)


def _sorted_natively(items: pa.Array, offsets: np.ndarray, options: pc.ArraySortOptions) -> Values:
    ordering = ordering_of(**settings_of(options))

    def sort(items: Loaded, offsets: FixedColumn) -> list[Loaded]:
        return [sort_lists(items, offsets.values, ordering)]

    column, restore = stored(items)
    return restore(*apply(sort, [column, FixedColumn(offsets)], column.nbytes, SORT_KEY_BYTE))


def _sorted_in_pyarrow(
    items: pa.Array, offsets: np.ndarray, options: pc.ArraySortOptions
) -> Values:
    """Sort all items, and then stably by the list that each is in."""
    rows = pc.array_sort_indices(items, options=options).to_numpy()
    numbers = np.arange(len(offsets) - 1, dtype=np.min_scalar_type(len(offsets)))
    list_numbers = numbers.repeat(offsets[1:] - offsets[:-1])
    return items.take(rows[list_numbers[rows].argsort(kind="stable")])


def histogram(
    values: Any, /, bins: Any = 10, range: tuple[float, float] | None = None
) -> tuple[pa.Array, pa.Array]:
    """Return the int64 count of each bin and the bins' edges, as `numpy.histogram` does.

    Args:
        values: Integers, floats or decimals. Nulls are left out.
        bins: How many equal bins, or the edges of the bins. The last bin holds both its edges.
        range: What equal bins span; by default, the lowest value to the highest.
    """
    values = as_arrow(values)
    if isinstance(values, Values) and pa.types.is_decimal(values.type):
        values = values.cast(pa.float64())
    is_number = pa.types.is_integer, pa.types.is_floating
    if not isinstance(values, Values) or not any(test(values.type) for test in is_number):
        raise TypeError(f"histogram takes an array of numbers, not {_described(values)}")
    column = load(from_arrow(drop_null(values) if values.null_count else values), HOST)
    assert isinstance(column, FixedColumn)
    edges = bins.to_numpy() if isinstance(bins, Values) else bins
    counts, edges = histogram_of_array(column.values, edges, range)
    return pa.array(counts), pa.array(edges)


def _described(value: Any) -> str:
    return f"one of {value.type}" if isinstance(value, Values) else f"a {type(value).__name__}"

"""Functions that pyarrow lacks. With nobody to hand them to, they run natively at any size."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...device.histogram import histogram as histogram_of_array
from ...io.arrow_columns import from_arrow
from ...plan.apply import apply
from ...plan.costs import SORT_KEY_BYTE
from ...runtime.errors import UnsupportedError
from ...runtime.memory.spaces import HOST
from ...table.columns.layouts import FixedColumn, Loaded
from ...table.columns.loading import load
from ...table.lists import sort_lists
from .calls import settings_of
from .inputs import Values, as_arrow, chunks_of, shaped_like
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
    ordering = ordering_of(**settings_of(pc.ArraySortOptions(order, null_placement=null_placement)))
    lists = as_arrow(lists)
    if not isinstance(lists, Values) or not isinstance(chunks_of(lists)[0], LISTS):
        raise TypeError(f"list_sort takes an array of lists, not {_described(lists)}")
    if pa.types.is_dictionary(chunks_of(lists)[0].values.type):
        raise UnsupportedError("list_sort cannot sort dictionaries: cast them to their value type")

    def sort(items: Loaded, offsets: FixedColumn) -> list[Loaded]:
        return [sort_lists(items, offsets.values, ordering)]

    def sort_chunk(chunk: pa.Array) -> pa.Array:
        offsets = offsets_of(chunk)
        column, restore = stored(chunk.values[offsets[0] : offsets[-1]])
        offsets = np.subtract(offsets, offsets[0], dtype=np.int64)
        (items,) = apply(sort, [column, FixedColumn(offsets)], column.nbytes, SORT_KEY_BYTE)
        is_valid = chunk.is_valid() if chunk.null_count else None
        return lists_of(chunk.type, offsets, restore(items), is_valid)

    return shaped_like(lists, [pa.chunked_array(map(sort_chunk, chunks_of(lists)), lists.type)])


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
    column = load(from_arrow(drop_null(values)), HOST)
    assert isinstance(column, FixedColumn)
    edges = bins.to_numpy() if isinstance(bins, Values) else bins
    counts, edges = histogram_of_array(column.values, edges, range)
    return pa.array(counts), pa.array(edges)


def _described(value: Any) -> str:
    return f"one of {value.type}" if isinstance(value, Values) else f"a {type(value).__name__}"

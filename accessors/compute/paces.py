"""Measured speeds of pyarrow's kernels and of ours.

pyarrow runs most of these on one thread, with special cases that are hard to beat, such as a
counting sort. So the answer depends on the cores, and on a look at the first rows.
"""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..arrow_columns import has_column
from ..pace import NO_GAIN, PEEKED_FROM, Pace, is_mostly_distinct, is_sorted
from .inputs import Data, Tabular, Values, columns_of, counted_types

_NARROW_RANGE = 4096
_PEEKED, _PEEKED_BITS, _PEEKED_COLUMNS = 256, 1 << 14, 20
_SPARSE = 32
_BOOL = pa.bool_()

Pacer = Callable[..., Pace]  # takes the call's arguments

NONZERO = Pace(2, 0.5)
RUN_ENCODING = Pace(0.9, 2)
RUN_DECODING = Pace(0.3, 2)
SPREAD = Pace(0.6, 1.7)
# pyarrow runs these, and groups, on all threads too: all that counts is outgrowing our fixed cost.
FILTERING_BY_EXPRESSION = Pace(2, 0, 800)
JOINING = Pace(10, 0, 1000)


def gain_of(pace: Pace, rows: int, inputs: Sequence[Data]) -> float:
    """Return the seconds that we save on so many rows, in these chunks."""
    if (gain := pace.gain(rows)) <= 0:
        return gain
    return (pace + Pace.of_chunks(c for data in inputs for c in columns_of(data))).gain(rows)


def sorting(data: Data, sort_keys: Any = (), *args: Any, **kwargs: Any) -> Pace:
    """Sorts and ranks."""
    if isinstance(data, Tabular):
        first = sort_keys[0] if isinstance(sort_keys, Sequence) and sort_keys else None
        name = first[0] if isinstance(first, Sequence) and first else None
        position = data.schema.get_field_index(name) if isinstance(name, str) else -1
        if position < 0:
            return Pace(30, 10)
        data = data.column(position)
        if len(sort_keys) > 1:
            return Pace(10, 20, 1000) if _is_sorted(data) else Pace(30, 10, 1000)
    if pa.types.is_dictionary(data.type):
        return Pace(4, 5, 1200)
    return Pace(1.8, 3.5) if _is_narrow(data) else Pace(30, 10)


def sorting_rows(table: Tabular, sort_keys: Any) -> Pace:
    """A sort, and a take of every column."""
    return sorting(table, sort_keys) + taking(table)


def selecting_k(data: Data, *args: Any, **kwargs: Any) -> Pace:
    """Top-k, where pyarrow's heap only compares strings that we rank."""
    return Pace(2.5, 30, 1500) if _is_text(data) else Pace(1.5, 0.8, 1000)


def filtering(data: Data, mask: Any, *args: Any, **kwargs: Any) -> Pace:
    """Filters. pyarrow skips whole words of a mask that keeps nearly all rows, or nearly none."""
    is_mask = isinstance(mask, Values) and mask.type == _BOOL
    if not is_mask or _is_lopsided(_first_chunk(mask).slice(0, _PEEKED_BITS)):
        return NO_GAIN
    return _keeping(data)


def dropping(data: Data, *args: Any, **kwargs: Any) -> Pace:
    """Filters of nulls, which cost pyarrow next to nothing if there are hardly any."""
    if isinstance(data, Values):
        nulls = data.null_count
    else:
        spread = range(0, data.num_columns, data.num_columns // _PEEKED_COLUMNS + 1)
        nulls = sum(data.column(at).null_count for at in spread)
    return _keeping(data) if nulls * _SPARSE > len(data) else NO_GAIN


def taking(data: Data, *args: Any, **kwargs: Any) -> Pace:
    """Gathers."""
    return _summed(data, lambda kind: Pace(12, 10, 200) if _is_text(kind) else Pace(1, 1.3, 100))


def looking_up(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Searches of a set."""
    return Pace(3.4, 4.1) if _is_text(values) else Pace(2.2, 3.2)


def hashing(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Finding the distinct values, which pyarrow does well while they fit the cache."""
    if len(values) < PEEKED_FROM or isinstance(values, Tabular):
        return NO_GAIN
    if _is_mostly_distinct(values):
        return Pace(20, 22, 600)
    if _is_text(values):
        return Pace(5.5, 9, 900)
    return Pace(0.3, 3) if _is_small(values.type) else Pace(1.2, 3, 600)


def grouping(table: pa.Table, keys: Sequence[Any]) -> Pace:
    """Aggregates of groups."""
    columns = [table.column(at) for at, name in enumerate(table.schema.names) if name in keys]
    if any(map(_is_mostly_distinct, columns)):
        return Pace(20, 0, 900)
    return Pace(3, 0, 1700) if any(map(_is_text, columns)) else Pace(8, 0, 1200)


def adding(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Sums and means. Without nulls pyarrow vectorises them, and it counts bits by the word."""
    if isinstance(values, Tabular) or pa.types.is_boolean(values.type):
        return NO_GAIN
    return Pace(1.3, 2, 500) if values.null_count else Pace(0.2, 2)


def running(kind: str, values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Running sums and extremes, which by default end at the first null."""
    if isinstance(values, Tabular) or (values.null_count and not (args or kwargs)):
        return NO_GAIN
    is_simple = kind == "sum" and pa.types.is_integer(values.type) and not values.null_count
    return Pace(1.2, 0.6) if is_simple else Pace(1.2, 4)


def comparing(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Minima and maxima."""
    if _is_text(values):
        return Pace(8.5, 33, 1100)
    is_float = isinstance(values, Values) and pa.types.is_floating(values.type)
    return Pace(3, 3.7, 500) if is_float else NO_GAIN


def ordering(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Quantiles, for which pyarrow counts or selects where we sort."""
    return Pace(0.9, 2.4) if isinstance(values, Tabular) or _is_narrow(values) else Pace(7, 10, 500)


def _keeping(data: Data) -> Pace:
    """pyarrow filters a table by taking its rows."""
    if isinstance(data, Tabular):
        return _summed(data, lambda kind: Pace(3, 3, 200) if _is_text(kind) else Pace(1, 0.5, 100))
    return Pace(5, 3) if _is_text(data) else Pace(1.5, 0.6, 300)


def _is_lopsided(mask: pa.BooleanArray) -> bool:
    kept = mask.true_count
    return _SPARSE * min(kept, len(mask) - kept) <= len(mask)


def _first_chunk(values: Values) -> pa.Array:
    return values if isinstance(values, pa.Array) else values.chunk(0)


def _summed(data: Data, pace_of: Callable[[pa.DataType], Pace]) -> Pace:
    return sum((pace_of(kind) * count for kind, count in counted_types(data)), Pace(0, 0, 200))


def _is_text(data: Any) -> bool:
    kind = getattr(data, "type", data)
    return isinstance(kind, pa.DataType) and kind.num_buffers > 2


def _is_small(kind: pa.DataType) -> bool:
    return kind in (pa.bool_(), pa.int8(), pa.uint8())


def _is_narrow(values: Values) -> bool:
    kind = values.type
    if _is_small(kind) or not (pa.types.is_integer(kind) or pa.types.is_temporal(kind)):
        return _is_small(kind)
    if kind.bit_width > 64:
        return False
    head = values[:_PEEKED]
    if pa.types.is_temporal(kind):
        head = head.cast(pa.int64() if kind.bit_width == 64 else pa.int32())
    lowest, highest = pc.min_max(head).as_py().values()
    return lowest is None or highest - lowest < _NARROW_RANGE


def _is_sorted(values: Values) -> bool:
    is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
    return is_number and is_sorted(values[:_PEEKED].to_numpy())


def _is_mostly_distinct(values: Values) -> bool:
    return has_column(values.type) and is_mostly_distinct(values, pc.unique)

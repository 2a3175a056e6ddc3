"""Measured speeds of pyarrow's kernels and of ours.

pyarrow runs most of these on one thread, with special cases that are hard to beat, such as a
counting sort. So the answer depends on the cores, and on a look at a few rows.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.launch.placement import speedup_on_threads
from ...table.scalar.membership import COMPARED_MEMBERS
from ..dispatch.pace import NO_GAIN, PEEKED_FROM, Pace, Speeds
from ..pandas.key_kinds import SAMPLED, Kind, kind_in_arrow
from .inputs import Data, Tabular, Values, columns_of, counted_types

_PEEKED_BITS, _PEEKED_COLUMNS = 2048, 20
_CHUNK_NANOSECONDS = 2000  # that pyarrow takes to keep half a chunk of a table's column
_CACHED_ROWS = 500_000
_WITH_NULLS = 6  # Nanoseconds that pyarrow takes at least to hash a row that may be null.
_COUNTED_RANGE = 1 << 16  # pyarrow finds the quantiles of such integers by counting.
_BOOL = pa.bool_()

Pacer = Callable[..., Pace]  # takes the call's arguments

NONZERO = Pace(1.8, 0.5, 200)
# pyarrow may run these on all threads too.
FILTERING_BY_EXPRESSION = Pace(2, 0, 800)
JOINING = Pace(13, 4, 900)


class _Families(NamedTuple):
    sort: Speeds
    distinct: Speeds
    group: Speeds
    quantile: Speeds = (0, 1)


_BY_KIND = {
    Kind.CODES: _Families((1.5, 5), (0.4, 2.5), (6, 4.5), (0.4, 1.8)),
    Kind.SORTED: _Families((5, 5), (4.5, 4), (20, 8), (1.3, 1.3)),
    Kind.RUNS: _Families((5, 5), (1.5, 3), (7, 6), (0.9, 1.7)),
    Kind.TINY: _Families((1.6, 4), (1.1, 1.4), (5, 3), (0.6, 1.6)),
    Kind.NARROW: _Families((60, 7), (3.5, 4), (12, 7), (0.9, 1.7)),
    Kind.FEW: _Families((50, 10), (1, 4), (4, 6), (5, 2)),
    Kind.SPARSE: _Families((50, 10), (4, 9), (7, 16), (6, 2)),
    Kind.DISTINCT: _Families((85, 14), (30, 19), (45, 35), (7, 3)),
    Kind.TEXT: _Families((100, 10), (5.5, 3.5), (20, 6)),
    Kind.DISTINCT_TEXT: _Families((170, 40), (50, 30), (100, 45)),
    Kind.SEVERAL: _Families((90, 25), (0, 1), (22, 10)),
}


def gain_of(pace: Pace, rows: int, inputs: Sequence[Data]) -> float:
    """Return the seconds that we save on so many rows, in these chunks."""
    if (gain := pace.gain(rows)) <= 0:
        return gain
    return (pace + Pace.of_chunks(c for data in inputs for c in columns_of(data))).gain(rows)


def sorting(data: Data, sort_keys: Any = (), *args: Any, **kwargs: Any) -> Pace:
    """Sorts and ranks."""
    if isinstance(data, Values):
        return _keyed("sort", 300, data)
    first = sort_keys[0] if isinstance(sort_keys, Sequence) and sort_keys else None
    key = _column(data, first[0] if isinstance(first, Sequence) and first else None)
    if key is not None and len(sort_keys) == 1:
        return _keyed("sort", 300, key)
    is_sorted = key is not None and _is_sorted(key)
    return Pace(18, 18, 600) if is_sorted else Pace(*_BY_KIND[Kind.SEVERAL].sort, 600)


def sorting_rows(table: Tabular, sort_keys: Any) -> Pace:
    """A sort, and a take of every column."""
    return sorting(table, sort_keys) + taking(table)


def selecting_k(data: Data, *args: Any, **kwargs: Any) -> Pace:
    """Top-k, for which pyarrow keeps a heap."""
    if isinstance(data, Tabular):
        return Pace(6, 1, 450)
    return Pace(2.5, 6, 600) if _is_text(data) else Pace(2.6 if data.null_count else 0.9, 0.7, 450)


def selecting_extremes(data: Data, order: str) -> Pace:
    """Top-k of an array. Where the values get ever better, each of them enters pyarrow's heap."""
    if isinstance(data, Values) and len(data) >= PEEKED_FROM and _is_sorted(data):
        improves = pc.less if order == "descending" else pc.greater
        if improves(data[0], data[-1]).as_py():
            return Pace(40, 1, 450)
    return selecting_k(data)


def filtering(data: Data, mask: Any, *args: Any, **kwargs: Any) -> Pace:
    """Filters, judged by the start, the middle and the end of the mask."""
    if not (isinstance(mask, Values) and mask.type == _BOOL and len(mask) > _PEEKED_BITS):
        return NO_GAIN
    parts = [mask.slice(at * (len(mask) - _PEEKED_BITS) // 2, _PEEKED_BITS) for at in range(3)]
    chunks = ([part] if isinstance(part, pa.Array) else part.chunks for part in parts)
    return _keeping(data, [sum(c.true_count for c in each) / _PEEKED_BITS for each in chunks])


def dropping(data: Data, *args: Any, **kwargs: Any) -> Pace:
    """Filters of nulls, which cost pyarrow next to nothing if there are none."""
    if isinstance(data, Values):
        nulls = data.null_count
    else:
        spread = range(0, data.num_columns, data.num_columns // _PEEKED_COLUMNS + 1)
        nulls = max((data.column(at).null_count for at in spread), default=0)
    return _keeping(data, [1 - nulls / len(data)]) if nulls else NO_GAIN


def taking(data: Data, indices: Any = None) -> Pace:
    """Gathers. We hide more of the wait for rows that are not in the cache."""
    is_far = len(data) > _CACHED_ROWS
    if is_far and not (isinstance(indices, Values) and _is_sorted(indices)):
        return _summed(data, numbers=Pace(2, 1.8, 40), text=Pace(20, 11, 150))
    return _summed(data, numbers=Pace(1.1, 1.2, 40), text=Pace(6, 7, 150))


def looking_up(values: Data, value_set: Any = None, *args: Any, **kwargs: Any) -> Pace:
    """Searches of a set."""
    if isinstance(value_set, Values) and len(value_set) <= COMPARED_MEMBERS:
        return Pace(5, 3.5, 250) if _is_text(values) else Pace(2, 1, 200)
    if _is_text(values):
        return Pace(7, 7, 250)
    return Pace(_WITH_NULLS if getattr(values, "null_count", 0) else 2.2, 3, 200)


def hashing(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Finding the distinct values, which pyarrow does well while they fit the cache."""
    if isinstance(values, Tabular):
        return NO_GAIN
    pace = _keyed("distinct", 450, values)
    return Pace(max(pace.theirs, _WITH_NULLS), pace.ours, pace.fixed) if values.null_count else pace


def grouping(table: pa.Table, keys: Sequence[Any], lists: int, tasks: int) -> Pace:
    """Aggregates of groups, of which some are `lists`. pyarrow has so many `tasks` for threads."""
    if not keys:
        return Pace(0.4, 0.4, 400)
    key = _column(table, keys[0]) if len(keys) == 1 else None
    kind = Kind.SEVERAL if key is None else _kind("group", 700, key)
    theirs, ours = _BY_KIND[kind].group
    theirs *= kind.slowdown(len(table))
    # Each of its threads keeps all groups, so it scales well only if they are few.
    speedup = min(speedup_on_threads(), tasks)
    theirs /= speedup if kind in (Kind.CODES, Kind.TINY) else math.sqrt(speedup)
    return Pace(theirs, ours, 700) + Pace(3, 4, 300) * lists


def encoding_runs(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Run-end encoding, which we do a chunk at a time."""
    fixed = 150 * getattr(values, "num_chunks", 1)
    return Pace(6, 13, 2 * fixed) if _is_text(values) else Pace(0.8, 1.7, fixed)


def decoding_runs(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Run-end decoding, likewise."""
    fixed, kind = 120 * getattr(values, "num_chunks", 1), getattr(values, "type", None)
    is_text = _is_text(getattr(kind, "value_type", None))
    return Pace(12, 4, 2 * fixed) if is_text else Pace(0.4, 0.7, fixed)


def adding(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Sums and means."""
    return _reducing(Pace(0.15, 0.3, 200), Pace(1.4, 0.4, 250), values)


def spreading(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Variances."""
    return _reducing(Pace(0.5, 0.4, 220), Pace(2.7, 0.5, 250), values)


def comparing(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Minima and maxima."""
    if _is_text(values):
        return Pace(7, 4, 1000)
    if isinstance(values, Values) and pa.types.is_floating(values.type):
        return Pace(2.7, 0.8, 300)
    return _reducing(Pace(0.1, 0.6, 300), Pace(1.1, 0.8, 300), values)


def running(kind: str, values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Running sums and extremes, which by default end at the first null."""
    if isinstance(values, Tabular):
        return NO_GAIN
    if values.null_count and not (args or kwargs):
        return Pace(1.2, 3.3, 250)
    if values.null_count or not pa.types.is_integer(values.type):
        return Pace(2.5, 3.4, 250)
    return Pace(1.1, 0.4 if kind == "sum" else 1.9, 200)


def ordering(values: Data, *args: Any, **kwargs: Any) -> Pace:
    """Quantiles, for which pyarrow counts or selects."""
    if isinstance(values, Tabular):
        return NO_GAIN
    kind = _kind("quantile", 400, values)
    if (
        kind is Kind.NARROW
        and len(values) > 4 * _COUNTED_RANGE
        and pa.types.is_integer(values.type)
    ):
        low, high = (each.as_py() or 0 for each in pc.min_max(values[:SAMPLED]).values())
        kind = Kind.SPARSE if high - low > _COUNTED_RANGE else kind
    return Pace(*_BY_KIND[kind].quantile, 400)


def _kind(family: str, fixed: float, values: Values) -> Kind:
    most, _ = getattr(_BY_KIND[Kind.DISTINCT], family)
    return kind_in_arrow(values, peek=Pace(most, 0, fixed).may_gain(len(values)))


def _keyed(family: str, fixed: float, values: Values) -> Pace:
    kind = _kind(family, fixed, values)
    theirs, ours = getattr(_BY_KIND[kind], family)
    theirs *= kind.slowdown(len(values)) if family == "distinct" else 1
    return Pace(theirs, ours, 2 * fixed if _is_text(values) else fixed)


def _reducing(plain: Pace, with_nulls: Pace, values: Data) -> Pace:
    """Without nulls pyarrow vectorises a reduction, and it counts bits by the word."""
    if isinstance(values, Tabular) or values.type == _BOOL:
        return NO_GAIN
    return with_nulls if values.null_count else plain


def _keeping(data: Data, shares: list[float]) -> Pace:
    """pyarrow copies runs of rows, and so is slow where the mask changes often."""
    share = sum(shares) / len(shares)
    changes = sum(4 * each * (1 - each) for each in shares) / len(shares)
    if isinstance(data, Tabular):
        numbers = Pace(0.6 * share + 0.4 * changes, 0.05 + 0.7 * share, 40)
        chunks = data.num_columns and getattr(data.column(0), "num_chunks", 1)
        on_chunks = _CHUNK_NANOSECONDS * (0.1 + changes) * chunks * data.num_columns
        in_chunks = Pace(on_chunks / (len(data) + 1), 0.1, 0)
        return _summed(data, numbers, text=Pace(4 * share, 3 * share, 150)) + in_chunks
    return Pace(4 * changes, 2, 350) if _is_text(data) else Pace(1.7 * changes, 0.3, 250)


def _summed(data: Data, numbers: Pace, text: Pace) -> Pace:
    texts = sum(count for kind, count in counted_types(data) if _is_text(kind))
    others = (data.num_columns if isinstance(data, Tabular) else 1) - texts
    return Pace(0, 0, 200) + numbers * others + text * texts


def _is_sorted(values: Values) -> bool:
    return kind_in_arrow(values, peek=True) is Kind.SORTED


def _column(table: Tabular, name: Any) -> Values | None:
    position = table.schema.get_field_index(name) if isinstance(name, str) else -1
    return None if position < 0 else table.column(position)


def _is_text(data: Any) -> bool:
    kind = getattr(data, "type", data)
    return isinstance(kind, pa.DataType) and (kind.num_buffers > 2 or kind.has_variadic_buffers)

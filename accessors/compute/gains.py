"""What each function of pyarrow.compute gains by running natively, by its family and its input.

pyarrow runs most of these on one thread, but has special cases that are hard to beat.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..dispatch.samples import Keys, has_short_chunks, is_sparse, keys_in_arrow
from ..dispatch.thresholds import Gain
from .inputs import Data, Tabular, Values, chunks_of

_SAMPLED_FLAGS = 2048
_SHORT_RUN_ROWS = 4


class Family(NamedTuple):
    """Functions that gain alike.

    Attributes:
        best: The most that a call gains.
        judge: Takes the arguments of a call with enough rows for that, and returns its own gain.
    """

    best: Gain
    judge: Callable[..., Gain] | None = None

    def saving(self, rows: int, data: Data, /, *args: Any, **kwargs: Any) -> float:
        """Return roughly the seconds that a native call with these arguments saves, or 0."""
        if rows < self.best.rows:
            return 0
        gain = self.judge(data, *args, **kwargs) if self.judge else self.best
        first = data.column(0) if isinstance(data, Tabular) and data.num_columns else data
        return (gain.in_short_chunks() if has_short_chunks(first) else gain).saving(rows)


def _sorting(data: Data, /, sort_keys: Any = (), *args: Any, **kwargs: Any) -> Gain:
    if isinstance(data, Values):
        keys = keys_in_arrow(data)
    else:
        first = sort_keys[0] if isinstance(sort_keys, Sequence) and sort_keys else None
        keys = _keys(data, first[0] if isinstance(first, Sequence) and first else None)
        if keys is Keys.CODES and len(sort_keys) > 1:
            return Gain.LARGE
    return {Keys.CODES: Gain.BY_THREADS, Keys.ORDERED: Gain.THIN}.get(keys, Gain.LARGE)


def _selecting(data: Data, /, *args: Any, **kwargs: Any) -> Gain:
    if isinstance(data, Tabular):
        return Gain.MODEST
    return Gain.BY_THREADS if _is_text(data) else Gain.THIN


def _selecting_extremes(data: Data, order: str) -> Gain:
    """Where the values get ever better, each of them enters pyarrow's heap."""
    improves = pc.less if order == "descending" else pc.greater
    is_ordered = isinstance(data, Values) and keys_in_arrow(data) is Keys.ORDERED
    return Gain.LARGE if is_ordered and improves(data[0], data[-1]).as_py() else _selecting(data)


def _hashing(values: Data, /, *args: Any, **kwargs: Any) -> Gain:
    """pyarrow is quick while its table fits the cache, unless it must test for nulls."""
    if isinstance(values, Tabular):
        return Gain.NONE
    keys = keys_in_arrow(values)
    if keys is Keys.TEXT:
        return Gain.MODEST
    if values.null_count:
        return Gain.THIN
    return {Keys.CODES: Gain.SLIM, Keys.REPEATED: Gain.BY_THREADS}.get(keys, Gain.THIN)


def _grouping(table: pa.Table, keys: Sequence[Any]) -> Gain:
    """pyarrow uses all threads too, but each of them keeps every group."""
    if not keys:
        return Gain.BY_THREADS
    kind = _keys(table, keys[0]) if len(keys) == 1 else Keys.TEXT
    return {Keys.TEXT: Gain.MODEST, Keys.REPEATED: Gain.SLIM}.get(kind, Gain.THIN)


def _filtering(data: Data, mask: Any, /, *args: Any, **kwargs: Any) -> Gain:
    """Judge by the start, the middle and the end of the mask."""
    if not (isinstance(mask, Values) and mask.type == pa.bool_() and len(mask) > _SAMPLED_FLAGS):
        return Gain.NONE
    starts = [at * (len(mask) - _SAMPLED_FLAGS) // 2 for at in range(3)]
    parts = (chunk for at in starts for chunk in chunks_of(mask.slice(at, _SAMPLED_FLAGS)))
    kept = sum(each.true_count for each in parts)
    return Gain.NONE if is_sparse(kept, len(starts) * _SAMPLED_FLAGS) else Gain.THIN


def _dropping(data: Data, /, *args: Any, **kwargs: Any) -> Gain:
    columns = data.itercolumns() if isinstance(data, Tabular) else [data]
    return Gain.THIN if any(each.null_count for each in columns) else Gain.NONE


def _reducing(values: Data, /, *args: Any, **kwargs: Any) -> Gain:
    """Without nulls pyarrow vectorises a reduction, and it counts bits by the word."""
    if isinstance(values, Tabular) or values.type == pa.bool_():
        return Gain.NONE
    return Gain.THIN if values.null_count else Gain.BY_THREADS


def _spreading(values: Data, /, *args: Any, **kwargs: Any) -> Gain:
    """pyarrow takes one pass for the mean, and another for the distances from it."""
    gain = _reducing(values)
    return Gain.SLIM if gain is Gain.BY_THREADS else gain


def _comparing(values: Data, /, *args: Any, **kwargs: Any) -> Gain:
    """pyarrow does not vectorise the extremes of floats or strings."""
    is_slow = isinstance(values, Values) and (_is_text(values) or pa.types.is_floating(values.type))
    return Gain.THIN if is_slow else _reducing(values)


def _picking(values: Data, /, *args: Any, **kwargs: Any) -> Gain:
    """pyarrow finds the quantiles of a narrow range of integers by counting."""
    if isinstance(values, Tabular):
        return Gain.NONE
    keys = keys_in_arrow(values)
    if values.null_count or keys in (Keys.REPEATED, Keys.DISTINCT):
        return Gain.THIN
    return Gain.SLIM if keys is Keys.ORDERED else Gain.BY_THREADS


def _running(gain: Gain, values: Data, /, *args: Any, **kwargs: Any) -> Gain:
    """Unless it skips them, pyarrow has little to do from the first null on."""
    has_nulls = isinstance(values, Values) and values.null_count
    return Gain.BY_THREADS if has_nulls and kwargs.get("skip_nulls") is not True else gain


def _encoding_runs(values: Data, /, *args: Any, **kwargs: Any) -> Gain:
    """pyarrow is quick only with numbers that have no nulls."""
    return Gain.BY_THREADS if isinstance(values, Tabular) or _is_plain(values) else Gain.SLIM


def _decoding_runs(runs: Data, /, *args: Any, **kwargs: Any) -> Gain:
    """pyarrow fills a long run at once, but spends some time on each string or null."""
    first = chunks_of(runs)[0] if isinstance(runs, Values) else None
    if not isinstance(first, pa.RunEndEncodedArray):
        return Gain.NONE
    are_short = first.find_physical_length() * _SHORT_RUN_ROWS >= len(first)
    return Gain.THIN if are_short and not _is_plain(first.values) else Gain.BY_THREADS


def _is_plain(values: Values) -> bool:
    return not values.null_count and not _is_text(values)


def _keys(table: Tabular, name: Any) -> Keys:
    position = table.schema.get_field_index(name) if isinstance(name, str) else -1
    return Keys.DISTINCT if position < 0 else keys_in_arrow(table.column(position))


def _is_text(values: Values) -> bool:
    return values.type.num_buffers > 2 or values.type.has_variadic_buffers


SORTING = Family(Gain.LARGE, _sorting)
SELECTING_EXTREMES = Family(Gain.LARGE, _selecting_extremes)
SELECTING = Family(Gain.MODEST, _selecting)
HASHING = Family(Gain.MODEST, _hashing)
GROUPING = Family(Gain.MODEST, _grouping)
JOINING = Family(Gain.MODEST)
MATCHING = Family(Gain.MODEST)
STREAMING = Family(Gain.THIN)
FILTERING = Family(Gain.THIN, _filtering)
DROPPING = Family(Gain.THIN, _dropping)
REDUCING = Family(Gain.THIN, _reducing)
SPREADING = Family(Gain.THIN, _spreading)
COMPARING = Family(Gain.THIN, _comparing)
PICKING = Family(Gain.THIN, _picking)
SCANNING = Family(Gain.BY_THREADS)  # One pass for pyarrow, and two for threads that share the rows.
ADDING_UP = Family(Gain.THIN, partial(_running, Gain.THIN))
RUNNING = Family(Gain.SLIM, partial(_running, Gain.SLIM))
ENCODING_RUNS = Family(Gain.SLIM, _encoding_runs)
DECODING_RUNS = Family(Gain.THIN, _decoding_runs)
COUNTING = Family(Gain.NONE)

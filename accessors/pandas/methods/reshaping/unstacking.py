"""`unstack`. pandas labels the columns, from one row for each, and we put the values in place."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .....device import unchecked
from .....execute.apply import apply
from .....runtime.errors import UnsupportedError
from .....runtime.memory.spaces import to_host
from .....table.columns.gather import gather, gather_or_missing
from .....table.columns.layouts import FixedColumn, Loaded
from .....table.groupby.aggregate import factorize
from .....table.reshape import cell_rows, gather_or_fill, require_room_for_table
from .....table.specs import Grouping
from .....thread.iterators import Permutation
from ....dispatch.refusals import bad_argument, blaming_column, require_among
from ... import internals
from ...expressions.values.examples import rehearsed
from ...frames.arguments import require_plain
from ...frames.columns import Dtype, Storage, from_pandas, storage_of, to_pandas
from ...frames.frame import Frame
from ...frames.key_rules import level_number
from ...frames.outcome import Outcome
from ...frames.row_labels import has_misleading_name
from ...registry import FRAMES, method

_TRAFFIC = 4  # streamed bytes that take as long as placing one


@method(*FRAMES)
def unstack(frame: Frame, level: Any = -1, fill_value: Any = None, sort: Any = True) -> Outcome:
    """Make columns of the labels in some levels of the index."""
    require_among((True,), sort=sort)
    given = level if type(level) is list else [level]
    levels = [level_number(frame, each) for each in given]
    require_plain(frame)
    return Outcome(lambda: unstacked(frame.collect(), levels, fill_value), source=frame)


def unstacked(obj: Any, levels: Sequence[int], fill_value: Any) -> pd.DataFrame:
    """Return `obj.unstack(levels, fill_value)`."""
    index = obj.index
    kept = [at for at in range(index.nlevels) if at not in levels]
    if not kept or len(kept) + len(levels) != index.nlevels or not levels or obj.empty:
        raise UnsupportedError("no values, or no level left for the rows or for the columns")
    if obj.ndim == 2 and (not obj.columns.is_unique or (levels[1:] and obj.columns.nlevels > 1)):
        raise UnsupportedError("columns that repeat, or that have and get several levels")
    if has_misleading_name(index.names):
        raise UnsupportedError("a level whose name pandas takes for the position of another")
    arrays = [internals.column_values(obj, at) for at in range(internals.width_of(obj))]
    labels = [obj.name] if obj.ndim == 1 else obj.columns
    for label, values in zip(labels, arrays, strict=True):
        if storage_of(values.dtype) is Storage.OPAQUE or values.dtype == np.float16:
            with blaming_column(label):
                raise UnsupportedError(f"values of dtype {values.dtype}")
    index = _without_unused(index)
    found: dict[str, Any] = {}

    def place(*columns: Any) -> list[Any]:
        codes, values = columns[: index.nlevels], columns[index.nlevels :]
        rows, first_rows = factorize([codes[at] for at in kept], Grouping(), narrow=True)
        seen, examples = factorize([codes[at] for at in levels], Grouping(False), narrow=True)
        height, width, space = len(first_rows), len(examples), codes[0].space
        row_bytes = width * (8 + sum(max(each.nbytes // len(each), 8) for each in values))
        require_room_for_table(space, height, width * len(values), row_bytes)
        found["labels"], places = _column_labels(obj, levels, to_host(examples))
        cells = cell_rows(rows, Permutation(space.put(places), seen), height, width)
        is_full = len(cells) == len(rows)
        made = [
            (gather(column, cells), each.dtype)
            if is_full
            else _filled(column, cells, each.dtype, fill_value)
            for column, each in zip(values, arrays, strict=True)
        ]
        found["dtypes"] = [dtype for _, dtype in made]
        return [first_rows, *(column for column, _ in made)]

    given = [*map(FixedColumn, map(np.ascontiguousarray, index.codes)), *map(from_pandas, arrays)]
    first_rows, *made = apply(place, given, 8 * len(obj) * len(arrays), _TRAFFIC)
    blocks = [to_pandas(*each) for each in zip(made, found["dtypes"], strict=True)]
    return internals.wide_frame(blocks, _row_labels(index, kept, first_rows), found["labels"])


def _without_unused(index: pd.MultiIndex) -> pd.MultiIndex:
    """Unused labels make pandas put the others of their level in the order of their appearance."""
    is_whole = True
    for codes, level in zip(index.codes, index.levels, strict=True):
        counts: Any = unchecked.histogram(np.ascontiguousarray(codes), len(codes), len(level))
        if counts.sum() < len(codes) or level.hasnans:
            raise UnsupportedError("missing labels")
        is_whole &= bool(counts.all())
    return index if is_whole else index.remove_unused_levels()


def _column_labels(obj: Any, levels: Sequence[int], rows: np.ndarray) -> tuple[pd.Index, Any]:
    """Return the result's columns, and the place among them of the labels in each of these rows."""
    index, width = obj.index, len(rows)
    codes: Any = [
        each[rows] if at in levels else np.zeros(width, int) for at, each in enumerate(index.codes)
    ]
    few = [each if at in levels else each[:1] for at, each in enumerate(index.levels)]
    labels = pd.MultiIndex(few, codes, names=index.names, verify_integrity=False)
    numbers = np.arange(width * internals.width_of(obj)).reshape(-1, width)
    if obj.ndim == 1:
        skeleton: Any = pd.Series(numbers[0], labels)
    else:
        skeleton = pd.DataFrame(numbers.T, labels, obj.columns)
    wide = rehearsed(skeleton.unstack, list(levels))
    order = wide.to_numpy().ravel()
    if (
        len(order) != numbers.size
        or (order.reshape(-1, width) != numbers[:, order[:width] % width]).any()
    ):
        raise UnsupportedError("columns that pandas puts in an order of its own")
    return wide.columns, np.argsort(order[:width])


def _row_labels(index: Any, kept: Sequence[int], rows: np.ndarray) -> pd.Index:
    levels, names = [index.levels[at] for at in kept], [index.names[at] for at in kept]
    codes: Any = [unchecked.gather(np.ascontiguousarray(index.codes[at]), rows) for at in kept]
    if len(kept) == 1:
        return levels[0].take(codes[0]).rename(names[0])
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)


def _filled(column: Any, cells: Any, dtype: Dtype, fill_value: Any) -> tuple[Loaded, Dtype]:
    """Return the cells, of which some have no value, and the dtype that this gives them."""
    is_numpy = storage_of(dtype) is Storage.NUMPY
    if fill_value is None and not is_numpy:
        return gather_or_missing(column, cells), dtype
    if not is_numpy or dtype.kind == "b":
        raise UnsupportedError(f"filling cells of dtype {dtype}")
    if fill_value is None:
        fill = (dtype.type if dtype.kind == "f" else np.float64)(np.nan)
    elif type(fill_value) in (int, float) and (type(fill_value) is int or dtype.kind == "f"):
        fill = rehearsed(dtype.type, fill_value)
    else:
        raise bad_argument("fill_value", fill_value)
    if fill_value is not None and fill.item() != fill_value:
        raise bad_argument("fill_value", fill_value)
    return FixedColumn(gather_or_fill(column.values, cells, fill)), fill.dtype

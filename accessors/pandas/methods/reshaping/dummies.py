"""`pd.get_dummies`. pandas labels the columns, from the distinct values, and we fill them."""

from typing import Any

import numpy as np
import pandas as pd

from .....execute.apply import apply
from .....runtime.errors import UnsupportedError
from .....runtime.memory.spaces import to_host
from .....table.groupby.aggregate import factorize
from .....table.reshape import indicators, require_room_for_table
from .....table.specs import Grouping
from ....dispatch.refusals import blaming_column, require_among
from ... import internals
from ...expressions.values.examples import rehearsed
from ...frames.arguments import as_bool, require_plain, require_simple_columns
from ...frames.columns import Storage, from_pandas, storage_of
from ...frames.frame import Frame
from ...frames.outcome import Outcome
from ...registry import FRAMES, method


@method(*FRAMES, name="pd.get_dummies", in_pandas=pd.get_dummies)
def get_dummies(
    frame: Frame,
    /,
    prefix: Any = None,
    prefix_sep: Any = "_",
    dummy_na: Any = False,
    columns: Any = None,
    sparse: Any = False,
    drop_first: Any = False,
    dtype: Any = None,
) -> Outcome:
    """Make a column of flags for each distinct value."""
    require_among((False,), sparse=sparse)
    require_plain(frame)
    if not isinstance(prefix, str | None) or not isinstance(prefix_sep, str):
        raise UnsupportedError("a `prefix` or a `prefix_sep` for each column")
    options = {"prefix_sep": prefix_sep, "dtype": dtype}
    options |= {"dummy_na": as_bool("dummy_na", dummy_na)}
    options |= {"drop_first": as_bool("drop_first", drop_first)}
    if frame.columns is None:
        return Outcome(lambda: _flags(frame.collect(), prefix=prefix, **options), source=frame)
    require_simple_columns(frame)
    empty = frame.without_rows()
    rehearsed(pd.get_dummies, empty, columns=columns)
    if columns is None:  # pandas leaves no trace of a column that it has encoded.
        kept = rehearsed(pd.get_dummies, empty.set_axis(range(empty.shape[1]), axis=1)).columns
        columns = [label for at, label in enumerate(frame.columns) if at not in kept]
    if type(columns) is not list or not columns or len(set(columns)) < len(columns):
        raise UnsupportedError("`columns` other than a list of distinct labels, or none to encode")

    def run() -> pd.DataFrame:
        rows = frame.collect()
        parts = [] if len(columns) == rows.shape[1] else [rows.drop(columns=columns)]
        for label in columns:
            with blaming_column(label):
                own = label if prefix is None else prefix
                parts.append(_flags(rows[label], prefix=own, **options))
        return pd.concat(parts, axis=1)

    return Outcome(run, source=frame)


def _flags(series: pd.Series, **options: Any) -> pd.DataFrame:
    values, found = internals.values_of(series), {}
    is_coded = storage_of(values.dtype) is Storage.CATEGORY
    if values.dtype.kind in "fc" or not len(values):
        raise UnsupportedError(f"no rows, or values of dtype {values.dtype}")

    def flag(column: Any) -> list[Any]:
        if is_coded:  # One row will do to learn the labels, since it has all the categories.
            codes, count, examples = column.values, len(values.categories), np.zeros(1, int)
        else:
            codes, first_rows = factorize([column], Grouping(), narrow=True)
            count, examples = len(first_rows), to_host(first_rows)
        first = int(options["drop_first"])
        width = count + options["dummy_na"] - first
        require_room_for_table(column.space, len(values), width, width)
        if not count or not width:
            raise UnsupportedError("no value to make a column of")
        outline = rehearsed(pd.get_dummies, series.iloc[examples], **options)
        found["labels"], dtype = outline.columns, outline.dtypes.iloc[0]
        if storage_of(dtype) is not Storage.NUMPY or dtype.kind in "mM" or dtype == np.float16:
            raise UnsupportedError(f"flags of dtype {dtype}")
        require_room_for_table(column.space, len(values), width, width * dtype.itemsize)
        blocks = [indicators(codes, first, count - first, dtype)]
        return blocks + ([indicators(codes, -1, 1, dtype)] if options["dummy_na"] else [])

    blocks = apply(flag, [from_pandas(values)], 8 * len(values), 1)
    return internals.wide_frame(
        [each for each in blocks if len(each)], series.index, found["labels"]
    )

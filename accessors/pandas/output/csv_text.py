"""A stream of DataFrames as the text that pandas' `to_csv` gives for all of them in one."""

import sys
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import pandas as pd

from ....io.batching import in_multiples
from ....io.csv.writing.formatter import UnspellableError, format_rows
from ....runtime.errors import UnsupportedError
from ....runtime.threads.pool import thread_count
from ...dispatch.dispatcher import Call, dispatch
from ...dispatch.refusals import blaming_column
from ...dispatch.samples import sample
from ...dispatch.thresholds import ALWAYS
from ..frames.columns import Dtype, Storage, Values, is_text, storage_of
from ..internals import column_values, csv_labels
from .csv_columns import Styles, is_time

Text = str | np.ndarray  # An array holds UTF-8.

_CHUNK_CELLS = 100_000  # pandas' default
_CELL_BYTES = 8
_BATCH_BYTES_PER_THREAD, _FEWEST_BATCH_BYTES = 4 << 20, 24 << 20
# pandas takes half a microsecond for a value, and a native call about a millisecond to start.
_FEWEST_CELLS, _CELLS_WORTH_KERNELS = 5000, 4_000_000
_SAVING_PER_CELL, _MOST_SAVING = 5e-7, 0.019


def csv_text(frames: Iterator[pd.DataFrame], options: Mapping[str, Any]) -> Iterator[Text]:
    """Yield the header, then the rows in batches. pandas spells a batch that kernels cannot.

    Args:
        frames: One or more, with the same columns and dtypes.
        options: Those of `DataFrame.to_csv` that bear on the text.
    """
    first = next(frames)
    yield first.iloc[:0].to_csv(**options)
    prepare = partial(_prepared, options)
    first = prepare(first)
    chunk_rows = options.get("chunksize")
    if chunk_rows is None:
        chunk_rows = max(_CHUNK_CELLS // max(len(first.columns), 1), 1)
    if (chunk_rows := int(chunk_rows)) < 1:
        raise ValueError(f"chunksize must be positive, not {chunk_rows}")
    options = {**options, "header": False, "columns": None, "chunksize": chunk_rows}
    batch_rows = max(_batch_rows(first) // chunk_rows, 1) * chunk_rows
    frames = chain(iter([first]), map(prepare, frames))
    del first
    rows = 0
    for frame in in_multiples(frames, chunk_rows, pd.concat):
        rows += len(frame)
        for batch in _batches(frame, batch_rows):
            native, original = (partial(each, batch, options) for each in (_natively, _in_pandas))
            saving = _saving(rows * (len(batch.columns) + 1))
            yield from dispatch(Call("DataFrame.to_csv", "pandas", rows, native, original, saving))


def _prepared(options: Mapping[str, Any], frame: pd.DataFrame) -> pd.DataFrame:
    """Pick the columns. Spell the times of a MultiIndex, whose precision is that of the level."""
    if (columns := options.get("columns")) is not None:
        frame = frame.loc[:, list(columns)]
    if not options.get("index", True):
        return frame.reset_index(drop=True)
    if not isinstance(frame.index, pd.MultiIndex) or not any(map(is_time, frame.index.dtypes)):
        return frame
    index, pattern = frame.index.remove_unused_levels(), options.get("date_format")
    levels: Any = [
        csv_labels(each, pattern) if is_time(each.dtype) else each for each in index.levels
    ]
    return frame.set_axis(index.set_levels(levels, verify_integrity=False))


def _batches(frame: pd.DataFrame, rows: int) -> Iterator[pd.DataFrame]:
    """Also cut where Arrow's long chunks end, which would else have to be joined."""
    dtypes = [*frame.dtypes]
    positions = (at for at, dtype in enumerate(dtypes) if storage_of(dtype) is Storage.ARROW)
    in_arrow = (column_values(frame, at).__arrow_array__() for at in positions)
    chunks, ends = getattr(next(in_arrow, None), "chunks", []), [0, len(frame)]
    are_long = 1 < len(chunks) <= 2 * len(frame) / rows
    if are_long and all(map(_stands_alone, [frame.index.dtype, *dtypes])):
        ends = [0, *accumulate(map(len, chunks))]
    for first, end in pairwise(ends):
        yield from (frame.iloc[at : min(at + rows, end)] for at in range(first, end, rows))


def _stands_alone(dtype: Dtype) -> bool:
    """Whether the text of a value is sure not to depend on the others in pandas' chunk."""
    return dtype.kind in "biuf" or storage_of(dtype) is Storage.ARROW


def _batch_rows(frame: pd.DataFrame) -> int:
    texts = (column_values(frame, at) for at, dtype in enumerate(frame.dtypes) if is_text(dtype))
    row_bytes = _CELL_BYTES * (len(frame.columns) + 1) + sum(map(_mean_bytes, texts))
    return int(max(_BATCH_BYTES_PER_THREAD * thread_count(), _FEWEST_BATCH_BYTES) / row_bytes)


def _mean_bytes(strings: Values) -> float:
    if storage_of(strings.dtype) is Storage.ARROW:  # To take a sample, it would join its chunks.
        return strings.nbytes / max(len(strings), 1)
    few = sample(strings)
    return sum(map(sys.getsizeof, few)) / max(len(few), 1)


def _saving(cells: int) -> float:
    if cells >= _CELLS_WORTH_KERNELS:
        return ALWAYS
    return min(cells * _SAVING_PER_CELL, _MOST_SAVING) if cells >= _FEWEST_CELLS else 0


def _in_pandas(batch: pd.DataFrame, options: Mapping[str, Any]) -> list[str]:
    return [batch.to_csv(**options)]


def _natively(batch: pd.DataFrame, options: Mapping[str, Any]) -> list[np.ndarray]:
    styles = Styles(options, options["chunksize"])
    levels = styles.of_index(batch.index) if options.get("index", True) else ()
    if not (labelled := [*levels, *styles.of_columns(batch)]):
        raise UnsupportedError("rows without columns")
    try:
        return format_rows([styled for _, styled in labelled], styles.dialect)
    except UnspellableError as refusal:
        with blaming_column(labelled[refusal.position][0]):
            raise

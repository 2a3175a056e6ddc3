"""Several CSV files that pandas reads, as the frame that it would give for one with all rows."""

import csv
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ....io.paths import Location
from ..frames.row_labels import level_values

Read = Callable[[Location, Mapping[str, Any]], pd.DataFrame]

# These arguments make values of cells. The others cut the text into cells.
_OF_VALUES = {
    *("dtype", "converters", "dtype_backend", "index_col", "true_values", "false_values"),
    *("na_values", "keep_default_na", "na_filter", "thousands", "decimal", "float_precision"),
    *("parse_dates", "date_format", "dayfirst", "cache_dates"),
}
_JOINED_AS_FLOATS = {np.dtype(np.int64), np.dtype(np.float64)}


def frames_of(
    files: Sequence[Location], read: Read, options: Mapping[str, Any]
) -> Iterator[pd.DataFrame]:
    """Yield each file's frame, until together they have `nrows`."""
    left = options.get("nrows")
    for file in files:
        frame = read(file, options if left is None else {**options, "nrows": left})
        yield frame
        if left is not None and (left := left - len(frame)) <= 0:
            return


def as_one(
    frames: Sequence[pd.DataFrame],
    files: Sequence[Location],
    read: Read,
    options: Mapping[str, Any],
) -> pd.DataFrame:
    """Join the files' frames, or else convert all their cells together."""
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    if len(filled) == 1:
        return filled[0]
    # pandas takes the format of dates from the first one.
    is_guessed = options.get("parse_dates") and not isinstance(options.get("date_format"), str)
    if not is_guessed and _agree(filled):
        return _end_to_end(filled, options.get("index_col", False) is not False)
    joined = pd.concat([frame[:0] for frame in filled])  # The values may fit no common dtype.
    with warnings.catch_warnings(action="ignore"):  # Each file has had its own.
        whole = _converted_together(files, read, options)
    return whole.set_axis(joined.columns, axis=1).rename_axis(joined.index.names)


def _end_to_end(frames: Sequence[pd.DataFrame], has_index: bool) -> pd.DataFrame:
    is_numbered = all(frame.index.equals(pd.RangeIndex(len(frame))) for frame in frames)
    return pd.concat(frames, ignore_index=is_numbered and not has_index)


def _agree(frames: Sequence[pd.DataFrame]) -> bool:
    """Whether `concat` gives each column and level the dtype that all its rows call for."""
    dtypes: dict[Any, set[Any]] = {}
    for frame in frames:
        levels = [level_values(frame.index, at).dtype for at in range(frame.index.nlevels)]
        for key, dtype in (*enumerate(levels), *(((n,), t) for n, t in frame.dtypes.items())):
            dtypes.setdefault(key, set()).add(dtype)
    return all(len(each) == 1 or each == _JOINED_AS_FLOATS for each in dtypes.values())


def _converted_together(
    files: Sequence[Location], read: Read, options: Mapping[str, Any]
) -> pd.DataFrame:
    """Read the cells as text, and spell them out as one file whose columns keep their positions."""
    cutting = {name: each for name, each in options.items() if name not in _OF_VALUES}
    cutting |= {"dtype": "string[pyarrow]", "keep_default_na": False}
    if options.get("index_col") is False or pd.api.types.is_list_like(options.get("header")):
        cutting["index_col"] = options.get("index_col")  # It then bears on the header too.
    cells = _end_to_end([each for each in frames_of(files, read, cutting) if len(each)], False)
    again = {n: options[n] for n in options.keys() & {*_OF_VALUES, "engine", "low_memory"}}
    if "usecols" in options:
        again["usecols"] = used = list(cells.columns)
        every = read(files[0], cutting | {"usecols": None, "nrows": 1, "skipfooter": 0}).columns
        cells = cells.reindex(columns=list(dict.fromkeys([*every, *used])))
    if options.get("quoting") == csv.QUOTE_NONNUMERIC:
        again["quoting"] = csv.QUOTE_NONNUMERIC
    # Rows that are longer than the header have an index in front.
    levels = 0 if isinstance(cells.index, pd.RangeIndex) else cells.index.nlevels
    columns: list[Any] = [level_values(cells.index, at) for at in range(levels)]
    columns += (column for _, column in cells.items())
    table = pa.table({str(at): pa.array(column) for at, column in enumerate(columns)})
    text = io.BytesIO()
    pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=False))
    text.seek(0)
    return pd.read_csv(text, names=list(cells.columns), skip_blank_lines=False, **again)

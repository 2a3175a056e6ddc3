"""Several CSV files that pandas reads, as the frame that it would give for one with all rows."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ....io.paths import Location
from ..frames.row_labels import all_level_values, level_values

Read = Callable[[Location, Mapping[str, Any]], pd.DataFrame]

# These arguments make values of cells. The others cut the text into cells.
_OF_VALUES = {
    *("dtype", "converters", "dtype_backend", "index_col", "true_values", "false_values"),
    *("na_values", "keep_default_na", "na_filter", "thousands", "decimal", "float_precision"),
    *("parse_dates", "date_format", "dayfirst", "cache_dates"),
}
# pyarrow's parser cuts the text in a way of its own under these.
_OTHER_IN_PYARROW = {"names", "on_bad_lines", "skiprows", "usecols"}
_JOINED_AS_FLOATS = {np.dtype(np.int64), np.dtype(np.float64)}
# Every cell that is there has quotes, so commas at a line's end stand for what a short row lacks.
_ABSENT_CELLS = re.compile(rb'("[^"]*")|,+(?=\n)')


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
    kinds: dict[Any, set[Any]] = {}
    for frame in frames:
        levels = all_level_values(frame.index)
        for key, values in (*enumerate(levels), *(((n,), each) for n, each in frame.items())):
            kinds.setdefault(key, set()).add(_kind(values))
    return all(len(each) == 1 or each == _JOINED_AS_FLOATS for each in kinds.values())


def _kind(values: Any) -> Any:
    """Return the dtype, or which of the two types that pyarrow's parser gives as objects."""
    inferred = pd.api.types.infer_dtype(values) if values.dtype == object else None
    return inferred if inferred in ("date", "time") else values.dtype


def _converted_together(
    files: Sequence[Location], read: Read, options: Mapping[str, Any]
) -> pd.DataFrame:
    """Read the cells as text, and spell them out as one file whose columns keep their positions."""
    cutting = _cutting(options)
    cells = _end_to_end([each for each in frames_of(files, read, cutting) if len(each)], False)
    has_short_rows = isinstance(cells.index, pd.RangeIndex) and cells.iloc[:, -1].hasnans
    again = {n: options[n] for n in options.keys() & {*_OF_VALUES, "engine", "low_memory"}}
    first_row = cutting
    if cutting.get("engine") != "pyarrow":  # That engine has no `nrows`.
        first_row = cutting | {"usecols": None, "nrows": 1, "skipfooter": 0}
    if "usecols" in options and options.get("engine") != "pyarrow":
        again["usecols"] = used = list(cells.columns)
        every = read(files[0], first_row).columns
        cells = cells.reindex(columns=list(dict.fromkeys([*every, *used])))
    if isinstance(dtypes := options.get("dtype"), dict):
        marked = read(files[0], first_row | {"dtype": dict.fromkeys(dtypes, "category")})
        again["dtype"] = _with_repeated_names(dtypes, marked.select_dtypes("category").columns)
    if options.get("quoting") == csv.QUOTE_NONNUMERIC:
        again["quoting"] = csv.QUOTE_NONNUMERIC
    text = _spelled(cells)
    if has_short_rows:
        text = _ABSENT_CELLS.sub(rb"\1", text)
    names = list(cells.columns)
    return pd.read_csv(io.BytesIO(text), skiprows=1, names=names, skip_blank_lines=False, **again)


def _cutting(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that read each cell as its text."""
    cutting = {name: each for name, each in options.items() if name not in _OF_VALUES}
    cutting |= {"dtype": "string[pyarrow]", "keep_default_na": False}
    # In pandas 3.0 that engine infers types first, and so would make "1" of "01".
    if options.get("engine") == "pyarrow" and options.keys().isdisjoint(_OTHER_IN_PYARROW):
        cutting["engine"] = "c"
    if options.get("index_col") is False or pd.api.types.is_list_like(options.get("header")):
        cutting["index_col"] = options.get("index_col")  # It then bears on the header too.
    return cutting


def _with_repeated_names(dtypes: dict[Any, Any], governed: pd.Index) -> dict[Any, Any]:
    """pandas calls a second column "a" "a.1", and gives it the dtype that is asked for "a"."""
    result = dtypes.copy()
    for label in governed:
        if isinstance(label, str) and (name := label.rpartition(".")[0]) in dtypes:
            result.setdefault(label, dtypes[name])
    return result


def _spelled(cells: pd.DataFrame) -> bytes:
    """Return the rows after a line to skip, so that a first U+FEFF is no byte order mark."""
    # Rows that are longer than the header have an index in front.
    levels = 0 if isinstance(cells.index, pd.RangeIndex) else cells.index.nlevels
    columns: list[Any] = [level_values(cells.index, at) for at in range(levels)]
    columns += (column for _, column in cells.items())
    table = pa.table({str(at): pa.array(column) for at, column in enumerate(columns)})
    text = io.BytesIO()
    text.write(b"skipped\n")
    pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=False))
    return text.getvalue()

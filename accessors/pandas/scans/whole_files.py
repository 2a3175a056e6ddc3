"""Exactly the frames of `pandas.read_csv` and `pandas.read_parquet`, from our scans."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ....io.parquet.dataset import ParquetReader
from ....runtime.errors import UnsupportedError
from ...dispatch.refusals import require_among, require_no_more
from ..frames.boxed import BoxedArrow, BoxedBool
from ..frames.row_labels import all_level_values
from .csv_arguments import given
from .csv_frame import text_dtype
from .csv_origin import CsvOrigin
from .layout import frame_of

# With `low_memory`, pandas infers the dtypes of under so many fields at a time.
_FIELDS_AT_ONCE = 2**20
_NUMBER = r"(?i)^\s*[-+]?([\d{marks}]+(e[-+]?\d*)?|inf|infinity|nan|true|false)\s*$"
_PEEKED = 16


def read_csv(path: str, options: dict[str, Any]) -> pd.DataFrame:
    """Read one local file, or raise UnsupportedError."""
    options = given(options)
    if callable(options.get("usecols")):
        raise UnsupportedError("a function as `usecols`")
    require_among((None,), storage_options=options.get("storage_options"))
    frame, width = CsvOrigin(path, None, options).read()
    if options.get("low_memory", True):
        _require_same_in_pieces(frame, width, options)
    return frame


def rows_at_once(width: int) -> int:
    """Return how many lines of this many fields pandas reads at a time, with `low_memory`."""
    return 1 << max((_FIELDS_AT_ONCE // width - 1).bit_length() - 1, 0)


def _require_same_in_pieces(frame: pd.DataFrame, width: int, options: dict[str, Any]) -> None:
    """pandas mixes types in a column if a run of its rows has none of its text, and warns."""
    rows = rows_at_once(width)
    if len(frame) < rows:
        return
    asked = options.get("dtype", {})
    marks = options.get("decimal", ".") + (options.get("thousands") or "")
    number = _NUMBER.format(marks="".join(f"\\x{ord(mark):02x}" for mark in marks))
    for values in (*all_level_values(frame.index), *(column for _, column in frame.items())):
        is_asked = not isinstance(asked, dict) or values.name in asked
        if isinstance(values.dtype, pd.CategoricalDtype):  # The first run's come first.
            is_same = len(values.array[:rows].dropna().unique()) == len(values.dtype.categories)
        elif isinstance(values.dtype, pd.StringDtype) and not is_asked:
            text = pa.array(values.array)
            is_same = all(
                _has_text(text[at : at + rows], number) for at in range(0, len(text), rows)
            )
        else:
            is_same = values.dtype != np.dtype(object)
        if not is_same:
            raise UnsupportedError(f"`low_memory`, under which the runs of {values.name!r} differ")


def _has_text(strings: Any, number: str) -> bool:
    tests = (pc.match_substring_regex(each, number) for each in (strings[:_PEEKED], strings))
    return any(pc.all(each).as_py() is False for each in tests)


def read_parquet(path: str, options: dict[str, Any]) -> pd.DataFrame:
    """Read one local file, or raise UnsupportedError."""
    columns = options.pop("columns", None)
    require_no_more((), {name: each for name, each in options.items() if each is not None})
    if columns is not None and (type(columns) is not list or {*map(type, columns)} != {str}):
        raise UnsupportedError("`columns` that are not a list of strings")
    text_dtype()
    frame = frame_of(ParquetReader(path, None, None), columns)
    for field in (*frame.fields, *frame.index.known_levels()):
        if isinstance(field.dtype, BoxedArrow | BoxedBool) or field.on_host:
            raise UnsupportedError("values that pandas holds as Python objects")
    return frame.collect()

"""The frame of a CSV scan, with the dtypes that pandas gives its columns."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ....io.csv.reading.forms import TEXT
from ....io.csv.reading.inference import CsvColumn
from ....io.csv.reading.reader import CsvReader
from ....plan.interning import symbol
from ....plan.nodes import Scan
from ....runtime.errors import UnsupportedError
from ..frames.columns import Dtype, Storage, storage_of
from ..frames.fields import Field, Inputs, OnHost
from ..frames.frame import Frame
from ..frames.level_labels import LevelLabels
from ..frames.row_labels import Positions, RowLabels
from .columns import Scanned
from .csv_arguments import Layout

_NO_WORD = re.compile(r"[\W\d_e]*(inf|infinity|nan|true|false)?\s*", re.IGNORECASE)
_TRUTHS = np.array([False, True, np.nan], object)


def frame_of(reader: CsvReader, layout: Layout, columns: Sequence[CsvColumn]) -> Frame:
    """Return the frame of a reader's rows, or raise UnsupportedError."""
    fields = [_field(reader, *each) for each in zip(columns, layout.dtypes, strict=True)]
    rows, template = symbol(reader, "rows"), layout.template
    index: RowLabels = Positions(rows)
    if levels := [fields[at] for at in layout.levels]:
        if any(columns[at].form.syntax == "bool" for at in layout.levels):
            raise UnsupportedError("an index of bool")
        may_be_range = [level.dtype for level in levels] == [np.int64]
        index = LevelLabels(levels, template.index.names, may_be_range)
    shown = [field for at, field in enumerate(fields) if at not in layout.levels]
    plan = Scan(reader, (*(field.name for field in fields), rows))
    return Frame(plan, Inputs(0), shown, index, template, template.columns)


def _field(reader: CsvReader, column: CsvColumn, dtype: Dtype | None) -> Field:
    form, kind = column.form, reader.types[column.name]
    if column.words is not None:
        dtype = _categorical(column, ordered=bool(dtype.ordered))  # type: ignore[union-attr]
    elif form.zone:
        zone = pd.Timestamp(f"2000-01-01 00:00{form.zone}").tz
        dtype = pd.DatetimeTZDtype(np.datetime_data(form.dtype)[0], zone)  # type: ignore[call-overload]
    elif dtype is None:
        dtype = text_dtype() if form == TEXT else form.dtype
    name = Scanned(column.name, kind, kind, dtype, column.is_filled)
    if form.syntax == "bool" and column.has_missing:  # pandas holds these as objects.
        return Field(name, _TRUTHS.dtype, OnHost(_TRUTHS.take, name, name))
    return Field(name, dtype)


def _categorical(column: CsvColumn, *, ordered: bool) -> Dtype:
    words = sorted(column.words or ())
    if all(map(_NO_WORD.fullmatch, words)):  # pandas 3.1 gives such categories another dtype.
        raise UnsupportedError(f"categories of {column.name!r} that may be numbers or bool")
    return pd.CategoricalDtype(pd.Index(words, text_dtype()), ordered)


def text_dtype() -> Dtype:
    """Return the dtype that pandas gives to text, if Arrow holds that."""
    dtype = pd.api.types.pandas_dtype(str)
    if storage_of(dtype) is not Storage.ARROW:
        raise UnsupportedError("options under which text is held as Python objects")
    return dtype

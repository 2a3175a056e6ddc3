"""How `to_csv` spells the values of each dtype."""

import csv
import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....io.arrow_columns import from_arrow
from ....io.csv.writing.styles import TIME_PATTERN, Dialect, Kind, Styled
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST
from ....table.columns.layouts import FixedColumn
from ....table.columns.loading import load
from ...dispatch.refusals import bad_argument, in_column
from ..expressions.zones import local_time
from ..frames import quirks
from ..frames.columns import (
    Dtype,
    Values,
    from_pandas,
    is_text,
    number_dtype,
    python_strings,
    values_dtype,
)
from ..internals import column_values, values_of

_FIXED_FORMAT = re.compile(r"%\.(1?\d)f")
_QUOTINGS = (csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC, csv.QUOTE_NONE)
_INTEGER_KINDS = {"b": Kind.BOOL, "i": Kind.SIGNED, "u": Kind.UNSIGNED}
_MOST_PLAIN_SCALE = 6  # With more, Python gives small decimals an exponent.


class Styles:
    """The arguments of `to_csv` that bear on values, which pandas has already checked.

    pandas spells `chunk_rows` rows at a time, and picks the precision of times for each such chunk.
    """

    def __init__(self, options: Mapping[str, Any], chunk_rows: int) -> None:
        self._chunk_rows = chunk_rows
        self._float_format, self._point = options.get("float_format"), options.get("decimal", ".")
        self._date_format = options.get("date_format")
        quoting, escape = options.get("quoting") or csv.QUOTE_MINIMAL, options.get("escapechar")
        if quoting not in _QUOTINGS:
            raise bad_argument("quoting", quoting)
        if not isinstance(missing := options.get("na_rep", ""), str):
            raise bad_argument("na_rep", missing)
        has_quotes = quoting != csv.QUOTE_NONE or escape is not None
        self.dialect = Dialect(
            delimiter=options.get("sep", ","),
            quotechar=options.get("quotechar", '"') if has_quotes else None,
            lineterminator=options.get("lineterminator") or "\n",
            escapechar=escape,
            doublequote=bool(options.get("doublequote", True)),
            quoting=quoting,
            missing=missing,
            time_pattern=self._date_format if isinstance(self._date_format, str) else "",
        )
        self._quotes_numbers = quoting == csv.QUOTE_ALL
        self._quotes_text = quoting in (csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC)

    def of_columns(self, frame: pd.DataFrame) -> Iterator[tuple[Hashable, Styled]]:
        """Yield the label and the style of each column."""
        for at, label in enumerate(frame.columns):
            yield label, in_column(label, self._of, column_values(frame, at))

    def of_index(self, index: pd.Index) -> Iterator[tuple[Hashable, Styled]]:
        """Yield the name and the style of each level."""
        if not isinstance(index, pd.MultiIndex):
            if self._date_format is not None and self.dialect.missing and index.hasnans:
                raise UnsupportedError("`date_format` and `na_rep` for missing row labels")
            yield index.name, self._of(values_of(index))
            return
        for name, level, codes in zip(index.names, index.levels, index.codes, strict=True):
            # pandas turns a level with a gap into NumPy's strings, which also decodes bytes.
            has_objects = level.dtype == object and level.inferred_type != "string"
            shows_gaps = has_objects or self.dialect.quoting
            if index.nlevels == 1 or (shows_gaps and (np.asarray(codes) < 0).any()):
                raise UnsupportedError(
                    "a MultiIndex of one level, or with gaps and `quoting` or Python objects"
                )
            values, rows = _used(values_of(level), np.asarray(codes))
            if isinstance(values.dtype, pd.CategoricalDtype):
                yield name, self._of(values.take(rows, allow_fill=True))
            else:
                yield name, replace(self._of(values), codes=rows)

    def _of(self, values: Values, is_boxed: bool = False) -> Styled:
        """With `is_boxed`, pandas makes Python objects of the values, and takes their `str`."""
        dtype = values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return self._of_categories(values)
        if (numbers := number_dtype(dtype)) is not None and numbers.kind != "f":
            kind = _INTEGER_KINDS[numbers.kind]
            return Styled(kind, from_pandas(values), is_quoted=self._quotes_numbers)
        if numbers is not None and numbers.itemsize > 2:
            return self._of_floats(values, numbers, is_boxed)
        if isinstance(values, pd.arrays.DatetimeArray):
            return self._of_datetimes(values)
        if dtype == np.dtype(object) or (isinstance(dtype, pd.IntervalDtype) and is_boxed):
            return self._of_objects(np.asarray(values, object))
        if is_text(dtype):
            return Styled(Kind.TEXT, from_pandas(values), is_quoted=self._quotes_text)
        if isinstance(dtype, pd.ArrowDtype):
            return self._of_arrow(values.__arrow_array__())
        raise UnsupportedError(f"values of dtype {dtype}")

    def _of_categories(self, values: pd.Categorical) -> Styled:
        categories = values_of(values.categories)
        if is_time(values.dtype):
            if self.dialect.missing:  # pandas 3.0 then spells them as objects.
                raise UnsupportedError("categories of times together with `na_rep`")
            return self._of(categories.take(values.codes, allow_fill=True))
        categories, codes = _used(categories, values.codes)
        if not len(categories):
            categories = np.array([""], object)
        return replace(self._of(categories, is_boxed=True), codes=codes)

    def _of_floats(self, values: Values, numbers: np.dtype, is_boxed: bool) -> Styled:
        is_formatted = not is_boxed and (self._float_format is not None or self._point != ".")
        is_quoted = self._quotes_text if is_formatted else self._quotes_numbers
        styled = Styled(Kind.FLOAT, from_pandas(values), is_quoted=is_quoted)
        if is_formatted:
            if not (isinstance(self._point, str) and len(self._point.encode()) == 1):
                raise bad_argument("decimal", self._point)
            styled = replace(styled, point=self._point, hides_nan=True)
        if is_formatted and (given := self._float_format) is not None:
            if not (fixed := isinstance(given, str) and _FIXED_FORMAT.fullmatch(given)):
                raise bad_argument("float_format", given)
            return replace(styled, decimals=int(fixed[1]))
        if numbers.itemsize == 8:
            return styled
        if self.dialect.quoting:
            raise UnsupportedError("float32 values together with `quoting`")
        if is_boxed or isinstance(values.dtype, pd.ArrowDtype):
            return replace(styled, is_widened=True)
        return replace(styled, scientific_from=1e6 if "e" in str(np.float32(1e6)) else 1e16)

    def _of_datetimes(self, values: Any) -> Styled:
        styled = self._of_times(from_pandas(values), values.tz)
        if self._date_format is None:
            has_chunks = values.tz is None or quirks.zoned_times_share_precision()
            return replace(styled, chunk_rows=self._chunk_rows if has_chunks else 0)
        if not TIME_PATTERN.fullmatch(self.dialect.time_pattern):
            raise bad_argument("date_format", self._date_format)
        return replace(styled, is_patterned=True)

    def _of_times(self, column: Any, zone: Any) -> Styled:
        if zone is None:
            return Styled(Kind.TIME, column, is_quoted=self._quotes_text)
        utc = load(column, HOST)
        assert isinstance(utc, FixedColumn)
        return Styled(Kind.TIME, local_time(utc, zone), is_quoted=self._quotes_text, utc=utc)

    def _of_arrow(self, values: pa.ChunkedArray) -> Styled:
        kind = values.type
        if pa.types.is_date32(kind):
            return Styled(Kind.DATE, from_arrow(values), is_quoted=self._quotes_text)
        if pa.types.is_timestamp(kind):
            zone = kind.tz and pd.DatetimeTZDtype(tz=kind.tz).tz
            return self._of_times(from_arrow(values), zone)
        if pa.types.is_decimal128(kind) and 0 <= kind.scale <= _MOST_PLAIN_SCALE:
            column = from_arrow(values)
            return Styled(Kind.DECIMAL, column, is_quoted=self._quotes_numbers, decimals=kind.scale)
        raise UnsupportedError(f"values of type {kind}")

    def _of_objects(self, values: np.ndarray) -> Styled:
        if pd.api.types.infer_dtype(values) == "string":
            strings = python_strings(values)
        elif (is_missing := pd.isna(values)).all():
            strings = pa.nulls(len(values), pa.string())
        elif self._date_format is not None or self.dialect.quoting == csv.QUOTE_NONNUMERIC:
            raise UnsupportedError("Python objects together with `date_format` or `quoting`")
        else:  # Only Python can spell them.
            strings = python_strings(np.where(is_missing, None, _text_of(values)))
        return Styled(Kind.TEXT, from_arrow(strings), is_quoted=self._quotes_text)


_text_of = np.frompyfunc(lambda each: each if isinstance(each, str) else str(each), 1, 1)


def is_time(dtype: Dtype) -> bool:
    """Whether these are datetimes or timedeltas, whose text depends on their neighbours."""
    return values_dtype(dtype).kind in "mM"


def _used(dictionary: Values, codes: np.ndarray) -> tuple[Values, np.ndarray]:
    """Cut a dictionary down to these rows' values if it is longer than they are."""
    if len(dictionary) <= len(codes):
        return dictionary, np.ascontiguousarray(codes)
    return dictionary.take(codes.clip(0)), np.where(codes < 0, -1, np.arange(len(codes)))

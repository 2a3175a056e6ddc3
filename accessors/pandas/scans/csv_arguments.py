"""From the arguments of `pandas.read_csv` to what our reader needs to know.

pandas itself reads the header and the first row, so it checks the arguments and names the columns.
Whatever our kernels would not read as pandas does raises UnsupportedError.
"""

import csv
import functools
import inspect
import io
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....io.csv.reading.dialect import NO_QUOTE, Dialect
from ....io.csv.reading.files import CsvFile, read_start
from ....io.csv.reading.forms import BOOL, FLOAT, INTEGER, TEXT, Form
from ....io.csv.reading.inference import CsvColumn
from ....io.csv.reading.missing import Missing
from ....io.csv.reading.preamble import lines
from ....runtime.errors import UnsupportedError
from ....thread.parsing.floats import Rounding
from ....thread.parsing.text import NO_MARK
from ..expressions.text_conversions import rounding_of, time_format
from ..frames.columns import Dtype, Storage, storage_of
from ..internals import csv_options

_SIGNATURE = inspect.signature(pd.read_csv)
_NATIVE = {
    *("sep", "delimiter", "quotechar", "quoting", "decimal", "thousands", "float_precision"),
    *("header", "names", "skiprows", "usecols", "index_col", "dtype"),
    *("na_values", "keep_default_na", "na_filter", "parse_dates", "date_format", "dayfirst"),
    *("encoding", "compression", "engine", "low_memory", "memory_map", "cache_dates"),
    *("on_bad_lines", "encoding_errors"),  # pandas reads any file in which these would matter.
}
# pandas converts an index a second time, with other rules for these.
_CHANGING_AN_INDEX = {"thousands", "decimal", "na_values", "keep_default_na", "na_filter"}
_UTF8 = (None, "utf-8", "utf8", "utf_8", "UTF-8", "UTF8", "utf-8-sig")


class Layout(NamedTuple):
    """What the first lines and the arguments say of the columns.

    Attributes:
        template: Has the column labels and the names of the index.
        levels: The positions among `columns` of the levels of the index.
        dtypes: For each column, the one that is asked for, if any.
    """

    dialect: Dialect
    width: int
    columns: list[CsvColumn]
    dtypes: list[Dtype | None]
    levels: list[int]
    template: pd.DataFrame


def layout_of(file: CsvFile, options: Mapping[str, Any]) -> Layout:
    """Look at the start of a file."""
    dialect = _dialect(options)
    with file.open() as fill:
        start, preamble = read_start(fill, dialect, with_a_row=True)
    dialect = replace(dialect, header_text=preamble.header)
    first = next(line for line in lines(start, preamble.size, dialect) if line[1])
    options = {**options, "compression": None, "memory_map": False}
    try:
        with pd.read_csv(io.BytesIO(start[: first.end()]), **options, iterator=True) as reader:
            template, resolved = reader.read().iloc[:0], csv_options(reader)
        names = _split(preamble.header or first[1], dialect)
        labels, positions = _used(start[: first.end()], options, template, len(names))
    except Exception as error:  # pandas will raise again, if the whole file is at fault too.
        raise UnsupportedError(str(error)) from error
    width = len(names) if preamble.header else max(len(names), positions[-1] + 1)
    if len(_split(first[1], dialect)) > width or positions[-1] >= width:
        raise UnsupportedError("a header and a first row of different lengths")
    by_label = [options.get(name) for name in ("dtype", "na_values", "date_format")]
    if preamble.header and len(set(names)) < width and any(isinstance(o, dict) for o in by_label):
        raise UnsupportedError("arguments for columns of which two have one name")
    # pandas takes a number in an argument for a label or for a position.
    if labels != list(positions) and not all(isinstance(label, str) for label in labels):
        raise UnsupportedError("column labels that are neither text nor positions")

    levels = _among(labels, options.get("index_col"), "usecols" in options)
    dates = options.get("parse_dates")
    dates = levels if dates is True else _among(labels, dates, "usecols" in options)
    dtypes = _each(labels, options.get("dtype"))
    dtypes = [None if each is None else pd.api.types.pandas_dtype(each) for each in dtypes]
    missing, formats = _missing(labels, resolved), _each(labels, options.get("date_format"))
    if levels and (
        options.keys() & _CHANGING_AN_INDEX or any(dtypes[at] is not None for at in levels)
    ):
        raise UnsupportedError("an index with arguments for its values")
    columns = []
    for at, (label, position) in enumerate(zip(labels, positions, strict=True)):
        if at in dates and dtypes[at] is None:
            rows = (_split(line[1], dialect) for line in lines(start, preamble.size, dialect))
            texts = (row[position] for row in rows if position < len(row))
            example = next((t for t in texts if t.encode() not in missing[at].words), "")
            forms = _time_forms(example, formats[at], bool(options.get("dayfirst")))
        elif at in dates:
            raise UnsupportedError(f"both dtype and parse_dates for {label!r}")
        else:
            forms = _forms(dtypes[at], dialect)
        words = frozenset[str]() if isinstance(dtypes[at], pd.CategoricalDtype) else None
        columns.append(CsvColumn(str(label), position, forms, missing[at], words))
    return Layout(dialect, width, columns, dtypes, levels, template)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that are not pandas' defaults. Raise TypeError for an unknown one."""
    _SIGNATURE.bind(None, **options)
    defaults = _SIGNATURE.parameters
    return {  # The files may be read again, after the caller has changed a list.
        name: value.copy() if isinstance(value, list | dict | set) else value
        for name, value in options.items()
        if not _is_same(value, defaults[name].default)
    }


def separator_of(options: Mapping[str, Any]) -> Any:
    """Return the separator, which has two names."""
    return options.get("delimiter", options.get("sep", ","))


def header_of(options: Mapping[str, Any]) -> Any:
    """Return `header`, with "infer" resolved."""
    header = options.get("header", "infer")
    if isinstance(header, str):
        return 0 if options.get("names") is None else None
    return header


def _is_same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default


def _dialect(options: Mapping[str, Any]) -> Dialect:
    for name in options.keys() - _NATIVE:
        raise UnsupportedError(f"the argument {name}")
    header, skipped = header_of(options), options.get("skiprows", 0)
    quoting = options.get("quoting", csv.QUOTE_MINIMAL)
    refusals = {
        "memory_map": not isinstance(options.get("memory_map", False), bool),
        "engine": options.get("engine", "c") != "c",
        "encoding": options.get("encoding") not in _UTF8,
        "quoting": quoting not in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONE),
        "header": header is not None and not (type(header) is int and header >= 0),
        "skiprows": not isinstance(skipped, int | list | tuple | set | range),
        "float_precision": options.get("float_precision") not in (None, "high"),
    }
    for name in filter(refusals.get, refusals):
        raise UnsupportedError(f"{name}={options[name]!r}")
    separator = _byte(options, "delimiter" if "delimiter" in options else "sep", ",")
    quote = NO_QUOTE if quoting == csv.QUOTE_NONE else _byte(options, "quotechar", '"')
    point = _byte(options, "decimal", ".")
    thousands = _byte(options, "thousands", "") if "thousands" in options else NO_MARK
    if quote in (separator, point, thousands, *b" \t") or point in (thousands, *b" \t"):
        raise UnsupportedError("one character with two meanings")
    skipped = range(skipped) if isinstance(skipped, int) else frozenset(skipped)
    rounding = _rounding(has_thousands=thousands != NO_MARK)
    return Dialect(separator, quote, point, thousands, rounding, skipped, header)


def _byte(options: Mapping[str, Any], name: str, default: str) -> int:
    value = options.get(name, default)
    is_byte = isinstance(value, str) and len(value) == 1 and value.isascii()
    if not is_byte or value.isalnum() or value in "\0\n\r+-":
        raise UnsupportedError(f"{name}={value!r}")
    return ord(value)


@functools.cache
def _rounding(*, has_thousands: bool) -> Rounding:
    """Ask the installed pandas. From version 3.1 on it takes a shortcut only with `thousands`."""
    read: Any = functools.partial(pd.read_csv, thousands="_" if has_thousands else None)
    return rounding_of(lambda texts: read(io.StringIO("\n".join(["x", *texts])))["x"])


def _split(line: bytes, dialect: Dialect) -> list[str]:
    quoting = csv.QUOTE_NONE if dialect.quote == NO_QUOTE else csv.QUOTE_MINIMAL
    spelling = {"delimiter": chr(dialect.separator), "quotechar": chr(dialect.quote or 1)}
    try:
        return next(csv.reader([line.decode(errors="replace")], quoting=quoting, **spelling))  # type: ignore[arg-type]
    except csv.Error as error:
        raise UnsupportedError(str(error)) from error


def _used(
    start: bytes, options: Mapping[str, Any], template: pd.DataFrame, width: int
) -> tuple[list[Hashable], Sequence[int]]:
    """Return the labels of the columns that are read, with the index, and where each is."""

    def labels_with(*names: str) -> pd.Index:
        spelling = {"sep", "delimiter", "quotechar", "quoting", "header", "names", "skiprows"}
        kept = {name: options[name] for name in options.keys() & {*spelling, *names}}
        return pd.read_csv(io.BytesIO(start), **kept).columns

    labels = labels_with("usecols") if "index_col" in options else template.columns
    usecols = options.get("usecols")
    if usecols is None:
        positions: Sequence[int] = range(len(labels))
    elif not callable(usecols) and all(map(pd.api.types.is_integer, usecols)):
        positions = sorted(set(map(int, usecols)))
    else:
        every = labels_with()
        positions = every.get_indexer(labels).tolist() if len(every) == width else []
    is_partial = usecols is None and len(labels) < width
    if not len(positions) or len(positions) != len(labels) or positions[0] < 0 or is_partial:
        raise UnsupportedError("such a choice of columns")
    return list(labels), positions


def _among(labels: list[Hashable], keys: Any, has_usecols: bool) -> list[int]:
    """Return the positions of columns that are given by label or by number."""
    if keys is None or keys is False:
        return []
    positions = []
    for key in keys if isinstance(keys, list | tuple) else [keys]:
        is_number = type(key) is int and not has_usecols and 0 <= key < len(labels)
        if is_number and (labels[key] == key or key not in labels):
            positions.append(key)
        elif isinstance(key, str) and key in labels:
            positions.append(labels.index(key))
        else:
            raise UnsupportedError(f"the column {key!r}")
    if len(set(positions)) < len(positions):
        raise UnsupportedError("a column that is named twice")
    return positions


def _each(labels: list[Hashable], choice: Any, default: Any = None) -> list[Any]:
    """Spread an argument over the columns. It is one value for all, or a dict by label."""
    if not isinstance(choice, dict):
        return [choice] * len(labels)
    is_numbered = all(type(label) is int for label in labels)
    if type(choice) is not dict or not (is_numbered or all(isinstance(k, str) for k in choice)):
        raise UnsupportedError("a dict of columns by position, or with a default")
    return [choice.get(label, default) for label in labels]


def _missing(labels: list[Hashable], resolved: Mapping[str, Any]) -> list[Missing]:
    if not resolved["na_filter"]:
        return [Missing()] * len(labels)
    usual = usual_missing() if resolved["keep_default_na"] else ()
    words = _each(labels, resolved["na_values"], usual)
    numbers = _each(labels, resolved["na_fvalues"], ())
    made: dict[int, Missing] = {}
    for texts, values in zip(words, numbers, strict=True):
        if id(texts) not in made:
            if any(resolved["quotechar"] in str(text) for text in texts):
                raise UnsupportedError("a quote in na_values")
            made[id(texts)] = Missing(frozenset(str(t).encode() for t in texts), frozenset(values))
    return [made[id(texts)] for texts in words]


@functools.cache
def usual_missing() -> set[str]:
    """Return the texts that pandas takes for missing values by default."""
    with pd.read_csv(io.StringIO("x"), iterator=True) as reader:
        return csv_options(reader)["na_values"]


def _forms(dtype: Dtype | None, dialect: Dialect) -> tuple[Form, ...]:
    """Return the forms in which pandas tries to read a column."""
    if dtype is None:
        return INTEGER, FLOAT, BOOL, TEXT
    if isinstance(dtype, pd.StringDtype) and storage_of(dtype) is Storage.ARROW:
        return (TEXT,)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories is None:
        return (TEXT,)
    if isinstance(dtype, np.dtype) and dtype.isnative and dtype.char in "fd":
        return (Form("float", dtype, dtype),)
    if isinstance(dtype, np.dtype) and dtype.isnative and dtype.kind in "biu":
        return (Form("bool" if dtype.kind == "b" else "integer", dtype, None),)
    if storage_of(dtype) is Storage.MASKED and dtype.kind in "iu" and dialect.thousands == NO_MARK:
        return (Form("integer", dtype.numpy_dtype, dtype.numpy_dtype),)
    raise UnsupportedError(f"the dtype {dtype}")


def _time_forms(example: str, pattern: str | None, is_day_first: bool) -> tuple[Form, ...]:
    pattern, zone = time_format(example, pattern, is_day_first)
    units = np.dtype("M8[us]"), np.dtype("M8[ns]")
    return tuple(Form("time", unit, unit, pattern, zone) for unit in units)

"""The frame that pandas would make of a source, going by the notes in its schema's metadata."""

import io
import json
import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ....io.arrow_columns import is_bytes, plain_type
from ....io.reader import Reader
from ..frames.columns import Dtype, Storage, is_dtype_name, storage_of, with_numbers
from ..frames.row_labels import level_values
from ..frames.templates import remembered

_UNNAMED_LEVEL = re.compile(r"__index_level_\d+__")


class Template(NamedTuple):
    """A source in pandas, without rows.

    Attributes:
        frame: Has its `attrs`.
        labels: Those of its columns.
        columns: The source's name for each of those.
        levels: The source's columns that are the levels of the index.
        dtypes: Those of both, where there is no null.
        spans: By position among all levels, those that are only noted, as a range.
    """

    frame: pd.DataFrame
    labels: pd.Index
    columns: list[str]
    levels: list[str]
    level_names: list[Hashable]
    dtypes: dict[str, Dtype]
    spans: dict[int, pd.RangeIndex]


def template_of(
    reader: Reader, wanted: Sequence[str] | None, dtype_backend: str | None = None
) -> Template:
    """Convert none of a reader's rows, with all its columns or the wanted ones."""
    if dtype_backend not in (None, "numpy_nullable"):
        raise ValueError(f"dtype_backend must be 'numpy_nullable' or None, not {dtype_backend!r}")
    schema, types = reader.schema, reader.types
    if len(types) < len(schema):
        raise ValueError(f"two columns of {reader.title} have the same name")
    metadata, notes = schema.metadata or {}, schema.pandas_metadata
    index = notes["index_columns"] if notes else []
    levels = [each for each in index if isinstance(each, str) and each in types]
    names = list(types) if wanted is None else _checked(wanted, types, reader.title)
    noted = _column_notes(reader, notes)
    # A later file may have stored its row labels, where the first has a range.
    strays = {name for name in noted if _UNNAMED_LEVEL.fullmatch(name) and not noted[name]["name"]}
    columns = [name for name in names if name not in levels and name not in strays]

    def converted(names: Sequence[str]) -> pd.DataFrame:
        plain = pa.schema({name: _convertible(types[name]) for name in (*names, *levels)})
        if notes or noted:
            stored = [each for each in index if isinstance(each, str)]
            own = [noted[name] for name in plain.names if name in noted]
            changed = (notes or {}) | {"index_columns": stored, "columns": own}
            plain = plain.with_metadata({"pandas": json.dumps(changed)})
        return _in_pandas(plain, is_nullable=bool(dtype_backend))

    # pyarrow takes long over each column, so one stands for all that are alike.
    firsts: dict[Hashable, str] = {}
    models = [firsts.setdefault(_likeness(x, types[x], noted.get(x)), x) for x in columns]
    frame = converted(list(firsts.values()))
    dtypes = dict(zip(firsts.values(), frame.dtypes, strict=True))
    dtypes = {name: dtypes[model] for name, model in zip(columns, models, strict=True)}
    are_names = all(note["name"] == name for name, note in noted.items() if name not in levels)
    if are_names and isinstance(frame.columns.dtype, pd.StringDtype):
        labels = pd.Index(columns, dtype=frame.columns.dtype, name=frame.columns.name)
    else:
        labels = converted(columns).columns if len(firsts) < len(columns) else frame.columns
    if b"PANDAS_ATTRS" in metadata:
        frame.attrs = json.loads(metadata[b"PANDAS_ATTRS"])

    dtypes |= {name: level_values(frame.index, at).dtype for at, name in enumerate(levels)}
    spans = {
        at: pd.RangeIndex(each["start"], each["stop"], each["step"], name=each["name"])
        for at, each in enumerate(each for each in index if isinstance(each, dict) or each in types)
        if isinstance(each, dict)
    }
    dtypes |= {x: _widened(reader, x, dtypes[x]) for x in reader.widened if x in dtypes}
    return Template(frame, labels, columns, levels, list(frame.index.names), dtypes, spans)


def _in_pandas(schema: pa.Schema, *, is_nullable: bool) -> pd.DataFrame:
    def convert() -> pd.DataFrame:
        mapper = _nullable_dtypes().get if is_nullable else None
        return pa.Table.from_batches([], schema).to_pandas(types_mapper=mapper)

    if any(isinstance(each, pa.BaseExtensionType) for each in schema.types):
        return convert()
    key = "scan", schema.serialize().to_pybytes(), is_nullable
    return remembered(key, convert).copy(deep=False)


def _nullable_dtypes() -> dict[pa.DataType, Dtype]:
    """Ask pandas which dtypes Arrow's types get with `dtype_backend="numpy_nullable"`."""
    names = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    names += ["bool", "float32", "float64", "string", "large_string"]
    schema = pa.schema({name: pa.type_for_alias(name) for name in names})
    pq.write_table(schema.empty_table(), file := io.BytesIO())
    dtypes = pd.read_parquet(file, "pyarrow", dtype_backend="numpy_nullable").dtypes
    return dict(zip(schema.types, dtypes, strict=True))


def _likeness(name: str, kind: pa.DataType, note: dict[str, Any] | None) -> Hashable:
    """Return what decides a column's dtype. One of a rarer type stands alone."""
    if not (pa.types.is_primitive(kind) or is_bytes(kind)):
        return name
    said = [(note or {}).get(key) for key in ("numpy_type", "pandas_type", "metadata")]
    return kind, str(said)


def _convertible(kind: pa.DataType) -> pa.DataType:
    """Let nulls stand for nested values: both become objects, but some of those abort pyarrow."""
    is_nested = pa.types.is_nested(kind) and not isinstance(kind, pa.BaseExtensionType)
    return pa.null() if is_nested else plain_type(kind)


def _checked(wanted: Sequence[str], types: dict[str, pa.DataType], title: str) -> list[str]:
    if isinstance(wanted, str):
        raise TypeError(f"columns must be a list of names, such as [{wanted!r}]")
    names = list(map(str, wanted))  # as pandas stores labels of other kinds
    if absent := [name for name in names if name not in types]:
        raise ValueError(f"{title} has no column {absent[0]!r}")
    if len(set(names)) < len(names):
        raise ValueError("columns has the same name twice")
    return names


def _column_notes(reader: Reader, common: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
    """Return what pandas noted of each column, in the first file that has it."""
    by_origin: dict[int, dict[str, Any]] = {}
    found = {}
    for name in reader.types:
        origin = reader.origin(name)
        if id(origin) not in by_origin:
            is_common = origin.metadata == reader.schema.metadata
            notes = ((common if is_common else origin.pandas_metadata) or {}).get("columns", [])
            by_origin[id(origin)] = {
                each.get("field_name", str(each["name"])): each for each in notes
            }
        if note := by_origin[id(origin)].get(name):
            dtype = note["numpy_type"] if is_dtype_name(str(note["numpy_type"])) else "object"
            found[name] = note | {"field_name": name, "numpy_type": dtype}
    return found


def _widened(reader: Reader, name: str, dtype: Dtype) -> Dtype:
    """Return the dtype that was noted in the first file, made as wide as later files need."""
    kind = reader.types[name]
    if isinstance(dtype, pd.ArrowDtype):
        return pd.ArrowDtype(kind)
    plain = pa.array([], kind).to_pandas().dtype
    is_masked = storage_of(dtype) is Storage.MASKED and plain.kind in "iuf"
    return with_numbers(dtype, plain) if is_masked else plain

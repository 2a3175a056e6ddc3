"""The labels and dtypes of a scan, which follow pyarrow's conversion to pandas."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from ....io.arrow_columns import is_bytes, plain_type
from ....io.reader import Piece, Reader, read_ahead
from ..frames.columns import Dtype, Storage, Values, is_always_filled, storage_of
from ..frames.fields import Field, Inputs, OnHost
from ..frames.frame import Frame
from ..frames.result_dtypes import gapped_rule
from ..frames.row_labels import LevelLabels, Positions, RowLabels
from .columns import Scanned
from .node import Scan

_INT64_DIGITS = 18


def frame_of(reader: Reader) -> Frame:
    """Return the frame of all that a reader has."""
    schema, rows = reader.schema, object()
    if len(set(schema.names)) < len(schema):
        raise ValueError(f"two columns of {reader.title} have the same name")
    plain = pa.schema([each.with_type(plain_type(each.type)) for each in schema], schema.metadata)
    template = pa.Table.from_batches([], plain).to_pandas(types_mapper=_if_nested)
    noted = (schema.pandas_metadata or {}).get("index_columns", [])
    levels = [each for each in noted if each in schema.names]
    labels = [name for name in schema.names if name not in levels]
    dtypes = dict(zip(labels, template.dtypes, strict=True))
    dtypes |= {name: template.index.get_level_values(at).dtype for at, name in enumerate(levels)}
    fields = {name: _field(reader, name, dtype, rows) for name, dtype in dtypes.items()}

    index: RowLabels = Positions(rows)
    if levels:
        index = LevelLabels([fields[name] for name in levels], template.index.names)
    for span in noted:
        is_range = isinstance(span, dict) and len(noted) == 1
        if is_range and len(range(span["start"], span["stop"], span["step"])) == reader.size:
            index = Positions(rows, span["start"], span["step"], span["name"])
    scan = Scan(reader, (*(field.name for field in fields.values()), rows))
    columns = [fields[name] for name in labels]
    return Frame(scan, Inputs(0), columns, index, template, template.columns)


def _if_nested(kind: pa.DataType) -> Dtype:
    is_nested = pa.types.is_nested(kind) and not isinstance(kind, pa.BaseExtensionType)
    return pd.ArrowDtype(kind) if is_nested else None


def _field(reader: Reader, label: str, dtype: Dtype, rows: object) -> Field:
    stored = reader.schema.field(label).type
    kind, rule = plain_type(stored), None
    if pa.types.is_dictionary(stored) and reader.reads_by_column:
        dtype = pd.CategoricalDtype(_categories(reader, label, kind), stored.ordered)
    elif pa.types.is_dictionary(stored) and stored.ordered:
        raise TypeError(
            f"the order of the categories of {label!r} is not known before the stream's end; "
            "read it into a Table first"
        )
    elif kind == pa.large_string() and storage_of(dtype) is Storage.OPAQUE:
        dtype = pd.StringDtype("pyarrow", getattr(dtype, "na_value", np.nan))
    elif dtype == np.dtype(object):
        dtype = pd.ArrowDtype(stored if is_bytes(stored) else kind)
    elif is_always_filled(dtype):
        has_nulls = reader.has_nulls(label)
        if has_nulls and dtype.kind != "b":
            kind, dtype = pa.float64(), np.dtype(np.float64)
        elif has_nulls:
            dtype = pd.BooleanDtype()
        elif has_nulls is None:
            rule = gapped_rule(dtype)
    # A file stores these in at most 8 bytes, whereas an array may hold more than its type says.
    is_short = pa.types.is_decimal128(kind) and kind.precision <= _INT64_DIGITS
    name = Scanned(label, kind, dtype, is_short and not reader.shares_memory)
    if storage_of(dtype) is Storage.OPAQUE:
        return Field(name, dtype, OnHost(partial(_read_rows, reader, name), rows, name))
    return Field(name, dtype, rule=rule)


def _categories(reader: Reader, label: str, kind: pa.DataType) -> pd.Index:
    """Return the values of all of a column's dictionaries, in order of first appearance."""

    def dictionaries(piece: Piece) -> list[pa.Array]:
        return [each.dictionary_encode().dictionary.cast(kind) for each in piece.read(label).chunks]

    found = [pa.array([], kind)]
    with read_ahead(reader, {label: dictionaries}) as pieces:
        for _, read in pieces:
            found += read[label]
            if sum(map(len, found)) > 2 * len(found[0]):
                found = [pa.chunked_array(found).unique()]
    return pd.Index(pa.chunked_array(found).unique().drop_null().to_pandas())


def _read_rows(reader: Reader, name: Scanned, rows: np.ndarray) -> Values:
    """Read a column that no kernel can carry, at these rows. A negative row gives a null."""
    wanted = np.unique(rows[rows >= 0])

    def pick(piece: Piece) -> list[pa.Array]:
        first, last = wanted.searchsorted([piece.start, piece.start + piece.size])
        if first == last:
            return []
        return piece.read(name.label).cast(name.kind).take(wanted[first:last] - piece.start).chunks

    with read_ahead(reader, {name.label: pick}) as read:
        chunks = [chunk for _, each in read for chunk in each[name.label]]
    picked = pa.chunked_array(chunks, name.kind)
    return name.dtype.__from_arrow__(
        picked.take(pa.array(wanted.searchsorted(rows), mask=rows < 0))
    )

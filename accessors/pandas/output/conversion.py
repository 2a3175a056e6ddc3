"""A DataFrame as an Arrow table that pandas can read back, in the types that its source had."""

import json
import threading
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from ..frames.columns import is_dtype_name
from ..frames.fields import Stored


def table_from_pandas(
    rows: pd.DataFrame | pd.Series,
    index: bool | None,
    schema: pa.Schema | None,
    stored: Sequence[Stored | None] = (),
) -> pa.Table:
    """Convert as `DataFrame.to_parquet` does.

    Args:
        rows: The values.
        index: Whether the row labels become columns. If None, unless they are a range.
        schema: The user's choice of columns and types.
        stored: How the source held each column, and then each level of the index.
    """
    frame = pd.DataFrame(rows)
    frame.attrs = rows.attrs
    threads = None if threading.main_thread().is_alive() else 1  # Python then starts no more pools.
    table = pa.Table.from_pandas(frame, schema, preserve_index=index, nthreads=threads)
    names = table.column_names if schema is None else [*frame.columns, *frame.index.names]
    origins = {name: each for name, each in zip(names, stored, strict=False) if each}
    if schema is None and origins:
        origins = {x: each for x, each in origins.items() if not _is_widened(table[x], each)}
        table = _as_stored(table, origins)
    notes = table.schema.pandas_metadata
    for note in notes["columns"]:
        origin = origins.get(note["field_name"])
        name = (origin and origin.numpy_type) or note["numpy_type"]
        note["numpy_type"] = name if is_dtype_name(name) else "object"
    return with_notes(table, notes)


def with_notes(table: pa.Table, notes: Mapping[str, Any]) -> pa.Table:
    """Return the table with this as pandas' metadata."""
    metadata = table.schema.metadata | {b"pandas": json.dumps(notes)}
    if attrs := notes["attributes"]:  # `read_parquet` looks for them here.
        metadata[b"PANDAS_ATTRS"] = json.dumps(attrs)
    return table.replace_schema_metadata(metadata)


def with_folder_dtypes(table: pa.Table, keys: Collection[str], gappy: Collection[str]) -> pa.Table:
    """Return the table with dtypes noted that pandas can give to columns read from folder names.

    pyarrow makes categories of them, which fails if it meets a null or a nullable dtype.
    `gappy` are the keys that have a null somewhere among the folders.
    """
    notes = table.schema.pandas_metadata
    for note in notes["columns"]:
        if note["field_name"] in keys:
            values = table[note["field_name"]]
            kind = values.type if pa.types.is_integer(values.type) else pa.large_string()
            name = f"{kind}[pyarrow]" if note["field_name"] in gappy else "object"
            note.update(pandas_type="object", numpy_type=name, metadata=None)
    return with_notes(table, notes)


def _is_widened(values: pa.ChunkedArray, origin: Stored) -> bool:
    """Whether intervals of integers have become floats, without which pandas cannot read a gap."""
    return isinstance(origin.dtype, pd.IntervalDtype) and values.type != origin.field.type


def _as_stored(table: pa.Table, origins: Mapping[Any, Stored]) -> pa.Table:
    fields, columns = list(table.schema), table.columns
    for at, field in enumerate(fields):
        if origin := origins.get(field.name):
            columns[at] = _as_type(columns[at], origin.field.type)
            fields[at] = origin.field.with_name(field.name).with_type(columns[at].type)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields, table.schema.metadata))


def _as_type(values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    if pa.types.is_dictionary(kind):
        values = values.dictionary_encode()
        # The dictionaries of several files may together be too long for the codes of one.
        codes = max(kind.index_type, values.type.index_type, key=lambda each: each.bit_width)
        kind = pa.dictionary(codes, kind.value_type, kind.ordered)
    return values if values.type == kind else values.cast(kind)

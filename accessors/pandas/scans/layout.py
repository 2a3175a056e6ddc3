"""The labels and dtypes of a scan, which follow pyarrow's conversion to pandas."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from ....io.arrow_columns import as_type, is_bytes, plain_type
from ....io.reader import Piece, Reader, read_ahead
from ....plan.dag import Expression
from ....plan.estimates import rows_in
from ....plan.expressions import Reference, call
from ....plan.interning import Name, symbol
from ....plan.nodes import Extend, Scan
from ....table.columns.operands import FLOAT64
from ....table.scalar.nulls import MISSING_AS_NAN
from ..frames.boxed import BoxedArrow, BoxedBool, marked
from ..frames.columns import Dtype, Storage, Values, is_always_filled, storage_of
from ..frames.fields import Field, Inputs, OnHost
from ..frames.frame import Frame
from ..frames.level_labels import LevelLabels
from ..frames.result_dtypes import gapped_rule
from ..frames.row_labels import Positions, RowLabels
from ..pipelines.steps import Step
from .columns import Scanned
from .notes import template_of
from .stored import stored_as

_INT64_DIGITS = 18
_OBJECT = np.dtype(object)


def start_of(
    reader: Reader,
    columns: Sequence[str] | None,
    dtype_backend: str | None,
    *,
    is_fixed: bool = False,
) -> Step:
    """Return the start of a pipeline from a reader's rows. `is_fixed` is as for a `Step`."""
    frame = frame_of(reader, columns, dtype_backend)
    return Step.planned(frame, rows_in(reader), is_fixed=is_fixed)


def frame_of(
    reader: Reader, columns: Sequence[str] | None = None, dtype_backend: str | None = None
) -> Frame:
    """Return the frame of a reader's rows, with all its columns or these."""
    template, rows = template_of(reader, columns, dtype_backend), symbol(reader, "rows")
    dtypes = {name: _dtype(reader, name, dtype) for name, dtype in template.dtypes.items()}
    nulls = reader.find_nulls([name for name, dtype in dtypes.items() if is_always_filled(dtype)])
    names = [_scanned(reader, name, dtype, nulls.get(name)) for name, dtype in dtypes.items()]

    fields: dict[str, Field] = {}
    computed: dict[Name, Expression] = {}
    exact: list[Name] = []
    read_rows = partial(_read_rows, reader)
    for name in names:
        label, dtype = name.label, name.dtype
        stored = stored_as(name, reader.fields[label], template.dtypes[label], read_rows)
        exact.append(stored.name)
        if storage_of(dtype) is Storage.OPAQUE:
            on_host = OnHost(partial(read_rows, name), rows, name)
            fields[label] = Field(name, dtype, on_host, stored=stored)
        elif not is_always_filled(dtype) or nulls.get(label) is False:
            fields[label] = Field(name, dtype, stored=stored)
        elif label not in nulls:
            fields[label] = Field(name, dtype, rule=gapped_rule(dtype), stored=stored)
        else:  # pandas shows these integers as floats. The scan itself keeps every digit.
            fields[label] = Field(symbol(name), FLOAT64, stored=stored)
            computed[symbol(name)] = call(MISSING_AS_NAN, Reference(name))

    scan = Scan(reader, (*dict.fromkeys([*names, *exact]), rows))
    spans = {at: span for at, span in template.spans.items() if len(span) == reader.size}
    levels, level_names = [fields[name] for name in template.levels], list(template.level_names)
    index: RowLabels = Positions(rows)
    for at, span in spans.items():
        index = Positions(rows, span.start, span.step, span.name)
        if template.levels or len(spans) > 1:
            levels.insert(at, Field(symbol(rows, at), span.dtype))
            level_names.insert(at, span.name)
            (computed[levels[at].name],) = index.moved(in_order=True).outputs().values()
    if levels:
        index = LevelLabels(levels, level_names[: len(levels)])
    shown = [fields[name] for name in template.columns]
    plan = Extend(scan, computed) if computed else scan
    return Frame(plan, Inputs(0), shown, index, template.frame, template.labels)


def _dtype(reader: Reader, label: str, dtype: Dtype) -> Dtype:
    """Return the dtype in which a scan holds a column that has this one in pandas."""
    stored = reader.types[label]
    kind = plain_type(stored)
    if pa.types.is_dictionary(stored) and not isinstance(dtype, pd.ArrowDtype):
        if reader.reads_by_column:
            return pd.CategoricalDtype(_categories(reader, label, kind), stored.ordered)
        if stored.ordered:
            raise TypeError(
                f"the order of the categories of {label!r} is not known before the stream's end; "
                "read it into a Table first"
            )
    if kind == pa.large_string() and storage_of(dtype) is Storage.OPAQUE:
        return pd.StringDtype("pyarrow", getattr(dtype, "na_value", np.nan))
    # Arrow can neither compare nor fill nulls and extension types, so those stay objects.
    if dtype == _OBJECT and not (pa.types.is_null(kind) or isinstance(kind, pa.BaseExtensionType)):
        return BoxedArrow(stored if is_bytes(stored) else kind)
    return dtype


def _scanned(reader: Reader, label: str, dtype: Dtype, has_nulls: bool | None) -> Scanned:
    stored = reader.types[label]
    kind = plain_type(stored)
    if isinstance(dtype, pd.ArrowDtype):
        kind = plain_type(dtype.pyarrow_dtype)
    elif isinstance(dtype, pd.StringDtype):
        kind = pa.large_string()
    elif isinstance(kind, pa.BaseExtensionType) and storage_of(dtype) is Storage.NUMPY:
        kind = kind.storage_type
    if has_nulls and dtype.kind == "b":
        dtype = BoxedBool()
    # A file stores these in at most 8 bytes, whereas an array may hold more than its type says.
    is_short = pa.types.is_decimal128(kind) and kind.precision <= _INT64_DIGITS
    is_short &= not reader.shares_memory
    return Scanned(label, stored, kind, dtype, has_nulls is False, is_short)


def _categories(reader: Reader, label: str, kind: pa.DataType) -> pd.Index:
    """Return the values of all of a column's dictionaries, in order of first appearance."""

    def dictionaries(piece: Piece) -> list[pa.Array]:
        return [each.dictionary_encode().dictionary.cast(kind) for each in piece.read(label).chunks]

    if (known := reader.dictionary(label)) is not None:
        return _as_index(known)
    found = [pa.array([], kind)]
    with read_ahead(reader, {label: dictionaries}) as pieces:
        for _, read in pieces:
            found += read[label]
            if sum(map(len, found)) > 2 * len(found[0]):
                found = [_distinct(found)]
    return _as_index(_distinct(found).drop_null())


def _distinct(arrays: list[pa.Array]) -> pa.Array:
    values = pa.chunked_array(arrays)
    if isinstance(values.type, pa.BaseExtensionType):  # Only pandas can hash these.
        return values.filter(~values.to_pandas().duplicated().to_numpy()).combine_chunks()
    return values.unique()


def _as_index(categories: pa.Array) -> pd.Index:
    """pyarrow hands strings over as objects, and without one pandas cannot tell that it is text."""
    is_blank = not len(categories) and is_bytes(categories.type)
    return pd.Index([], dtype=_OBJECT) if is_blank else pd.Index(categories.to_pandas())


def _read_rows(reader: Reader, name: Scanned, rows: np.ndarray) -> Values:
    """Read a column that no kernel can carry, at these rows. A negative row gives a null."""
    wanted = np.unique(rows[rows >= 0])

    def pick(piece: Piece) -> list[pa.Array]:
        first, last = wanted.searchsorted([piece.start, piece.start + piece.size])
        if first == last:
            return []
        values = as_type(piece.read(name.label), name.kind)
        return values.take(wanted[first:last] - piece.start).chunks

    with read_ahead(reader, {name.label: pick}) as read:
        chunks = [chunk for _, each in read for chunk in each[name.label]]
    picked = pa.chunked_array(chunks, name.kind)
    dtype, places = name.dtype, wanted.searchsorted(rows)
    if dtype != _OBJECT and not isinstance(dtype, pd.ArrowDtype):
        # pandas must make the gaps itself: intervals of integers become floats to hold one.
        values = dtype.__from_arrow__(picked) if len(picked) else pd.array([], dtype)
        return values.take(np.where(rows < 0, -1, places), allow_fill=True)
    picked = picked.take(pa.array(places, mask=rows < 0))
    if dtype == _OBJECT:
        return pa.table({"": picked}).to_pandas()[""].to_numpy(object, copy=True)
    # pandas' own conversion casts even to the same type.
    return marked(pd.arrays.ArrowExtensionArray(as_type(picked, dtype.pyarrow_dtype)), dtype)

"""One column of a scan: from the Arrow arrays that are read to the column that a plan works on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ....io.arrow_columns import from_arrow, is_bytes, value_dtype
from ....io.reader import Loader, Target
from ....io.scan_columns import ScanColumn
from ....runtime.errors import UnsupportedError
from ....runtime.memory.gpu import Gpu
from ....runtime.memory.spaces import HOST, Space
from ....runtime.memory.staging import stage
from ....table.columns.coded import CodedStrings, ranked
from ....table.columns.layouts import Column, FixedColumn, Loaded, MaskedColumn
from ....table.columns.loading import load
from ....table.columns.types import Type
from ..frames.columns import Dtype, Storage, Values, column_dtype, from_pandas, storage_of

_MOST_CODED = 1 << 14


@dataclass(frozen=True, eq=False)
class Scanned(ScanColumn):
    """The name, in a plan, of the source's column `label`.

    Attributes:
        stored: Its type in the source.
        kind: The `plain_type` that its values are cast to.
        dtype: Its pandas dtype. NumPy integers and bool keep their nulls under a mask.
        is_filled: Whether the source has said that it has no null, and its dtype relies on that.
        is_short: Whether these are decimals whose digits fit an int64, as which they are loaded.
    """

    label: str
    stored: pa.DataType
    kind: pa.DataType
    dtype: Dtype
    is_filled: bool = False
    is_short: bool = False

    def target(self) -> Target | None:
        storage, kind = storage_of(self.dtype), self.dtype.kind
        if storage is Storage.CATEGORY and is_bytes(self.kind):
            return Target(self.kind, categories=self._categories, code_dtype=self.type.dtype)
        if storage is Storage.MASKED and kind == "f":  # An option says whether NaN is missing.
            return None
        if storage is not Storage.ARROW and not self._is_held_as_stored:
            return None
        sentinel = storage in (Storage.NUMPY, Storage.TIME) and kind in "fmM"
        return Target(self.kind, sentinel, self.is_short, self.is_filled)

    @property
    def _is_held_as_stored(self) -> bool:
        if isinstance(self.dtype, pd.DatetimeTZDtype):
            return np.dtype(f"M8[{self.dtype.unit}]") == value_dtype(self.kind)
        held = getattr(self.dtype, "numpy_dtype", self.dtype)
        return isinstance(held, np.dtype) and held == value_dtype(self.kind)

    @property
    def type(self) -> Type:
        return Type(column_dtype(self.dtype), not self.is_filled)

    @property
    def keeps_order(self) -> bool:
        return storage_of(self.dtype) not in (Storage.CATEGORY, Storage.OPAQUE)

    def load_bounds(self, bounds: pa.Array) -> Loaded:
        values = pa.chunked_array([bounds])
        return replace(self, is_filled=False, is_short=False).prepare(
            values, HOST, is_shared=False
        )()

    def prepare(self, values: pa.ChunkedArray, space: Space, *, is_shared: bool) -> Loader:
        # An empty chunk from a stream may start beyond its buffers, which pyarrow cannot join.
        values = pa.chunked_array([chunk for chunk in values.chunks if len(chunk)], values.type)
        if self.is_filled and values.null_count:
            raise OSError(f"the column {self.label!r} has nulls, though its source says otherwise")
        storage = storage_of(self.dtype)
        if storage is Storage.OPAQUE:
            raise UnsupportedError(f"values of type {self.kind}")
        if storage is Storage.CATEGORY:
            return _fixed(from_pandas(self._categorical(values)), space)
        if is_bytes(self.kind) and _is_coded(values):
            return _coded(values, space)
        if values.type != self.kind and not (is_bytes(values.type) and is_bytes(self.kind)):
            values = values.cast(self.kind)
        if self.is_short:
            return _fixed(_lower_halves(values), space)
        if is_bytes(self.kind):
            return partial(load, from_arrow(values), space)
        if storage is not Storage.ARROW and not isinstance(self.dtype, np.dtype):
            return _fixed(self._as_in_pandas(values), space, copies=is_shared)
        if storage is not Storage.ARROW and self.dtype.kind in "fmM":
            numbers = from_arrow(values)
            if not isinstance(numbers, FixedColumn):  # Arrow puts NaN and NaT for the nulls.
                numbers = FixedColumn(values.to_numpy())
            return _fixed(replace(numbers, sentinel=True), space, copies=is_shared)
        copies = is_shared and storage is not Storage.ARROW
        return _fixed(from_arrow(values), space, copies=copies)

    def _as_in_pandas(self, values: pa.ChunkedArray) -> FixedColumn:
        """Let pandas convert to an extension dtype, without relying on its private names."""
        array, dtype = self.dtype.__from_arrow__(values), self.type.dtype
        if storage_of(self.dtype) is Storage.TIME:
            return FixedColumn(array.asi8.view(dtype), sentinel=True)
        return FixedColumn(array.to_numpy(dtype, na_value=0), ~array.isna())

    @cached_property
    def _categories(self) -> pa.Array:
        return pa.array(self.dtype.categories).cast(self.kind)

    def _categorical(self, values: pa.ChunkedArray) -> Values:
        codes = pa.chunked_array(self._codes(values), pa.int32()).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, dtype=self.dtype, validate=False)

    def _codes(self, values: pa.ChunkedArray) -> list[pa.Array]:
        if isinstance(self.kind, pa.BaseExtensionType):  # Only pandas can hash these.
            find = self.dtype.categories.get_indexer_for
            return [
                pa.array(find(chunk.dictionary.to_pandas()), pa.int32()).take(chunk.indices)
                for chunk in values.chunks
            ]
        values = values.dictionary_encode()
        if values.num_chunks > 1 and not any(each.dictionary.null_count for each in values.chunks):
            # Each look-up hashes all the categories, so there should be few.
            values = values.cast(pa.dictionary(pa.int32(), self.kind))
            values = pa.chunked_array([values.combine_chunks()])
        return [
            pc.index_in(chunk.dictionary.cast(self.kind), self._categories).take(chunk.indices)
            for chunk in values.chunks
        ]


def _fixed(column: Column, space: Space, *, copies: bool = False) -> Callable[[], FixedColumn]:
    """Prepare fixed-width values. On the host they end up in memory that may be written to."""

    def loaded(column: Column) -> FixedColumn:
        result = load(column, space)
        assert isinstance(result, FixedColumn)
        if isinstance(result.values, np.ndarray) and (copies or not result.values.flags.writeable):
            return replace(result, values=HOST.concatenate([result.values]))
        return result

    if not isinstance(space, Gpu) or not isinstance(column, FixedColumn):
        return partial(loaded, column)
    upload = stage(space, np.asarray(column.values))
    validity, sentinel = column.validity, column.sentinel
    return lambda: loaded(FixedColumn(upload(), validity, sentinel))


def _lower_halves(decimals: pa.ChunkedArray) -> FixedColumn:
    column = from_arrow(decimals if decimals.num_chunks == 1 else decimals.combine_chunks())
    bare = column.column if isinstance(column, MaskedColumn) else column
    assert isinstance(bare, FixedColumn)
    return FixedColumn(np.asarray(bare.values).view(np.int64)[::2], _validity(decimals))


def _validity(values: pa.ChunkedArray) -> np.ndarray | None:
    return values.is_valid().to_numpy() if values.null_count else None


def _is_coded(values: pa.ChunkedArray) -> bool:
    """Whether these are dictionary arrays of few strings, none of them null."""
    if not (pa.types.is_dictionary(values.type) and is_bytes(values.type.value_type)):
        return False
    dictionaries = [chunk.dictionary for chunk in values.chunks]
    is_short = sum(map(len, dictionaries)) <= _MOST_CODED
    return is_short and not any(each.null_count for each in dictionaries)


def _coded(values: pa.ChunkedArray, space: Space) -> Loader:
    # Few calls of pyarrow, each for all chunks: after each this thread must wait for the GIL.
    whole = values.cast(pa.dictionary(pa.int32(), pa.large_binary())).combine_chunks()
    words = whole.dictionary.to_pylist() or [b""]
    # Sorted, so that the codes are ranks, and pieces with the same strings have the same codes.
    dictionary, table = ranked(words)
    indices = whole.indices.fill_null(0) if whole.null_count else whole.indices
    codes = pc.take(table, indices, boundscheck=False).to_numpy()
    loader = _fixed(FixedColumn(codes, _validity(values)), space)
    return lambda: CodedStrings((loaded := loader()).values, dictionary, loaded.validity)

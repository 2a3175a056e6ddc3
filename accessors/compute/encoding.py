"""Distinct values, dictionaries and run ends. Floats are the same only if their bits are."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...execute.apply import apply
from ...execute.costs import GATHER_BYTE, STREAM_BYTE
from ...plan.nodes import Aggregate, Source
from ...table.columns.chunks import running_total
from ...table.columns.gather import gather
from ...table.columns.layouts import FixedColumn, Loaded
from ...table.groupby.aggregate import factorize
from ...table.keys.distinct import first_rows
from ...table.keys.run_ends import decode_runs, encode_runs
from ...table.scalar.arithmetic import cast
from ...table.specs import Equality, Grouping, Reduction
from . import gains
from .calls import replaces
from .inputs import Data, Values, as_array, chunks_of, has_views, require_values, shaped_like
from .layouts import array_of, as_dictionary, stored
from .payload import collect_only

BY_FIRST_APPEARANCE = Grouping(sort=False, drop_missing=False, equality=Equality.BITS)

_MASK = 1


def _loses_nulls(values: Data) -> bool:
    """pyarrow hashes string views, but gives an empty string for a null among them."""
    return isinstance(values, Values) and values.null_count > 0 and has_views(values)


@replaces(pc.unique, gains.HASHING, _loses_nulls)
def unique(sample: pa.Array, values: Values) -> pa.Array:
    """The distinct values, null among them, in order of first appearance."""

    def distinct(column: Loaded) -> list[Loaded]:
        return [gather(column, first_rows([column], Equality.BITS))]

    column, restore = stored(values)
    return as_array(restore(*apply(distinct, [column], 0, GATHER_BYTE)))


@replaces(pc.value_counts, gains.HASHING, _loses_nulls)
def value_counts(sample: pa.StructArray, values: Values) -> pa.StructArray:
    """Each distinct value with its count, in order of first appearance."""
    column, restore = stored(values)
    source, counting = Source({"values": column}, len(values)), ("values", Reduction("size"))
    plan = Aggregate(source, ("values",), {"counts": counting}, BY_FIRST_APPEARANCE)
    found, counts = collect_only(plan, "values", "counts").columns.values()
    children = [as_array(restore(found)), array_of(counts, pa.int64())]
    return pa.StructArray.from_arrays(children, ["values", "counts"])


@replaces(pc.dictionary_encode, gains.HASHING, _loses_nulls)
def dictionary_encode(sample: Values, values: Values, null_encoding_behavior: int = _MASK) -> Any:
    """All chunks share one dictionary, in order of first appearance."""
    if pa.types.is_dictionary(values.type):
        return values
    masks_nulls = null_encoding_behavior == _MASK

    def encode(column: Loaded) -> list[Loaded]:
        codes, rows = factorize([column], Grouping(False, masks_nulls, Equality.BITS))
        indices = FixedColumn(codes, column.validity if masks_nulls else None)
        return [cast(indices, np.dtype(np.int32)), gather(column, rows)]

    column, restore = stored(values)
    indices, found = apply(encode, [column], 4 * len(values), GATHER_BYTE)
    encoded = as_dictionary(array_of(indices, pa.int32()), as_array(restore(found)), sample.type)
    if isinstance(values, pa.Array):
        return encoded
    cuts = pairwise(running_total(filter(None, map(len, values.chunks))))
    return pa.chunked_array([encoded[start:stop] for start, stop in cuts], encoded.type)


@replaces(pc.run_end_encode, gains.ENCODING_RUNS)
def run_end_encode(sample: Values, values: Values, run_end_type: pa.Scalar | None = None) -> Values:
    """As in pyarrow, a run ends where its chunk does."""
    ends = sample.type.run_end_type
    end_type = ends.to_pandas_dtype()

    def encode(chunk: pa.Array) -> pa.Array:
        if len(chunk) > (most := np.iinfo(end_type).max):
            raise pa.ArrowInvalid(
                f"Cannot run-end encode Arrays with more elements than the run end type can hold: "
                f"{most}"
            )
        column, restore = stored(chunk)
        found = apply(lambda rows: encode_runs(rows, end_type), [column], 0, STREAM_BYTE)
        children = [array_of(FixedColumn(found[0]), ends), as_array(restore(found[1]))]
        # Unlike that of RunEndEncodedArray, this one does not go through the runs to check them.
        return pa.Array.from_buffers(sample.type, len(chunk), [None], 0, 0, children)

    chunks = chunks_of(require_values(values))
    return shaped_like(values, [pa.chunked_array(list(map(encode, chunks)), sample.type)])


@replaces(pc.run_end_decode, gains.DECODING_RUNS)
def run_end_decode(sample: Values, runs: Values) -> Values:
    """Repeat the value of each run."""

    def decode(chunk: pa.RunEndEncodedArray) -> list[pa.Array]:
        first, count = chunk.find_physical_offset(), chunk.find_physical_length()
        ends = FixedColumn(chunk.run_ends.to_numpy()[first : first + count])
        column, restore = stored(chunk.values.slice(first, count))
        size = len(chunk) * column.nbytes // max(count, 1)

        def repeat(ends: FixedColumn, values: Loaded) -> list[Loaded]:
            return [decode_runs(ends.values, values, chunk.offset, len(chunk))]

        (values,) = apply(repeat, [ends, column], size, GATHER_BYTE)
        return restore(values).chunks

    chunks = [piece for chunk in chunks_of(runs) for piece in decode(chunk)]
    return shaped_like(runs, [pa.chunked_array(chunks, runs.type.value_type)])

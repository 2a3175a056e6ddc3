"""Arrow types that are stored as a simpler one: dictionaries, extensions, nulls and the like."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...io.arrow_columns import from_arrow, has_column, to_arrow
from ...runtime.errors import UnsupportedError
from ...runtime.memory.spaces import HOST
from ...table.columns.layouts import Column, FixedColumn, Loaded
from .inputs import Values, as_array, chunks_of


class Stored(NamedTuple):
    """A column whose rows are equal where the values' are, and the way back to their type."""

    column: Column
    restore: Callable[[Loaded], pa.ChunkedArray]


def stored(values: Values, unify: bool = True) -> Stored:
    """Describe values as one column. A dictionary's is its indices; all others keep their order.

    Args:
        values: Of any type that is not nested.
        unify: Whether chunks with different dictionaries get a common one, or are declined.
    """
    kind, types = values.type, pa.types
    if has_column(kind):
        return Stored(from_arrow(values), partial(to_arrow, arrow_type=kind))
    if isinstance(kind, pa.BaseExtensionType):
        return _through(values, lambda chunk: chunk.storage, kind.wrap_array, unify)
    if types.is_dictionary(kind):
        values = with_one_dictionary(values, unify)
        wrap = partial(as_dictionary, dictionary=chunks_of(values)[0].dictionary, kind=kind)
        return _through(values, lambda chunk: chunk.indices, wrap)
    if types.is_decimal32(kind) or types.is_decimal64(kind):
        digits = pa.int32() if types.is_decimal32(kind) else pa.int64()
        return _through(values, lambda chunk: chunk.view(digits), lambda chunk: chunk.view(kind))
    if kind.id == pa.binary(1).id:
        return _through(values, lambda c: c.cast(pa.large_binary()), lambda c: c.cast(kind))
    if types.is_null(kind):
        nothing = HOST.zeros(len(values), np.bool_)
        return Stored(FixedColumn(nothing, nothing), lambda c: pa.chunked_array([pa.nulls(len(c))]))
    raise UnsupportedError(f"values of type {kind}")


def with_one_dictionary(values: Values, unify: bool = True) -> Values:
    """Return dictionary values whose chunks all have the same dictionary."""
    first, *others = (chunk.dictionary for chunk in chunks_of(values))
    # To `equals` the two zeros are one value, and NaN is none.
    if pa.types.is_floating(first.type):
        bits = pa.binary(first.type.byte_width)
        first, others = first.view(bits), [other.view(bits) for other in others]
    if all(map(first.equals, others)):
        return values
    if not unify:
        raise UnsupportedError("chunks with different dictionaries")
    try:
        return values.unify_dictionaries()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise UnsupportedError(f"dictionaries that cannot be unified: {error}") from error


def as_dictionary(indices: pa.Array, dictionary: pa.Array, kind: pa.DataType) -> pa.Array:
    """Wrap indices that are known to be in range."""
    return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=kind.ordered, safe=False)


def array_of(column: Loaded, kind: pa.DataType) -> pa.Array:
    """Wrap a host column as one array."""
    return as_array(to_arrow(column, kind))


def _through(values: Values, unwrap: Callable, wrap: Callable, unify: bool = True) -> Stored:
    inner = stored(pa.chunked_array(list(map(unwrap, chunks_of(values)))), unify)

    def restore(column: Loaded) -> pa.ChunkedArray:
        return pa.chunked_array(list(map(wrap, inner.restore(column).chunks)), values.type)

    return Stored(inner.column, restore)

"""Looking values up in a set. Floats match by their bits, and a null matches a null."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...execute.apply import apply
from ...execute.costs import GATHER_BYTE
from ...runtime.errors import UnsupportedError
from ...table.columns.layouts import FixedColumn, Loaded
from ...table.scalar import membership
from ...table.specs import Equality
from ..dispatch.dispatcher import dispatch
from . import gains
from .calls import arrow_call, settings_of
from .inputs import Values, as_array, as_arrow, require_values, sample_of, shaped_like
from .layouts import array_of, stored
from .payload import decoded
from .selection import drop_null

_SKIP = 1


def _lookup(theirs: Any, native: Callable[[Values, pa.Array, bool], Loaded]) -> Callable[..., Any]:
    @functools.wraps(theirs)
    def call(values: Any, /, *args: Any, memory_pool: Any = None, **kwargs: Any) -> Any:
        if isinstance(values, pc.Expression):
            return theirs(values, *args, **kwargs)

        def run(_: None, values: Values) -> Values:
            members, skip_nulls = _arguments(*args, **kwargs)
            if not isinstance(members, Values):
                theirs(sample_of(values), *args, **kwargs)
                raise UnsupportedError("a value set that is not an array")
            sample = theirs(sample_of(values), sample_of(members))
            values = decoded(require_values(values))
            members = _as_type(as_array(decoded(members)), values.type)
            return shaped_like(sample, [array_of(native(values, members, skip_nulls), sample.type)])

        def original(values: Any) -> Any:
            return theirs(values, *args, **kwargs, memory_pool=memory_pool)

        data = as_arrow(values)
        # A sample with the whole value set would hash all of it, so `run` draws its own.
        return dispatch(
            arrow_call(theirs.__name__, [data], gains.STREAMING, run, original, sample=None)
        )

    return call


def _arguments(*args: Any, options: Any = None, **kwargs: Any) -> tuple[Any, bool]:
    """Return the value set and `skip_nulls`, or None for the set if pyarrow must judge them."""
    if isinstance(options, dict) and not args and not kwargs:
        return _arguments(**options)
    if isinstance(options, pc.SetLookupOptions) and not args and not kwargs:
        settings = settings_of(options)
        return settings["value_set"], settings["null_matching_behavior"] == _SKIP
    given = [*args, kwargs.pop("value_set")] if "value_set" in kwargs else args
    if options is not None or len(given) != 1 or kwargs.keys() - {"skip_nulls"}:
        return None, False
    return given[0], bool(kwargs.get("skip_nulls"))


def _as_type(members: pa.Array, kind: pa.DataType) -> pa.Array:
    """Cast the set to the values' type, where that loses nothing."""
    if members.type == kind or pa.types.is_null(members.type):
        return members.cast(kind)
    try:
        cast = members.cast(kind)
        if cast.cast(members.type).equals(members):
            return cast
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        pass
    raise UnsupportedError(f"a set of {members.type} that does not fit values of {kind}")


def _is_in(values: Values, members: pa.Array, skip_nulls: bool) -> Loaded:
    def look_up(column: Loaded, known: Loaded) -> list[Loaded]:
        return [membership.is_in(column, known, Equality.BITS)]

    columns = [stored(values).column, stored(drop_null(members) if skip_nulls else members).column]
    return apply(look_up, columns, len(values), GATHER_BYTE)[0]


def _index_in(values: Values, members: pa.Array, skip_nulls: bool) -> Loaded:
    is_valid = members.is_valid().to_numpy(zero_copy_only=False)
    first_null = int(is_valid.argmin()) if members.null_count and not skip_nulls else -1

    def look_up(column: Loaded, known: Loaded, places: FixedColumn) -> list[Loaded]:
        return [membership.index_in(column, known, places.values, first_null, Equality.BITS)]

    places = FixedColumn(np.flatnonzero(is_valid).astype(np.int32))
    columns = [stored(values).column, stored(drop_null(members)).column, places]
    return apply(look_up, columns, 5 * len(values), GATHER_BYTE)[0]


is_in = _lookup(pc.is_in, _is_in)
index_in = _lookup(pc.index_in, _index_in)

"""`Table.join`. Null keys match nothing, and float keys match by their bits."""

from collections.abc import Sequence
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from ...execute.collect import collect
from ...io.arrow_columns import has_column
from ...plan.interning import Name
from ...plan.nodes import Join, Pick, Source
from ...runtime.errors import UnsupportedError
from ...table.join.join import Joining, Kind
from ...table.specs import Equality
from ..dispatch.dispatcher import dispatch
from ..dispatch.refusals import in_column
from . import gains
from .calls import arrow_call
from .inputs import (
    Tabular,
    Values,
    as_arrow,
    as_table,
    counted_types,
    has_views,
    position_of,
    sample_of,
)
from .layouts import stored
from .payload import Payload, decoded

Side = Literal["left", "right"]

_KINDS: dict[str, Kind] = {
    "inner": "inner",
    "left outer": "left",
    "right outer": "right",
    "full outer": "outer",
    "left semi": "left_semi",
    "right semi": "right_semi",
    "left anti": "left_anti",
    "right anti": "right_anti",
}


def join(
    left_table: Any,
    right_table: Any,
    keys: str | Sequence[str],
    right_keys: str | Sequence[str] | None = None,
    join_type: str = "left outer",
    left_suffix: str | None = None,
    right_suffix: str | None = None,
    coalesce_keys: bool = True,
    use_threads: bool = True,
    filter_expression: pc.Expression | None = None,
) -> pa.Table:
    """Return `left_table.join(right_table, ...)`, for tables, batches or PyCapsule objects.

    As in pyarrow, the order of the rows is not promised. Columns that are not keys may be nested.
    """
    right_keys = keys if right_keys is None else right_keys
    named = [
        list(each) if isinstance(each, list | tuple) else [each] for each in (keys, right_keys)
    ]
    naming = join_type, left_suffix, right_suffix, coalesce_keys

    def original(left: pa.Table, right: Any) -> pa.Table:
        return left.join(right, *named, *naming, use_threads, filter_expression)

    def native(sample: pa.Table, left: pa.Table, right: pa.Table) -> pa.Table:
        if filter_expression is not None:
            raise UnsupportedError("a filter expression in a join")
        pairs = [(position_of(left, a), position_of(right, b)) for a, b in zip(*named, strict=True)]
        columns = _joined(left, right, pairs, _KINDS[join_type], coalesce_keys)
        fields = [old.with_type(new.type) for old, new in zip(sample.schema, columns, strict=True)]
        return pa.Table.from_arrays(columns, schema=pa.schema(fields))

    def sample(table: pa.Table) -> pa.Table:
        """pyarrow refuses to carry nested columns, so it is shown flat ones in their place."""
        table = sample_of(table)
        for at, field in enumerate(table.schema):
            if field.type.num_fields and field.name not in (*named[0], *named[1]):
                flat = pa.nulls(len(table), pa.int8())
                table = table.set_column(at, field.with_type(flat.type), flat)
        return table

    left, right = as_table(left_table), as_arrow(right_table)
    tables = [left, as_table(right) if isinstance(right, Tabular) else right]
    return dispatch(
        arrow_call(
            "join",
            tables,
            gains.JOINING,
            native,
            original,
            sample=sample,
            pyarrow_fails=_pyarrow_refuses,
        )
    )


def _pyarrow_refuses(table: pa.Table) -> bool:
    return has_views(table) or any(kind.num_fields for kind, _ in counted_types(table))


class _Side:
    """A table in a join: its plan, the columns that the result keeps, and its keys' names."""

    def __init__(self, side: Side, table: pa.Table, keys: Sequence[int], dropped: Sequence[int]):
        kept = [at for at in range(table.num_columns) if at not in dropped]
        self.payload = Payload([table.column(at) for at in kept], len(table), side)
        self.picks = {name: Pick(side, name) for name in self.payload.columns}
        self.keys: list[Name] = []
        columns = dict(self.payload.columns)
        for at in keys:
            if at in kept and has_column(table.column(at).type):
                self.keys.append((side, kept.index(at)))
            else:
                self.keys.append((side, "key", at))
                label, values = table.field(at).name, decoded(table.column(at))
                columns[self.keys[-1]] = in_column(label, stored, values).column
        self.source = Source(columns, len(table))
        self.row_bytes = sum(c.nbytes for c in self.payload.columns.values()) // max(len(table), 1)


def _joined(
    left: pa.Table, right: pa.Table, pairs: list[tuple[int, int]], kind: Kind, coalesce: bool
) -> list[Values]:
    """Return the result's columns: those kept of the left table, then of the right one."""
    left_keys, right_keys = zip(*pairs, strict=True)
    dropped: tuple[Sequence[int], Sequence[int]] = (), ()
    if kind in ("left_semi", "left_anti"):
        dropped = (), range(right.num_columns)
    elif kind in ("right_semi", "right_anti"):
        dropped = range(left.num_columns), ()
    elif coalesce:
        dropped = (left_keys, ()) if kind == "right" else ((), right_keys)
    a, b = _Side("left", left, left_keys, dropped[0]), _Side("right", right, right_keys, dropped[1])
    keys, picks = tuple(zip(a.keys, b.keys, strict=True)), a.picks | b.picks
    if coalesce and kind == "outer":
        if not all(name in picks for name in a.keys):
            raise UnsupportedError("coalescing keys of this type")
        picks |= {name: Pick("either", name, other) for name, other in keys}
    joining = Joining(kind, missing_matches=False, equality=Equality.BITS)
    result = collect(Join(a.source, b.source, keys, picks, joining, a.row_bytes + b.row_bytes))
    return a.payload.arrays(result) + b.payload.arrays(result)

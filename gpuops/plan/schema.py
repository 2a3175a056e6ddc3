"""The type of every column of every step."""

from collections.abc import Mapping, MutableMapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ..io.scan_columns import ScanColumn
from ..table.columns.operands import BOOL, INT64
from ..table.columns.types import TEXT, Type, type_of
from ..table.groupby.aggregations import aggregation_of
from ..table.specs import Reduction
from .dag import Expression, Node, parts_of, postorder
from .expressions import (
    Call,
    CallOnSubquery,
    InSubquery,
    Literal,
    Reference,
    RowNumber,
    RowOfSubquery,
    ScalarSubquery,
)
from .interning import Name
from .nodes import Aggregate, Concat, Extend, HostStep, Join, Project, Scan, Source, Stack, Zip

Schema = Mapping[Name, Type]

_POSITION = Type(INT64, False)
# A rule that asks at every step would otherwise take quadratic time.
_schemas: WeakKeyDictionary[Node, Schema] = WeakKeyDictionary()


def schema_of(plan: Node) -> Schema:
    """Return the columns that a plan gives, in order, with their types."""
    return _filled_in(plan, {})


def pruned_schema_of(plan: Node) -> Schema:
    """As `schema_of`, but remembered. Until it is pruned, a source may gain and lose columns."""
    return _filled_in(plan, _schemas)


def _filled_in(plan: Node, known: MutableMapping[Node, Schema]) -> Schema:
    if plan not in known:
        for step in postorder([plan], lambda each: [i for i in each.inputs if i not in known]):
            known[step] = _schema(step, known)
    return known[plan]


def _schema(step: Node, known: Mapping[Node, Schema]) -> Schema:
    match step:
        case Source():
            return {name: type_of(column) for name, column in step.columns.items()}
        case Scan():
            return {n: n.type if isinstance(n, ScanColumn) else _POSITION for n in step.columns}
    before = known[step.children[0]]
    match step:
        case Project():
            types = _types(list(step.expressions), before, known)
            made = {name: types[each] for name, each in step.columns.items()}
            return {**before, **made} if isinstance(step, Extend) else made
        case Aggregate():
            return {key: before[key] for key in step.keys} | {
                name: _of_reduction(how, *(before.get(n, _POSITION) for n in (source, how.other)))
                for name, (source, how) in step.reductions.items()
            }
        case Join():
            return _of_join(step, before, known[step.right])
        case Zip():
            return {**before, **known[step.right]}
        case Concat():
            return {name: Type(each.dtype) for name, each in before.items()}
        case Stack():
            stacked = {name: Type(before[parts[0]].dtype) for name, parts in step.columns.items()}
            return {**before, **stacked, step.turn: _POSITION}
        case HostStep():
            return {name: Type(before[name].dtype) for name in step.columns}
    return before


def _of_reduction(how: Reduction, values: Type, other: Type) -> Type:
    kind = aggregation_of(how)
    dtype = None if values.dtype is None else kind.dtype(how, values.dtype, other.dtype)
    return Type(dtype, kind.least(how) > 0 or not how.skip_missing)


def _of_join(join: Join, left: Schema, right: Schema) -> Schema:
    def picked(side: str, name: Name) -> Type:
        if side in ("sides", "places"):
            return _POSITION if side == "places" else Type(np.dtype(np.int8), False)
        own = (right if side == "right" else left)[name]
        has_every_row = join.joining.kind == "inner" or join.joining.kind.startswith(side)
        return own if has_every_row else Type(own.dtype)

    return {name: picked(pick.side, pick.name) for name, pick in join.columns.items()}


def _types(
    expressions: Sequence[Expression], columns: Schema, known: Mapping[Node, Schema]
) -> dict[Expression, Type]:
    types: dict[Expression, Type] = {}
    for part in parts_of(*expressions):
        operands = [types[each] for each in part.operands]
        match part:
            case Reference():
                types[part] = columns[part.name]
            case Call() | CallOnSubquery():
                types[part] = part.function.result(operands, part.options)
            case Literal(value):
                types[part] = Type(getattr(value, "dtype", TEXT), bool(value != value))
            case RowNumber():
                types[part] = _POSITION
            case InSubquery():
                types[part] = Type(BOOL, False)
            case RowOfSubquery():
                types[part] = Type(known[part.plan][part.names[0]].dtype)
            case ScalarSubquery(example=example):
                types[part] = Type(_types([example], dict(enumerate(operands)), {})[example].dtype)
            case _:
                types[part] = Type(None)
    return types

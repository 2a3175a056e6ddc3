"""Putting the results of subqueries in their place, once their plans have run."""

from collections.abc import Mapping
from operator import attrgetter

from ..plan.dag import Expression, Node, transformer
from ..plan.expressions import (
    CallOnSubquery,
    InSubquery,
    RowOfSubquery,
    ScalarSubquery,
    call,
    substituting,
)
from ..runtime.memory.spaces import HOST
from ..table.columns.loading import load
from ..table.scalar.lookup import LOOKUP, LOOKUP_OR_MISSING
from ..table.scalar.membership import IS_IN
from .batch import Batch


def with_results(step: Node, results: Mapping[Node, Batch]) -> Node:
    """Return the step without subqueries."""

    def answered(part: Expression) -> Expression:
        match part:
            case InSubquery(names=[name]):
                return call(IS_IN, *part.operands, results[part.plan].read(name), part.equality)
            case RowOfSubquery(names=[name]):
                function = LOOKUP_OR_MISSING if part.may_lack else LOOKUP
                return call(function, *part.operands, results[part.plan].read(name))
            case CallOnSubquery():
                columns = map(results[part.plan].read, part.names)
                return call(part.function, *part.operands, *columns, *part.options)
            case ScalarSubquery():
                row = {name: load(results[part.plan].read(name), HOST) for name in part.names}
                return substituting(dict(enumerate(part.operands)))(part.bind(row))
        return part

    return step.with_expressions(transformer(answered, attrgetter("subplans")))

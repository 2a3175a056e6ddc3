"""`query` and `eval`."""

from collections import ChainMap
from dataclasses import replace
from typing import Any

from ....plan.dag import parts_of
from ....plan.expressions import Call
from ....runtime.errors import UnsupportedError
from ....table.scalar.patterns.finding import COUNT_MATCHES
from ....table.scalar.patterns.testing import HAS_MATCH
from ...dispatch.refusals import bad_argument, require_among, require_no_more
from ..expressions.assignment import as_series, with_column
from ..expressions.logic import truth
from ..expressions.syntax import parse, statements
from ..expressions.terms import Term
from ..expressions.translate import translate
from ..frames.frame import Frame
from ..registry import method
from .filtering import keep_where


@method("DataFrame")
def query(frame: Frame, expr: Any, **options: Any) -> Frame:
    """Keep the rows for which an expression over columns and `@variables` is true."""
    variables = _variables(expr, **options)
    condition, _ = translate(parse(expr), frame, variables)
    result = keep_where(frame, truth(condition).expression)
    return replace(result, no_gain=why_no_gain(frame, condition))


@method("DataFrame", name="eval")
def evaluate(frame: Frame, expr: Any, **options: Any) -> Frame:
    """Compute an expression as a Series, or lines of `label = expression` as columns."""
    variables = _variables(expr, **options)
    lines, no_gain = statements(expr), None
    for label, syntax in lines:
        value, name = translate(syntax, frame, variables)
        no_gain = no_gain or why_no_gain(frame, value)
        if label is not None:
            frame = with_column(frame, label, value)
        elif len(lines) == 1 and isinstance(value, Term):
            frame = as_series(frame, value, name)
        else:
            raise UnsupportedError("a constant, or several lines of which one assigns nothing")
    return replace(frame, no_gain=no_gain)


def why_no_gain(frame: Frame, *values: Any) -> str | None:
    """Return why pandas would compute terms over this frame faster, if it would."""
    on_host = {field.name for field in frame.fields if field.on_host}
    if not on_host:
        return None
    converting = [
        each.expression
        for each in values
        if isinstance(each, Term) and each.expression.reads & on_host
    ]
    calls = (part.function for part in parts_of(*converting) if isinstance(part, Call))
    if converting and {HAS_MATCH, COUNT_MATCHES}.isdisjoint(calls):  # Those make up for it.
        return "Python strings take longer to convert than to compare"
    return None


def _variables(
    expr: Any,
    *,
    parser: Any = "pandas",
    engine: Any = None,
    local_dict: Any = None,
    global_dict: Any = None,
    resolvers: Any = None,
    **others: Any,
) -> ChainMap[str, Any]:
    """Check the arguments that `query` and `eval` share, and return the scope of `@`."""
    if not isinstance(expr, str):
        raise UnsupportedError("an expression that is not a string")
    require_among(("pandas",), parser=parser)
    require_among((None, "python"), engine=engine)
    if resolvers:
        raise bad_argument("resolvers", resolvers)
    require_no_more((), others)
    return ChainMap(local_dict or {}, global_dict or {})

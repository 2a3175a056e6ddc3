"""`query`."""

from collections import ChainMap
from dataclasses import replace
from types import FrameType
from typing import Any

from ...runtime.errors import UnsupportedError
from ..frame import Frame
from ..query.syntax import parse, variable_names
from ..query.translate import predicate
from ..registry import adapter, method
from .filtering import MIN_ROWS, keep_where


@adapter("query", "eval")
def with_variables(
    caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Fix the scope of `@variables` to the caller's, which pandas would look for among ours."""
    kwargs = dict(kwargs)
    for _ in range(kwargs.pop("level", 0)):
        if caller.f_back is None:
            raise ValueError("`level` is deeper than the call stack")
        caller = caller.f_back
    local_dict, global_dict = kwargs.get("local_dict"), kwargs.get("global_dict")
    scope = ChainMap(
        caller.f_locals if local_dict is None else local_dict,
        caller.f_globals if global_dict is None else global_dict,
    )
    text = args[0] if args else kwargs.get("expr")
    names = variable_names(text) if isinstance(text, str) else ()
    # The variables that the text names are set apart, for they count as the call's arguments.
    used = {name: scope[name] for name in names if name in scope}
    return kwargs | {"local_dict": used, "global_dict": scope}


@method("DataFrame", min_rows=MIN_ROWS)
def query(
    frame: Frame,
    expr: Any,
    *,
    parser: Any = "pandas",
    engine: Any = None,
    local_dict: Any,
    global_dict: Any,
    resolvers: Any = None,
) -> Frame:
    """Keep the rows for which an expression over columns and `@variables` is true."""
    if not isinstance(expr, str):
        raise UnsupportedError("a query that is not a string")
    if parser != "pandas" or engine not in (None, "python") or resolvers:
        raise UnsupportedError("another `parser`, `engine` or `resolvers`")
    condition = predicate(parse(expr), frame, ChainMap(local_dict, global_dict))
    result = keep_where(frame, condition)
    if condition.reads() & {field.name for field in result.fields if field.on_host}:
        return replace(result, no_gain="Python strings take longer to convert than to compare")
    return result

"""Rewrites of some methods' keywords, which are applied whoever then runs the call.

Each takes the caller's stack frame, the arguments and the keywords, and returns new keywords.
"""

from collections import ChainMap
from types import FrameType
from typing import Any

from .expressions.syntax import check_size, variable_names

SORT_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


def stably(caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Ask for a stable sort, so that the order of ties does not depend on who sorts."""
    is_positional = len(args) > 1
    if is_positional or "stable" in kwargs or kwargs.get("kind") not in SORT_KINDS:
        return kwargs
    return kwargs | {"kind": "stable"}


def with_variables(
    caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Fix the scope of `@variables` to the caller's, which pandas would look for among ours."""
    kwargs = dict(kwargs)
    for _ in range(kwargs.pop("level", 0)):
        if caller.f_back is None:
            raise ValueError("`level` is deeper than the call stack")
        caller = caller.f_back
    text = args[0] if args else kwargs.get("expr")
    text = text if isinstance(text, str) else ""
    check_size(text)
    names = variable_names(text)
    local_dict, global_dict = kwargs.get("local_dict"), kwargs.get("global_dict")
    if local_dict is None:  # Python may keep what it shows here alive until the caller returns.
        local_dict = caller.f_locals if names or "@" in text else {}
    scope = ChainMap(
        local_dict,
        caller.f_globals if global_dict is None else global_dict,
    )
    # The variables that the text names are set apart, for they count as the call's arguments.
    used = {name: scope[name] for name in names if name in scope}
    return kwargs | {"local_dict": used, "global_dict": scope}


ADAPTERS = dict.fromkeys(("sort_values", "sort_index", "argsort"), stably)
ADAPTERS |= dict.fromkeys(("query", "eval"), with_variables)

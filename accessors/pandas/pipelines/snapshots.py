"""A step's arguments as they are when it is written, safe from later changes."""

import copy
import re
from collections.abc import Mapping, MappingView, MutableMapping, MutableSequence, MutableSet
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

CONSTANTS = frozenset({str, int, float, bool, type(None)})
_MUTABLE = (MutableSequence, MutableSet, MutableMapping, pd.Grouper)
MOST_KEYS = 64  # A longer list holds values, and looking at each would slow every call.
_PATH = re.compile(r"@\s*(\w+(?:\s*\.\s*\w+)*)")


class Collectable:
    """A pipeline. pandas would take one for an array without labels, so it must never see one."""

    def collect(self) -> Any:
        """Return the result."""
        raise NotImplementedError


def collected(value: Any) -> Any:
    """Return the result of a pipeline, or of each in a list of keys. Anything else stays."""
    if type(value) is list and len(value) <= MOST_KEYS:
        return [each.collect() if isinstance(each, Collectable) else each for each in value]
    return value.collect() if isinstance(value, Collectable) else value


def snapshot(value: Any) -> Any:
    """Copy arrays and containers, and collect the pipelines in them.

    A pandas object shares its memory until one of them changes.
    """
    if type(value) in CONSTANTS:
        return value
    if isinstance(value, (pd.DataFrame, pd.Series, pd.Index)):
        return value.copy(deep=False)
    if type(value) in (list, tuple):
        return type(value)(
            value if CONSTANTS.issuperset(map(type, value)) else map(snapshot, value)
        )
    if isinstance(value, dict):
        same = copy.copy(value)  # which keeps a subclass's default for missing keys
        for key, each in value.items():
            if (held := snapshot(each)) is not each:
                same[key] = held
        return same
    if isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray):
        return value.copy()
    if isinstance(value, slice):
        return slice(*map(collected, (value.start, value.stop, value.step)))
    if isinstance(value, MappingView):
        return snapshot(list(value))  # type: ignore[call-overload]
    return copy.copy(value) if isinstance(value, _MUTABLE) else collected(value)


def variables(text: Any, scope: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `@variables` of a query, with the attributes that it names read now."""
    paths = _PATH.findall(text) if isinstance(text, str) else []
    names = [re.split(r"\s*\.\s*", path) for path in paths]
    return {name: _along(value, _after(name, names)) for name, value in scope.items()}


def _after(name: str, paths: list[list[str]]) -> list[list[str]]:
    return [path[1:] for path in paths if path[0] == name]


def _along(value: Any, paths: list[list[str]]) -> Any:
    if not paths or not all(paths) or not all(hasattr(value, path[0]) for path in paths):
        return snapshot(value)
    value = snapshot(value)
    names = {path[0] for path in paths}
    return SimpleNamespace(**{n: _along(getattr(value, n), _after(n, paths)) for n in names})

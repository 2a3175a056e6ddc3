"""Remembering the labels that pandas gives a result, since asking it takes longer than a query."""

import sys
from collections.abc import Callable, Hashable
from typing import Any

import pandas as pd

from ..internals import option_values

_MAX_TEMPLATES = 256
_templates: dict[Hashable, Any] = {}


def remembered(schema: tuple[Any, ...], rehearse: Callable[[], Any]) -> Any:
    """Return what pandas gave for this schema before, or else ask it now."""
    if (settings := pandas_settings()) is None:
        return rehearse()
    # Equality confuses the labels 1, 1.0 and True, which their text does not.
    key = schema, repr(schema), settings
    template = _templates.get(key)
    if template is None:
        if len(_templates) >= _MAX_TEMPLATES:
            _templates.clear()
        template = _templates[key] = rehearse()
    return template


def pandas_settings() -> Hashable | None:
    """Return all that may change what pandas makes of the same call, or None if that is unknown."""
    values = option_values()
    return values and ("numexpr" in sys.modules, values)


def is_plain(origin: Any) -> bool:
    """Whether a pandas object has no class, `attrs` or `flags` of its own to pass on."""
    is_bare = type(origin) in (pd.DataFrame, pd.Series) and not origin.attrs
    return is_bare and origin.flags.allows_duplicate_labels


def text_labels(columns: pd.Index) -> tuple[Any, ...] | None:
    """Return the schema of an unnamed index of strings, or None for any other."""
    if type(columns) is not pd.Index or columns.name is not None:
        return None
    labels = columns.tolist()
    return (columns.dtype, *labels) if all(type(each) is str for each in labels) else None

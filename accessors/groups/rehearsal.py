"""Learning the labels, class and `attrs` of a result from pandas itself."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .grouped import Grouped

_MAX_TEMPLATES = 256
_templates: dict[Hashable, Any] = {}


def remembered(schema: tuple[Any, ...], rehearse: Callable[[], Any]) -> Any:
    """Return what pandas gave for this schema before, which is much faster than asking again."""
    # Equality confuses the labels 1, 1.0 and True, which their text does not.
    key = schema, repr(schema)
    template = _templates.get(key)
    if template is None:
        if len(_templates) >= _MAX_TEMPLATES:
            _templates.clear()
        template = _templates[key] = rehearse()
    return template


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


def template_of(
    grouped: Grouped, positions: list[int], call: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Make the call in pandas on one row of zeros, for the result's labels, class and `attrs`."""
    frame = grouped.frame
    columns, origin = frame.columns, frame.template

    def rehearse() -> Any:
        sample = frame if columns is None else replace(frame, columns=columns.take(positions))
        obj = sample.wrap([np.zeros(1) for _ in positions], pd.RangeIndex(1))
        keys = [pd.Series([0], name=name) for name in grouped.key_names]
        groups = obj.groupby(keys)
        # A Series takes this only from the frame that it is chosen from.
        groups.as_index = grouped.as_index
        return getattr(groups, call)(*args, **kwargs)

    if not is_plain(origin):
        return rehearse()
    if columns is None:
        labels, axis = (frame.name,), None
    else:
        labels = tuple(columns[position] for position in positions)
        axis = (type(columns), columns.dtype, tuple(columns.names))
    names = (labels, tuple(grouped.key_names))
    return remembered((names, axis, grouped.as_index, call, repr((args, kwargs))), rehearse)

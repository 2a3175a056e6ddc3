"""Reading a call's arguments when it is written, since its tasks run only later."""

import copy
from collections.abc import KeysView, MutableSequence, MutableSet, ValuesView
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd


def snapshot(value: Any) -> Any:
    """Return a value that no later change to this container, or to one within it, will reach."""
    if type(value) in (list, tuple):
        return type(value)(map(snapshot, value))
    if isinstance(value, dict):
        mapping = copy.copy(value)  # A subclass may have defaults.
        for key, each in value.items():
            mapping[key] = snapshot(each)
        return mapping
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index | dd.DataFrame | dd.Series):
        return value.copy(deep=False)  # Both libraries copy on write.
    if isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray):
        return value.copy()
    if isinstance(value, KeysView | ValuesView):
        return list(value)
    return copy.copy(value) if isinstance(value, MutableSequence | MutableSet) else value

"""The sign of a zero among several keys: pandas labels all its groups by the column's first."""

from collections import ChainMap
from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd

from .exchange import keys_of
from .stages import Collection, Rows, each, meta_of, reduced

_Zeros = dict[Hashable, float]


def with_first_zeros(groups: Collection, frame: Collection, labels: list[Hashable]) -> Collection:
    """Relabel the groups of a frame, each of which has the zero of its own first row."""
    dtypes = keys_of(meta_of(frame), labels).dtypes
    floats = [
        label
        for label, dtype in zip(labels, dtypes, strict=True)
        if dtype.kind == "f" and not isinstance(dtype, pd.ArrowDtype)  # Arrow has two zeros.
    ]
    if len(labels) == 1 or not floats:
        return groups
    meta = meta_of(groups)
    found = each(partial(_first_zeros, floats), frame, meta=meta)
    return each(_relabelled, groups, reduced(found, _earliest, meta=meta), meta=meta)


def _first_zeros(labels: list[Hashable], rows: Rows) -> _Zeros:
    keys = zip(labels, keys_of(rows, labels).items(), strict=True)
    return {label: zero for label, (_, key) in keys for zero in key[_is_zero(key)].iloc[:1]}


def _earliest(parts: list[_Zeros]) -> _Zeros:
    return dict(ChainMap(*parts))


def _relabelled(groups: Rows, zeros: _Zeros) -> Rows:
    groups = groups.copy(deep=False)
    for label, zero in zeros.items():
        if label in (names := groups.index.names):
            levels, at = list(groups.index.levels), names.index(label)
            levels[at] = _with_zero(levels[at], zero)
            groups.index = groups.index.set_levels(levels, verify_integrity=False)
        elif groups.ndim == 2 and label in groups and groups[label].ndim == 1:
            groups[label] = _with_zero(groups[label], zero)
    return groups


def _with_zero(key: Rows, zero: float) -> Rows:
    return key.where(~_is_zero(key), zero) if key.dtype.kind == "f" else key


def _is_zero(key: Rows) -> np.ndarray:
    return key.to_numpy(float, na_value=np.nan) == 0

"""The reductions of a groupby that can give several rows a group: quantile, corr and cov."""

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ....table.specs import Reduction
from ...dispatch.refusals import bad_argument, require_among
from ..frames.arguments import as_count, as_int, numeric_positions
from ..frames.columns import number_dtype
from ..frames.fields import Field
from ..frames.frame import Frame
from ..groups.aggregation import ColumnReduction, Stacking, aggregate
from ..groups.grouped import Grouped
from ..internals import values_of
from ..registry import GROUPS, method

_INTERPOLATIONS = ("linear", "lower", "higher", "nearest", "midpoint")


@method(*GROUPS)
def quantile(
    grouped: Grouped, q: Any = 0.5, interpolation: Any = "linear", numeric_only: Any = False
) -> Frame:
    """Compute one quantile of each column, or several from one sort."""
    shares = np.asarray(q if isinstance(q, list | tuple | np.ndarray | pd.Index) else [q], object)
    is_valid = shares.ndim == 1 and all(
        isinstance(each, int | float | np.number) and 0 <= each <= 1 for each in shares
    )
    if not is_valid or not len(shares):
        raise bad_argument("q", q)
    require_among(list(_INTERPOLATIONS), interpolation=interpolation)
    positions = numeric_positions(grouped.frame, grouped.value_positions(), numeric_only)
    requests = [
        ColumnReduction(at, Reduction("quantile", q=float(share), interpolation=interpolation))
        for at in positions
        for share in shares
    ]
    if len(set(shares)) < len(shares):
        raise UnsupportedError("the same `q` twice")
    if pd.api.types.is_scalar(q):
        return aggregate(grouped, requests, "quantile")
    if not positions and not grouped.as_index:
        raise UnsupportedError("several quantiles of no column, whose labels pandas makes NaN")
    columns = np.arange(len(requests)).reshape(len(positions), len(shares)).tolist()
    stacking = Stacking(pd.Index(shares.astype(np.float64)), columns, positions)
    return aggregate(grouped, requests, "quantile", [0.5], stacking=stacking)


@method("DataFrameGroupBy", name="corr")
def correlations(
    grouped: Grouped, method: Any = "pearson", min_periods: Any = 1, numeric_only: Any = False
) -> Frame:
    """Compute each group's matrix of Pearson's correlations."""
    return _matrices(grouped, pairing("corr", min_periods, method=method), numeric_only)


@method("DataFrameGroupBy", name="cov")
def covariances(
    grouped: Grouped, min_periods: Any = None, ddof: Any = 1, numeric_only: Any = False
) -> Frame:
    """Compute each group's matrix of covariances."""
    if ddof != 1:
        raise UnsupportedError("a `ddof`, which pandas ignores in groups that lack a value")
    return _matrices(grouped, pairing("cov", min_periods), numeric_only)


@method("SeriesGroupBy")
def corr(grouped: Grouped, other: Any, method: Any = "pearson", min_periods: Any = None) -> Frame:
    """Compute each group's correlation with another Series."""
    return _with_series(grouped, pairing("corr", min_periods, method=method), other)


@method("SeriesGroupBy")
def cov(grouped: Grouped, other: Any, min_periods: Any = None, ddof: Any = 1) -> Frame:
    """Compute each group's covariance with another Series."""
    return _with_series(grouped, pairing("cov", min_periods, ddof=ddof), other)


def pairing(kind: str, min_periods: Any, ddof: Any = 1, method: Any = "pearson") -> Reduction:
    """Return the reduction for the arguments of `corr` or `cov`."""
    require_among(("pearson",), method=method)
    least = 0 if min_periods is None else max(as_int("min_periods", min_periods), 0)
    return Reduction(kind, least, ddof=as_count("ddof", ddof))


def _with_series(grouped: Grouped, how: Reduction, other: Any) -> Frame:
    _require_usual_layout(grouped)
    index = grouped.frame.source_index()
    if not isinstance(other, pd.Series) or not index.is_unique or not other.index.equals(index):
        raise UnsupportedError("`other` is not a Series with the same, distinct labels")
    paired = _paired(how, grouped.frame.attach(values_of(other)))
    return aggregate(grouped, [ColumnReduction(0, paired)], "mean")


def _matrices(grouped: Grouped, how: Reduction, numeric_only: Any) -> Frame:
    _require_usual_layout(grouped)
    frame = grouped.frame
    positions = numeric_positions(frame, grouped.value_positions(), numeric_only)
    assert frame.columns is not None
    labels = frame.columns.take(positions)
    if not positions or not grouped.group_keys or labels.dtype == object or not labels.is_unique:
        raise UnsupportedError("no columns, labels that are objects or repeat, or no `group_keys`")
    pairs = list(combinations_with_replacement(positions, 2))
    places = {pair: at for at, each in enumerate(pairs) for pair in (each, each[::-1])}
    requests = [ColumnReduction(a, _paired(how, frame.fields[b])) for a, b in pairs]
    stacking = Stacking(labels, [[places[a, b] for b in positions] for a in positions], positions)
    return aggregate(grouped, requests, "mean", stacking=stacking)


def _paired(how: Reduction, other: Field) -> Reduction:
    if number_dtype(other.dtype) is None:
        raise UnsupportedError(f"the {how.kind} of {other.dtype} values")
    return replace(how, other=other.name)


def _require_usual_layout(grouped: Grouped) -> None:
    """Decline where pandas, which applies these group by group, shapes the result otherwise."""
    if not grouped.as_index or grouped.has_empty_groups or grouped.bins is not None:
        raise UnsupportedError("`as_index=False`, empty groups or a frequency")

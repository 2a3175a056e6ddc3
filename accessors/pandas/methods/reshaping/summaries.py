"""`describe`, `quantile`, `corr` and `cov` of whole columns: one aggregation, in pandas' layout."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from .....plan.nodes import Aggregate
from .....runtime.errors import UnsupportedError
from .....table.columns.operands import FLOAT64, INT64
from .....table.specs import Reduction
from ....dispatch.refusals import bad_argument, require_among
from ...expressions.values.examples import example, rehearsed
from ...frames.aligning import column_of
from ...frames.arguments import along_rows, blaming, numeric_positions, require_plain
from ...frames.columns import Dtype, Storage, number_dtype, storage_of
from ...frames.fields import Field
from ...frames.frame import Frame
from ...frames.outcome import Outcome
from ...frames.result_dtypes import DtypeRule, reduction_rule
from ...frames.row_labels import Renumbered
from ...registry import FRAMES, method
from ..statistics import pairing

_PICKS = ("lower", "higher", "nearest")
_MOST_QUANTILES = 101

Row = dict[Any, Any]


class _Summary:
    """Collects reductions of whole columns, which are then computed together."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._wanted: dict[tuple[Any, Reduction], Field] = {}

    def want(self, field: Field, how: Reduction, rule: DtypeRule) -> Callable[[Row], Any]:
        """Return what reads this reduction from the row of results."""
        name = self._frame.symbol(field.name, how)
        self._wanted[field.name, how] = Field(name, rule.dtype, rule=rule)
        return lambda row: row[name]

    def outcome(self, finish: Callable[[Row], Any]) -> Outcome:
        """Return what `finish` makes of the results, each of which is an array of one value."""
        fields = list(self._wanted.values())
        plan = Aggregate(self._frame.plan, (), {f.name: key for key, f in self._wanted.items()})
        labels = pd.RangeIndex(len(fields))
        one = replace(self._frame, plan=plan, fields=fields, index=Renumbered(), columns=labels)

        def run() -> Any:
            columns = (each for _, each in one.collect().items())
            return finish({f.name: each.array[0] for f, each in zip(fields, columns, strict=True)})

        return Outcome(run, source=one)

    def quantiles(self, field: Field, shares: Sequence[float], way: Any) -> Callable[[Row], list]:
        """Return what reads a column's quantiles. pandas interpolates between two neighbours."""
        same, counted = DtypeRule(field.dtype), DtypeRule(INT64)
        count, size = (self.want(field, Reduction(kind), counted) for kind in ("count", "size"))
        low, high = (self.want(field, Reduction(kind), same) for kind in ("min", "max"))
        sides = (way, way) if way in _PICKS else _PICKS[:2]
        pairs = [
            [self.want(field, Reduction("quantile", q=q, interpolation=s), same) for s in sides]
            for q in shares
        ]

        def read(row: Row) -> list[pd.Series]:
            if not count(row):
                raise UnsupportedError("a column without values")
            if field.dtype.kind == "f" and not np.isfinite(
                rehearsed(np.subtract, high(row), low(row))
            ):
                raise UnsupportedError("quantiles among infinite values")
            gap = [None] * bool(count(row) < size(row))  # which may decide the result's dtype
            return [
                pd.Series([a(row), b(row), *gap], dtype=field.dtype).quantile(
                    [(count(row) - 1) * q % 1], interpolation=way
                )
                for q, (a, b) in zip(shares, pairs, strict=True)
            ]

        return read


@method(*FRAMES)
def describe(
    frame: Frame, percentiles: Any = None, include: Any = None, exclude: Any = None
) -> Outcome:
    """Count the numbers and times in each column, and give their mean, spread and quantiles."""
    shares = sorted(
        _shares("percentiles", [0.25, 0.5, 0.75] if percentiles is None else percentiles)
    )
    require_plain(frame)
    empty = frame.without_rows()
    numbered = empty if frame.is_series else empty.set_axis(range(empty.shape[1]), axis=1)
    outline = rehearsed(numbered.describe, percentiles, include, exclude)
    positions, summary = [0] if frame.is_series else outline.columns.tolist(), _Summary(frame)
    readers = []
    for at in positions:
        with blaming(frame, at):
            readers.append(_description(summary, frame.fields[at], percentiles, shares))

    def finish(row: Row) -> Any:
        described: Any = [read(row) for read in readers]
        if frame.columns is None:
            return described[0].rename(frame.name)
        table = pd.concat(described, axis=1, ignore_index=True, sort=False).reindex(outline.index)
        return table.set_axis(frame.columns.take(positions), axis=1)

    return summary.outcome(finish)


def _description(
    summary: _Summary, field: Field, percentiles: Any, shares: Sequence[float]
) -> Callable[[Row], pd.Series]:
    _require_ordered(field.dtype, (Storage.NUMPY, Storage.MASKED, Storage.TIME))
    outline = rehearsed(example(field.dtype).describe, percentiles)
    kinds = [kind for kind in ("count", "mean", "std", "min") if kind in outline.index]
    rules = {kind: reduction_rule(kind, field.dtype) for kind in (*kinds, "max")}
    parts = {kind: summary.want(field, Reduction(kind), rule) for kind, rule in rules.items()}
    quantiles = summary.quantiles(field, shares, "linear")

    def read(row: Row) -> pd.Series:
        between = [each.tolist()[0] for each in quantiles(row)]
        values = [parts[kind](row) for kind in kinds]
        return pd.Series([*values, *between, parts["max"](row)], outline.index, outline.dtype)

    return read


@method("Series", name="quantile")
def quantile_of_series(frame: Frame, q: Any = 0.5, interpolation: Any = "linear") -> Outcome:
    """Compute one quantile, or several."""
    table = _quantiles(frame, [0], q, interpolation)

    def run() -> Any:
        column = table.collect().iloc[:, 0]
        return column.iloc[0] if pd.api.types.is_scalar(q) else column.rename(frame.name)

    return Outcome(run, source=table.source)


@method("DataFrame")
def quantile(
    frame: Frame,
    q: Any = 0.5,
    axis: Any = 0,
    numeric_only: Any = False,
    interpolation: Any = "linear",
    method: Any = "single",
) -> Outcome:
    """Compute one quantile of each column, or several."""
    along_rows(axis)
    require_among(("single",), method=method)
    positions = _numeric(frame, numeric_only)
    if any(frame.fields[at].dtype == np.float32 for at in positions):
        raise UnsupportedError("float32 columns, whose quantiles' dtype depends on each other")
    table, labels = _quantiles(frame, positions, q, interpolation), frame.taken(positions).columns

    def run() -> Any:
        result = table.collect().set_axis(labels, axis=1)
        return result.iloc[0] if pd.api.types.is_scalar(q) else result

    return Outcome(run, source=table.source)


def _quantiles(frame: Frame, positions: Sequence[int], q: Any, interpolation: Any) -> Outcome:
    require_among(("linear", "midpoint", *_PICKS), interpolation=interpolation)
    require_plain(frame)
    shares, summary = _shares("q", [q] if pd.api.types.is_scalar(q) else q), _Summary(frame)
    for at in positions:
        with blaming(frame, at):
            _require_ordered(frame.fields[at].dtype, (Storage.NUMPY, Storage.TIME))
    readers = [summary.quantiles(frame.fields[at], shares, interpolation) for at in positions]

    def finish(row: Row) -> pd.DataFrame:
        columns = [pd.concat(read(row), ignore_index=True) for read in readers]
        return pd.concat(columns, axis=1).set_axis(pd.Index(shares))

    return summary.outcome(finish)


@method("DataFrame", name="corr")
def correlations(
    frame: Frame, method: Any = "pearson", min_periods: Any = 1, numeric_only: Any = False
) -> Outcome:
    """Compute the matrix of Pearson's correlations."""
    return _matrix(frame, pairing("corr", min_periods, method=method), numeric_only)


@method("DataFrame", name="cov")
def covariances(
    frame: Frame, min_periods: Any = None, ddof: Any = 1, numeric_only: Any = False
) -> Outcome:
    """Compute the matrix of covariances."""
    require_among((1,), ddof=ddof)
    if any(each.dtype.kind in "mM" for each in frame.fields):
        raise UnsupportedError("a frame with times, which pandas may refuse even to leave out")
    return _matrix(frame, pairing("cov", min_periods), numeric_only)


@method("Series", takes_pipelines=True)
def corr(frame: Frame, other: Any, method: Any = "pearson", min_periods: Any = None) -> Outcome:
    """Compute the correlation with a Series that has the same labels."""
    return _with_series(frame, other, pairing("corr", min_periods, method=method))


@method("Series", takes_pipelines=True)
def cov(frame: Frame, other: Any, min_periods: Any = None, ddof: Any = 1) -> Outcome:
    """Compute the covariance with a Series that has the same labels."""
    return _with_series(frame, other, pairing("cov", min_periods, ddof=ddof))


def _with_series(frame: Frame, other: Any, how: Reduction) -> Outcome:
    frame, second = column_of(frame, other)
    summary = _Summary(frame)
    read = _paired(summary, frame.fields[0], second, how)

    def finish(row: Row) -> Any:
        if np.isnan(value := read(row)):
            raise UnsupportedError(f"a {how.kind} that is not defined, of which pandas may warn")
        return value

    return summary.outcome(finish)


def _matrix(frame: Frame, how: Reduction, numeric_only: Any) -> Outcome:
    require_plain(frame)
    chosen, summary = frame.taken(_numeric(frame, numeric_only)), _Summary(frame)
    fields, labels, readers = chosen.fields, chosen.columns, {}
    for a, b in combinations_with_replacement(range(len(fields)), 2):
        with blaming(chosen, b):
            readers[a, b] = _paired(summary, fields[a], fields[b], how)

    def finish(row: Row) -> pd.DataFrame:
        matrix = np.empty((len(fields), len(fields)))
        for (a, b), read in readers.items():
            matrix[a, b] = matrix[b, a] = read(row)
        return pd.DataFrame(matrix, labels.copy(), labels.copy(), copy=False)  # type: ignore[union-attr]

    return summary.outcome(finish)


def _paired(summary: _Summary, a: Field, b: Field, how: Reduction) -> Callable[[Row], Any]:
    for dtype in a.dtype, b.dtype:
        if number_dtype(dtype) is None or number_dtype(dtype) == np.float16:
            raise UnsupportedError(f"the {how.kind} of {dtype} values")
    value = summary.want(a, replace(how, other=b.name), DtypeRule(FLOAT64))
    floats = [each for each in (a, b) if each.dtype.kind == "f"]
    totals = [summary.want(each, Reduction("mean"), DtypeRule(FLOAT64)) for each in floats]

    def read(row: Row) -> Any:
        if not all(np.isfinite(total(row)) for total in totals):
            raise UnsupportedError("infinities, or a column without values")
        return value(row)

    return read


def _numeric(frame: Frame, numeric_only: Any) -> list[int]:
    positions = numeric_positions(frame, range(len(frame.fields)), numeric_only)
    if not positions:
        raise UnsupportedError("no column to reduce")
    return positions


def _require_ordered(dtype: Dtype, storages: Sequence[Storage]) -> None:
    if storage_of(dtype) not in storages or dtype.kind not in "iufmM" or dtype == np.float16:
        raise UnsupportedError(f"the quantiles of {dtype} values")


def _shares(name: str, given: Any) -> list[float]:
    is_listed = isinstance(given, list | tuple | np.ndarray) and np.ndim(given) == 1
    is_short = is_listed and 0 < len(given) <= _MOST_QUANTILES
    if is_short and all(type(q) in (int, float, np.float64) and 0 <= q <= 1 for q in given):
        return [*map(float, given)]
    raise bad_argument(name, given)

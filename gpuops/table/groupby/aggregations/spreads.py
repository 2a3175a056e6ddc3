"""Variances, covariances and what follows from them.

A pair counts if both of its values are there. The correlation with a constant is missing.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ....runtime.language.core import Items, struct
from ....thread.iterators import Zip
from ....thread.moments import CoDeviations, Deviations, SelfCorrelation
from ....thread.records import Record
from ...columns.layouts import Loaded
from ...specs import Reduction
from ..definition import (
    AS_FLOATS,
    ENGINE,
    Aggregation,
    Gives,
    InArrow,
    InPandas,
    Request,
)
from ..measures import (
    Measure,
    numbers,
    presence,
    values_as,
)
from ..totals import Totals

_PARAMETERS = ("ddof", *ENGINE, "numeric_only", "skipna")
_ROOTS = AS_FLOATS | {"f": Gives.SAME_IF_IT_FITS, "m": Gives.SAME}
_DEFAULTS = {"min_count": 0, "ddof": 0}


class _Squares(Measure):
    """The sum of squared deviations."""

    def record(self, in_place: bool) -> Record:
        return Deviations(*self.inputs(np.float64, in_place))


class _OwnCorrelation(Measure):
    counts_all = False

    def record(self, in_place: bool) -> Record:
        return SelfCorrelation(*self.inputs(np.float64, in_place))


@dataclass(frozen=True, kw_only=True)
class _Products(Measure):
    """The sum of products of deviations, or the correlation if `normalized`."""

    normalized: bool

    words = 6
    counts_all = False

    def record(self, in_place: bool) -> Record:
        assert self.other is not None
        columns = self.column, self.other
        pairs = (self.read(values_as(each, np.float64), np.float64, in_place) for each in columns)
        complete = _Both(*(presence(each, in_place) for each in columns))
        return CoDeviations(Zip(tuple(pairs)), complete, self.normalized)


@struct
class _Both:
    first: Items
    second: Items

    def __getitem__(self, row: int) -> bool:
        return self.first[row] & self.second[row]


@struct
class _Quotient:
    """A sum over the count less `ddof`, perhaps `twice` over the count, and perhaps its `root`."""

    ddof: int
    twice: bool
    root: bool

    def __call__(self, total: float, count: int) -> float:
        quotient = total / np.float64(max(count - self.ddof, 1))
        if self.twice:
            quotient /= np.float64(max(count, 1))
        return math.sqrt(quotient) if self.root else quotient


def _squares(request: Request) -> Measure:
    return _Squares(numbers(request.column))


def _products(request: Request, normalized: bool) -> Measure:
    column, other = numbers(request.column), request.other
    if other is column:
        return _OwnCorrelation(column) if normalized else _Squares(column)
    assert other is not None
    return _Products(column, numbers(other), normalized=normalized)


def _divide(totals: Totals, twice: bool = False, root: bool = False) -> Loaded:
    return totals.computed(_Quotient(totals.how.ddof, twice, root))


def _above_ddof(how: Reduction) -> int:
    return max(how.ddof + 1, 1)


VAR = Aggregation(
    "var",
    _squares,
    _divide,
    fewest=_above_ddof,
    pandas=[InPandas("var", _PARAMETERS, AS_FLOATS, whole="mean")],
    arrow=[InArrow("variance", _DEFAULTS, whole=True)],
)
STD = Aggregation(
    "std",
    _squares,
    partial(_divide, root=True),
    fewest=_above_ddof,
    pandas=[InPandas("std", _PARAMETERS, _ROOTS, whole="mean")],
    arrow=[InArrow("stddev", _DEFAULTS, whole=True)],
)
SEM = Aggregation(
    "sem",
    _squares,
    partial(_divide, twice=True, root=True),
    fewest=_above_ddof,
    pandas=[InPandas("sem", ("ddof", "numeric_only", "skipna"), _ROOTS, whole="mean")],
)
COV = Aggregation("cov", partial(_products, normalized=False), _divide, fewest=_above_ddof)
CORR = Aggregation(
    "corr", partial(_products, normalized=True), lambda totals: totals.masked(totals.values)
)

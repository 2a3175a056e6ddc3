"""How a record's totals become the result column."""

import math

import numpy as np

from ...device.folds import SUM_TYPES
from ...runtime.language.core import Items, choose, device, is_null, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, absent, space_of
from ...thread.iterators import copy_item
from ..columns.gather import gather
from ..columns.layouts import WIDE, FixedColumn, Loaded, StringColumn
from ..columns.missing import both_valid, validity_of, with_validity
from ..keys.decimals import rounded_quotients
from ..specs import Reduction
from .measures import PICKS, Measure, numbers

Totals = tuple[Array, Array]  # a record's value and count for each group

_FINE_WHEN_EMPTY = ("sum", "prod", "any", "all")
_WITH_DDOF = ("var", "std", "sem", "cov")
_QUOTIENTS = ("mean", *_WITH_DDOF)


def result(
    measure: Measure,
    how: Reduction,
    totals: Array,
    counts: Array,
    sizes: Array | None,
    labels: Loaded | None = None,
) -> Loaded:
    """Turn a record's values and counts into a column, which may take over their memory.

    Args:
        measure: The record's.
        how: What is wanted of it.
        totals: Its value for each group. For a quantile, the result.
        counts: The rows that it counted in each group, if `needs_counts`.
        sizes: The rows in each group, unless `how.skip_missing`.
        labels: What idxmin and idxmax pick from.
    """
    if how.kind == "count":
        return FixedColumn(counts)
    space, count, least = space_of(totals), len(totals), _least(how)
    wanted = absent(np.int64) if how.skip_missing else sizes
    if how.kind in ("any", "all"):
        values, known = space.empty(count, np.bool_), space.empty(count, np.bool_)
        for_each(_decide, count, totals, counts, least, wanted, how.kind == "any", values, known)
        return FixedColumn(values, known if least or not how.skip_missing else None)
    validity = None
    if _may_lack_values(measure, how):
        validity = space.empty(count, np.bool_)
    enough = _Enough(counts, least, wanted)
    if how.kind in _QUOTIENTS and totals.dtype != WIDE:
        return FixedColumn(_quotients(how, totals, enough, validity), validity)
    if validity is not None:
        for_each(copy_item, count, enough, validity)
    if measure.name in PICKS:
        column = picked(measure.column if labels is None else labels, totals)
        if measure.every_row or labels is not None:
            validity = both_valid(validity, validity_of(column))
    else:
        column = FixedColumn(_computed(measure, how.kind, totals, counts))
    return with_validity(column, validity)


def needs_counts(measure: Measure, how: Reduction) -> bool:
    """Whether `result` reads the counts."""
    return how.kind != "sum" or _may_lack_values(measure, how)


def picked(column: Loaded, rows: Array) -> Loaded:
    """Gather the rows that a record chose. Of a column without rows, those are missing."""
    if len(column):
        return gather(column, rows)
    space, count = space_of(rows), len(rows)
    validity = space.zeros(count, np.bool_)
    if isinstance(column, StringColumn):
        return StringColumn(space.zeros(count + 1, np.int64), space.empty(0, np.uint8), validity)
    return FixedColumn(space.zeros(count, column.dtype), validity, column.sentinel)


def sum_dtype(dtype: np.dtype) -> np.dtype:
    """Return the dtype of a sum or a product of such values."""
    return np.dtype(SUM_TYPES.get(dtype.kind, dtype))


def _ddof(how: Reduction) -> int:
    return how.ddof if how.kind in _WITH_DDOF else 0


def _least(how: Reduction) -> int:
    """Return the fewest values that give a result."""
    return how.min_count if how.kind in _FINE_WHEN_EMPTY else max(how.min_count, 1, _ddof(how) + 1)


def _may_lack_values(measure: Measure, how: Reduction) -> bool:
    complete = _is_complete(measure)
    return _least(how) > int(complete) or not (complete or how.skip_missing)


def _is_complete(measure: Measure) -> bool:
    """Whether the record counts every row. Then it counts one in every group, if there is any."""
    column = measure.column
    if (
        measure.other is not None
        or measure.name in ("ordered", "self correlation")
        or len(column) == 0
    ):
        return False
    return column.validity is None and not (isinstance(column, FixedColumn) and column.sentinel)


def _computed(measure: Measure, kind: str, totals: Array, counts: Array) -> Array:
    if totals.dtype == WIDE:
        return totals if kind == "sum" else rounded_quotients(totals, counts)
    is_total = kind in ("sum", "prod")
    return totals.view(sum_dtype(numbers(measure.column).dtype)) if is_total else totals


@struct
class _Enough:
    """Whether a group has the `least` number of values, and if `sizes` are given lacks none."""

    counts: Items
    least: int
    sizes: Items

    def __getitem__(self, group: int) -> bool:
        count = self.counts[group]
        return count >= self.least and (is_null(self.sizes) or count == self.sizes[group])


def _quotients(how: Reduction, totals: Array, enough: _Enough, validity: Array | None) -> Array:
    out = space_of(totals).empty(len(totals), np.float64)
    steps = _ddof(how), how.kind == "sem", how.kind in ("std", "sem")
    flags = absent(np.bool_) if validity is None else validity
    for_each(_divide, len(out), totals, enough, *steps, out, flags, cost=2)
    return out


@device
def _decide(
    group: int,
    truths: Items,
    counts: Items,
    least: int,
    sizes: Items,
    is_any: bool,
    values: Items,
    known: Items,
) -> None:
    """One true value settles `any` and one false value `all`, whatever the missing ones are."""
    count = counts[group]
    is_settled = truths[group] > 0 if is_any else truths[group] < count
    values[group] = is_settled == is_any
    known[group] = count >= least and (is_settled or is_null(sizes) or count == sizes[group])


@device
def _divide(
    group: int,
    totals: Items,
    enough: _Enough,
    ddof: int,
    twice: bool,
    root: bool,
    out: Items,
    validity: Items,
) -> None:
    count, is_known = enough.counts[group], enough[group]
    quotient = np.float64(totals[group]) / np.float64(max(count - ddof, 1))
    if twice:
        quotient /= np.float64(max(count, 1))
    out[group] = choose(is_known, math.sqrt(quotient) if root else quotient, np.nan)
    if not is_null(validity):
        validity[group] = is_known

"""`pd.cut` and `pd.qcut`. pandas makes the edges and the labels, from the few values they need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....execute.collect import collect
from ....plan.dag import Expression
from ....plan.expressions import Literal, call, references
from ....plan.nodes import Aggregate, Project
from ....runtime.errors import UnsupportedError
from ....table.columns.operands import FLOAT64, INT64
from ....table.scalar.arithmetic import ARITHMETIC, CAST
from ....table.scalar.bins import INTERVAL
from ....table.scalar.comparison import COMPARISONS
from ....table.scalar.nulls import MISSING_AS_NAN, NAN_AS_MISSING
from ....table.specs import Reduction
from ...dispatch.refusals import bad_argument
from ..expressions.assignment import as_series
from ..expressions.terms import Term, exact, integers_or_nan, mismatch, term_of
from ..expressions.values.examples import rehearsed
from ..frames.arguments import as_bool
from ..frames.columns import column_dtype, fixed_arrays
from ..frames.frame import Frame
from ..frames.outcome import Outcome
from ..registry import method

_MOST_QUANTILES = 101
_SIDES = ("lower", "higher")
_SEQUENCES = (list, tuple, range, np.ndarray)


@method("Series", name="pd.cut", in_pandas=pd.cut)
def cut(
    frame: Frame,
    /,
    bins: Any,
    right: Any = True,
    labels: Any = None,
    retbins: Any = False,
    precision: Any = 3,
    include_lowest: Any = False,
    duplicates: Any = "raise",
    ordered: Any = True,
) -> Frame | Outcome:
    """Find the interval that each number is in. For a count of bins, the steps so far run now."""
    values, numbers = _numbers(frame)
    right, lowest = as_bool("right", right), as_bool("include_lowest", include_lowest)
    if type(bins) is int:
        sample = pd.Series(
            _reduced(frame, values, numbers, [Reduction("min"), Reduction("max")])[1]
        )
    elif isinstance(bins, _SEQUENCES):
        sample = pd.Series([], dtype=numbers)
    else:
        raise bad_argument("bins", bins)
    if not (labels is None or labels is False or isinstance(labels, _SEQUENCES)):
        raise bad_argument("labels", labels)
    options = right, labels, True, precision, lowest, duplicates, ordered
    binned, edges = rehearsed(pd.cut, sample, bins, *options)
    is_plain = isinstance(edges, np.ndarray) and edges.dtype.kind in "if" and len(edges) > 1
    if not is_plain or np.isnan(edges).any() or (lowest and np.float32 in (numbers, edges.dtype)):
        raise UnsupportedError("these edges of bins")
    common = np.result_type(numbers, edges.dtype)
    held = INT64 if labels is False else column_dtype(binned.dtype)
    codes = call(INTERVAL, call(CAST, values, common), held, edges.astype(common), right, lowest)
    if labels is False:
        term = integers_or_nan(call(NAN_AS_MISSING, codes), INT64)
    elif len(binned.cat.categories) == len(edges) - 1:
        term = Term(codes, binned.dtype)
    else:
        raise UnsupportedError("labels that repeat")
    result = as_series(frame, term, frame.name).without_attrs()
    if as_bool("retbins", retbins):
        return Outcome(lambda: (result.collect(), edges.copy()), source=result)
    return result


@method("Series", name="pd.qcut", in_pandas=pd.qcut)
def qcut(
    frame: Frame,
    /,
    q: Any,
    labels: Any = None,
    retbins: Any = False,
    precision: Any = 3,
    duplicates: Any = "raise",
) -> Frame | Outcome:
    """Cut at quantiles, for which the steps so far run now."""
    values, numbers = _numbers(frame)
    if numbers == np.float32:
        raise UnsupportedError("the quantiles of float32 values")
    shares = _shares(q)
    sides = [Reduction("quantile", q=at, interpolation=way) for at in shares for way in _SIDES]
    count, found = _reduced(frame, values, numbers, [Reduction("min"), Reduction("max"), *sides])
    if not np.isfinite(found[:2]).all():
        raise UnsupportedError("quantiles among infinite values")
    fractions = (count - 1) * np.array(shares) % 1
    pairs = zip(found[2:].reshape(-1, 2), fractions, strict=True)
    edges = np.concatenate([rehearsed(pd.Series(pair).quantile, [at]) for pair, at in pairs])
    return cut(frame, edges, True, labels, retbins, precision, True, duplicates)


def _shares(q: Any) -> list[float]:
    if type(q) is int and 0 < q < _MOST_QUANTILES:
        shares = np.linspace(0, 1, q + 1)
        # As in pandas, a share that is no exact fraction is moved up.
        return np.where(q * shares == np.arange(q + 1), shares, np.nextafter(shares, 1)).tolist()
    is_listed = isinstance(q, _SEQUENCES) and 0 < len(q) <= _MOST_QUANTILES
    if is_listed and all(isinstance(each, int | float) and 0 <= each <= 1 for each in q):
        return [*map(float, q)]
    raise bad_argument("q", q)


def _numbers(frame: Frame) -> tuple[Expression, np.dtype]:
    """Return the values as pandas compares them with the edges, and their dtype."""
    term = term_of(frame.fields[0])
    if term.numbers is None or term.numbers in (np.bool_, np.float16, np.uint64):
        raise mismatch("cut", term)
    if isinstance(term.dtype, np.dtype):
        return term.expression, term.dtype
    return call(MISSING_AS_NAN, exact(term)), FLOAT64


def _reduced(
    frame: Frame, values: Expression, numbers: np.dtype, hows: Sequence[Reduction]
) -> tuple[int, np.ndarray]:
    """Run the plan, and return the count of the values and these reductions of them."""
    frame, field = frame.computed(values, None)
    frame, zeros = frame.computed(_is_negative_zero(values, numbers), None)
    requests = [(zeros.name, Reduction("any"))]
    requests += [(field.name, how) for how in (Reduction("count"), *hows)]
    names = [frame.symbol(*each) for each in requests]
    plan = Aggregate(frame.plan, (), dict(zip(names, requests, strict=True)))
    row = collect(Project(plan, references(names))).columns
    has_negative_zero, count, *found = (fixed_arrays(row[name])[0][0] for name in names)
    if not count:
        raise UnsupportedError("no values to make bins from")
    if has_negative_zero and 0 in found:
        raise UnsupportedError("an edge that may be 0.0 or -0.0")
    return int(count), np.array(found)


def _is_negative_zero(values: Expression, numbers: np.dtype) -> Expression:
    if numbers.kind != "f":
        return Literal(np.False_)
    inverse = call(ARITHMETIC["/"], Literal(numbers.type(1)), values)
    return call(COMPARISONS["=="], inverse, Literal(numbers.type(-np.inf)))

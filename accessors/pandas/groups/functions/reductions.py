"""The reductions of a Series, for all groups at once. Their dtypes are not those of a groupby."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .....plan.dag import Expression
from .....plan.expressions import Literal, call
from .....runtime.errors import UnsupportedError
from .....table.columns.operands import BOOL, FLOAT64, INT64
from .....table.scalar.arithmetic import ABS
from .....table.scalar.comparison import COMPARISONS
from .....table.scalar.conditional import MASKED_UNLESS
from .....table.scalar.nulls import CHECKED, COMPLETE, HAS_VALUE, UNMASKED_FLOATS
from .....table.specs import Reduction
from ....dispatch.refusals import bad_argument
from ...expressions.conditions import complete
from ...expressions.terms import Term, mismatch
from ...frames.arguments import as_bool, as_count, as_int
from ...frames.boxed import Boxed
from ...frames.columns import Dtype, Storage, storage_of
from ..naming import reduction_named
from .tracer import Tracer

# These give Python's integers, which never wrap and cannot be divided by zero.
PYTHON_COUNTS = ("size", "nunique")
_PICKS = ("min", "max", "first", "last")


class Sample:
    """The values of each group: all of a term's, or those in the rows that are `kept`."""

    def __init__(self, tracer: Tracer, term: Term, kept: Expression | None) -> None:
        self.tracer, self.term, self.kept = tracer, term, kept

    def reduced(self, how: Reduction, values: Expression | None = None) -> Expression:
        """Return the reduction as the plan has it, with a mask."""
        values = values or complete(self.term)
        if self.kept is not None:
            if not how.skip_missing:
                raise UnsupportedError(f"a {how.kind} that skips nothing, of some rows of a group")
            values = call(MASKED_UNLESS, values, self.kept)
        return self.tracer.reduced(self.tracer.stored(values), how)

    def value(self, how: Reduction) -> Term:
        """Return the reduction as the scalar that pandas gives."""
        dtype, found = _dtype(how.kind, self.term), self.reduced(how)
        if dtype.kind == "f":
            found = call(UNMASKED_FLOATS, found, dtype)
            if storage_of(self.term.dtype) is Storage.NUMPY:
                return Term(found, dtype)
        known = call(HAS_VALUE, found)
        found = call(CHECKED, found, known, f"a group without a {how.kind}, which changes its type")
        return Term(call(COMPLETE, found), dtype)


def _dtype(kind: str, term: Term) -> Dtype:
    storage, numbers = storage_of(term.dtype), term.numbers
    if storage is Storage.TIME and term.dtype.kind in "mM" and kind in _PICKS:
        return term.dtype
    is_plain = storage in (Storage.NUMPY, Storage.MASKED) and not isinstance(term.dtype, Boxed)
    if numbers is None or numbers == np.float16 or not is_plain:
        raise mismatch(kind, term)
    if kind in ("any", "all"):
        return BOOL
    if kind in _PICKS or (numbers.kind == "f" and storage is Storage.NUMPY):
        return numbers
    if numbers == np.float32:
        raise mismatch(kind, term)
    if kind in ("sum", "prod") and numbers.kind != "f":
        return np.dtype(np.uint64) if numbers.kind == "u" else INT64
    return FLOAT64


def size(sample: Sample, /) -> Term:
    """Translate `len(series)`."""
    if sample.kept is None:
        return Term(sample.tracer.reduced(None, Reduction("size")), INT64)
    return Term(sample.reduced(Reduction("count"), sample.kept), INT64)


def _count(sample: Sample, /) -> Term:
    return Term(sample.reduced(Reduction("count"), sample.term.presence), INT64)


def _nunique(sample: Sample, /) -> Term:
    if sample.term.dtype.kind == "f" and storage_of(sample.term.dtype) is not Storage.NUMPY:
        raise mismatch("nunique", sample.term)
    return Term(sample.reduced(Reduction("nunique")), INT64)


def _plain(name: str, sample: Sample, /, *, skipna: Any = True) -> Term:
    if not as_bool("skipna", skipna) and name in ("any", "all"):
        raise bad_argument("skipna", skipna)
    return sample.value(reduction_named(name, 0, skipna, 1))


def _total(name: str, sample: Sample, /, *, skipna: Any = True, min_count: Any = 0) -> Term:
    least = max(as_int("min_count", min_count), 0)
    return sample.value(reduction_named(name, least, as_bool("skipna", skipna), 1))


def _spread(name: str, sample: Sample, /, *, ddof: Any = 1) -> Term:
    return sample.value(reduction_named(name, 0, True, as_count("ddof", ddof)))


def _quantile(sample: Sample, /, q: Any = 0.5) -> Term:
    if type(q) not in (int, float) or not 0 <= q <= 1:
        raise bad_argument("q", q)
    if sample.term.dtype not in (FLOAT64, INT64, np.int32):
        raise mismatch("quantile", sample.term)
    found = sample.value(Reduction("quantile", q=float(q)))
    if sample.term.dtype != FLOAT64:
        return found
    total = call(ABS, sample.value(Reduction("sum")).expression)
    is_finite = call(COMPARISONS["<"], total, Literal(np.float64("inf")))
    cause = "a quantile among infinities"
    return replace(found, expression=call(CHECKED, found.expression, is_finite, cause))


def paired(name: str, sample: Sample, other: Term) -> Term:
    """Translate `series.corr(other)` and `series.cov(other)`."""
    if not all(each.dtype in (FLOAT64, INT64) for each in (sample.term, other)):
        raise mismatch(name, sample.term, other)
    return sample.value(Reduction(name, other=sample.tracer.stored(other.expression)))


REDUCTIONS: dict[str, Callable[..., Term]] = {
    "count": _count,
    "nunique": _nunique,
    "quantile": _quantile,
    **{name: partial(_plain, name) for name in ("mean", "median", "min", "max", "any", "all")},
    **{name: partial(_total, name) for name in ("sum", "prod")},
    **{name: partial(_spread, name) for name in ("var", "std", "sem")},
}

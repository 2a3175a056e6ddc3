"""The results of a reduction for which pandas has to be asked, and how they are recognised."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ....io.arrow_columns import to_arrow
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import Loaded
from ....table.columns.missing import validity_of
from ....table.specs import Reduction
from ..frames.columns import Dtype, Storage, fixed_arrays, present_values, storage_of
from ..frames.result_dtypes import DtypeRule, is_decimal, is_reduced_in_python

# Just below 2**63, by more than a mean can be off.
_MAX_TICKS = 9.2233e18


class ResultCheck(NamedTuple):
    """A test that raises UnsupportedError.

    It takes the result, or else the `witnesses`: further reductions of the same values.
    """

    test: Callable[..., None]
    witnesses: tuple[str, ...] = ()


def checks_for(how: Reduction, dtype: Dtype, rule: DtypeRule) -> Iterator[ResultCheck]:
    """Yield the tests that a reduction of values of this dtype has to pass."""
    kind, is_nullable = how.kind, storage_of(dtype) in (Storage.MASKED, Storage.ARROW)
    if kind == "sum" and dtype.kind == "m":
        yield ResultCheck(_no_overflow, ("mean", "count"))
    if kind == "sum" and is_decimal(dtype):
        yield ResultCheck(partial(_within_precision, rule.dtype.pyarrow_dtype))
    if kind in ("sum", "prod") and is_nullable and rule.narrower and not how.skip_missing:
        # pandas picks the dtype by the totals so far that lie hidden under missing results.
        yield ResultCheck(partial(_complete, "a missing total of narrow integers"))
    if kind in ("idxmin", "idxmax"):
        yield ResultCheck(partial(_complete, f"a group without an {kind}"))
    if kind in ("quantile", "idxmin", "idxmax") and is_nullable and dtype.kind == "f":
        yield ResultCheck(no_nan, ("sum",))
    if kind == "quantile" and how.picks and dtype.kind in "iumM":
        yield ResultCheck(_exact_as_floats)
    if kind in ("min", "max", "first", "last") and is_reduced_in_python(dtype):
        yield ResultCheck(_has_value)  # The results' type is then inferred from them.
    if kind == "skew" and dtype.kind == "i":
        yield ResultCheck(_has_fraction)
    # pandas gives an infinity for a group of nothing but NaN that is not missing.
    if kind in ("corr", "cov") or (kind in ("min", "max") and is_nullable and dtype.kind == "f"):
        yield ResultCheck(no_nan)


def _has_value(results: Loaded) -> None:
    if len(results) and _lacks_values(results):
        raise UnsupportedError("results that are all missing, in this version of pandas")


def _lacks_values(column: Loaded) -> bool:
    validity = validity_of(column)
    return not len(column) or (validity is not None and not np.any(np.asarray(validity)))


def _has_fraction(results: Loaded) -> None:
    """pandas gives results the dtype of their integers if all of them are nearly whole."""
    values = present_values(results)
    if np.allclose(values, np.round(values), rtol=0, atol=1e-6, equal_nan=True):
        raise UnsupportedError("results of integers that are all whole")


def has_groups(key: Loaded) -> None:
    """Decline a result without rows."""
    if not len(key):
        raise UnsupportedError("no row has a group")


def has_text(key: Loaded) -> None:
    """Decline keys that are Python objects if no string is left for pandas to infer `str` from."""
    if _lacks_values(key):
        raise UnsupportedError("object keys of which none is a string")


def has_one_zero(key: Loaded) -> None:
    """Decline 0.0 and -0.0 in one of several keys. pandas goes by the first that it saw."""
    values = present_values(key)
    signs = np.signbit(values[values == 0])
    if signs.any() and not signs.all():
        raise UnsupportedError("both 0.0 and -0.0 in one of several keys")


def has_every_key(key: Loaded) -> None:
    """Decline a missing key."""
    _complete("missing keys beside unobserved categories, in this version of pandas", key)


def _complete(fault: str, column: Loaded) -> None:
    validity = validity_of(column)
    if validity is not None and not np.all(np.asarray(validity)):
        raise UnsupportedError(fault)


def _no_overflow(mean: Loaded, count: Loaded) -> None:
    if (np.abs(fixed_arrays(mean)[0] * fixed_arrays(count)[0]) > _MAX_TICKS).any():
        raise UnsupportedError("a sum of timedeltas that overflows")


def _within_precision(decimal: pa.DataType, sums: Loaded) -> None:
    try:
        to_arrow(sums, decimal).validate(full=True)
    except pa.ArrowInvalid as error:
        raise UnsupportedError("a sum of decimals that has too many digits") from error


def no_nan(column: Loaded) -> None:
    """Decline a NaN that is not missing."""
    if np.isnan(present_values(column)).any():
        raise UnsupportedError("infinities, or NaN that is not missing")


def _exact_as_floats(column: Loaded) -> None:
    values = present_values(column)
    values = values.view(np.int64) if values.dtype.kind in "mM" else values
    with np.errstate(invalid="ignore"):
        is_exact = np.array_equal(values.astype(np.float64).astype(values.dtype), values)
    if not is_exact or (values >= 2**63 - 1).any():
        raise UnsupportedError("a quantile that pandas rounds to float64")

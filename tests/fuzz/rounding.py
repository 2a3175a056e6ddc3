"""Judging a float that differs from the library's, by arithmetic with 80 digits.

Two right answers differ when they add the same floats in another order. Each lies within the
error bound of a stable algorithm, which depends on the values that went into that one answer.
"""

import decimal
import math

import numpy as np

_SYNONYMS = {"cumsum": "sum", "cumulative_sum": "sum", "cumprod": "prod", "product": "prod"}
_SYNONYMS |= {"variance": "var", "stddev": "std"}
_INTERPOLATED = ("median", "quantile")
_ROUNDING = {*_SYNONYMS, *_SYNONYMS.values(), *_INTERPOLATED, "mean", "sem", "cov"}
_WIDE = decimal.Context(prec=80, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])
_JUDGED_CELLS = 8


def rounds(name):
    """Whether a function's last digits depend on the order of its work."""
    return name in _ROUNDING


def differing(got, want):
    """Which cells of two float arrays differ."""
    return (got != want) & ~(np.isnan(got) & np.isnan(want))


def suspects(got, want):
    """Of the cells that differ, those that differ most and some from all over."""
    cells = np.flatnonzero(differing(got, want))
    distance = np.abs(got - want)[cells] / np.maximum(np.abs(got), np.abs(want))[cells]
    worst = cells[np.argsort(distance)[-_JUDGED_CELLS:]]
    return np.union1d(worst, cells[:: len(cells) // _JUDGED_CELLS + 1]).tolist()


def assert_right(name, got, want, columns, ddof=1, earlier=()):
    """Check that rounding explains why `got` is not the library's `want`.

    Args:
        name: The function.
        got: The answer of gpuops.
        want: The library's.
        columns: The numbers that went into it: one array, or two for a covariance.
        ddof: What a variance takes from the count.
        earlier: Other numbers that the library has carried along, as a rolling sum does.
    """
    name, fault = _SYNONYMS.get(name, name), f"{name} is {got!r} instead of {want!r}"
    assert rounds(name), fault
    narrowest = np.float32 if any(x.dtype == np.float32 for x in columns) else np.float64
    limits = np.finfo(narrowest)
    if name in _INTERPOLATED:
        assert math.isclose(got, want, rel_tol=8 * limits.eps, abs_tol=limits.tiny), fault
        return
    with decimal.localcontext(_WIDE):
        ends = _bounds(name, columns, ddof, float(limits.eps))
    low, high = float(ends[0]) - float(limits.tiny), float(ends[1]) + float(limits.tiny)
    fault += f", and the exact answer lies between {low!r} and {high!r}"
    is_exact = low <= got <= high
    if any(_may_overflow(name, np.asarray(x), limits) for x in (*columns, earlier)):
        # Where the library's own answer is lost to overflow, ours may be lost in another way.
        is_lost = name == "prod" or not math.isfinite(got)
        is_past_the_range = math.isinf(got) and got in narrowest([low, high])
        assert is_exact or is_past_the_range or (is_lost and not low <= want <= high), fault
    else:
        assert math.isfinite(want), fault
        assert is_exact or min(want, low) <= got <= max(want, high), fault


def _may_overflow(name, values, limits):
    logs = np.log(np.abs(values[np.isfinite(values) & (values != 0)].astype(float)))
    reach = np.log(limits.max) - 2
    if name == "prod":
        return max(logs[logs > 0].sum(), -logs[logs < 0].sum()) > reach
    power = 1 if name in ("sum", "mean") else 2
    return power * (logs.max(initial=0) + np.log1p(len(values))) > reach


def _bounds(name, columns, ddof, epsilon):
    """The least and the greatest answer that a stable algorithm can give."""
    numbers = [[decimal.Decimal(each) for each in column.tolist()] for column in columns]
    x, count = numbers[0], decimal.Decimal(len(numbers[0]))
    # Any error may pile up in float64, but a float32 must not take one rounding for each row.
    unit = decimal.Decimal((8 + math.log2(len(x) + 1)) * epsilon + len(x) * 2.0**-52)
    if name == "prod":
        exact = math.prod(x, start=decimal.Decimal(1))
        error = abs(exact) * count * decimal.Decimal(epsilon)
    elif name in ("sum", "mean"):
        exact, error = sum(x), unit * sum(map(abs, x))
    else:
        exact, error = _comoment(x, numbers[-1], unit)
    if not error.is_finite():
        error = 0
    ends = [exact - error, exact + error]
    if name == "mean":
        return [end / count for end in ends]
    if name in ("sum", "prod"):
        return ends
    ends = [end / (count - ddof) / (count if name == "sem" else 1) for end in ends]
    if name == "cov":
        return ends
    ends = [max(end, decimal.Decimal(0)) for end in ends]
    return ends if name == "var" else [end.sqrt() for end in ends]


def _comoment(x, y, unit):
    """The sum of the products of deviations, and how far it moves if each value does by `unit`."""

    def deviations(values):
        mean = sum(values) / decimal.Decimal(len(values))
        return [each - mean for each in values]

    def norm(values):
        return sum((each * each for each in values), decimal.Decimal(0)).sqrt()

    dx, dy = deviations(x), deviations(y)
    error = unit * (norm(dx) * norm(y) + norm(x) * norm(dy) + unit * norm(x) * norm(y))
    return sum(a * b for a, b in zip(dx, dy, strict=True)), error

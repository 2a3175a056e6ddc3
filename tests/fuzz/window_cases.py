"""Random `rolling`, `expanding`, `ewm` and `pct_change`, with groups and without.

The numbers are those of `group_cases`, so all but variances and weighted means are pandas' exactly.
"""

import functools
import math
from fractions import Fraction

import numpy as np
import pandas as pd

from tests.fuzz.equality import Leeway
from tests.fuzz.group_cases import check, evaluated, grouping, keyed_frame, numbers

_KINDS = [*["float64"] * 6, "int64", "float32", "int8", "uint64", "bool", "Int64", "Float64"]
_BEFORE_A_CHANGE = [1_616_893_200 - 7200, 1_635_642_000 - 7200, -5000]  # of the clocks in Oslo
_EPSILON, _LARGEST, _LONGEST_DECAY = np.finfo(float).eps, 40, 1000
_CLOSED = ["right", "left", "both", "neither"]
_SPANS = ["1s", "90s", "1h", "3h", "1D", "7D", "400D", "1500ms", "1ME"]


def windows(case):
    dice, size = case.dice, case.dice.height()

    def columns():
        x, y = (numbers(dice, dice.pick(_KINDS), size) for _ in "xy")
        if x.dtype == float and dice.chance(0.2):
            x = x.mask(dice.gaps(size), dice.pick([np.inf, -np.inf]))
        return {"x": x, "t": _times(dice, size), "y": y}

    frame, groups = keyed_frame(dice, size, columns), f"{grouping(dice)}" * dice.chance(0.6)
    frame.attrs = {"from": "fuzz"} if dice.chance(0.1) else {}
    window, reduction = dice.pick([_by_rows, _by_time, _by_time, _expanding, _ewm, _ewm, _change])(
        dice
    )
    if "on=" in window:
        choices = [(["x", "t", "y"], ""), (None, ".x"), (None, "[['y', 'x']]")]
    else:
        frame = frame.set_index("t") if window.startswith(".rolling('") else frame
        choices = [("x", ""), (["y", "x"], ""), (None, "['x']"), (None, "[['x']]")]
    before, after = dice.pick(choices if reduction else choices[:2])
    if before and groups:
        groups += f"[{before!r}]"
    elif before:
        frame = frame[before]
    text = f"{groups}{window}{after}{reduction}".removeprefix(".")
    judge = None
    if ".ewm" in window:
        judge = _weighted(reduction)
    elif reduction.startswith((".var", ".std")):
        judge = _exact_variance(frame, text.removesuffix(reduction), reduction)
    check(case, frame, text, Leeway(judge, signed=not reduction))


def _weighted(reduction):
    """Rounding errors pile up as long as their weights last. Unbiasing loses half the digits."""
    error = _EPSILON * _LARGEST * _LONGEST_DECAY

    def judge(row, column, got, want):
        ours, theirs = (x * x if reduction.startswith(".std") else x for x in (got, want))
        limits = (0, error) if reduction.startswith(".mean") else (1e-7, error * _LARGEST)
        assert math.isclose(ours, theirs, rel_tol=limits[0], abs_tol=limits[1]), (
            f"{got}, not {want}"
        )

    return judge


def _exact_variance(frame, windows, reduction):
    """pandas' own variance keeps the errors of all earlier rows, but its sums here are exact."""
    ddof = int(reduction[-2]) if "ddof" in reduction else 1

    @functools.cache
    def sums(power):
        def raised(values):
            floats = values.astype(float)
            return (floats**power).where(np.isfinite(floats))

        is_series = frame.ndim == 1
        powers = raised(frame) if is_series else frame.assign(x=raised(frame.x), y=raised(frame.y))
        return pd.DataFrame(evaluated(f"{windows}.sum()", powers))

    def judge(row, column, got, want):
        count, total, squares = (Fraction(sums(power).iloc[row, column]) for power in range(3))
        exact = float((squares - total * total / count) / (count - ddof))
        exact = math.sqrt(exact) if reduction.startswith(".std") else exact
        assert math.isfinite(want), f"{got}, not {want}"
        assert math.isclose(got, exact, rel_tol=1e-10), f"{got}, not {exact}"

    return judge


def _times(dice, size):
    steps = dice.random.integers(0, dice.pick([2, 3, 100]), size) * dice.pick([1, 1800, 3600])
    seconds = dice.pick(_BEFORE_A_CHANGE) + np.cumsum(steps)
    seconds = dice.pick([seconds] * 20 + [seconds[::-1], dice.random.permutation(seconds)])
    times = pd.Series(seconds.astype(dice.pick(["M8[s]"] * 5 + ["m8[s]"])))
    times = times.dt.as_unit(dice.pick(["s", "us", "ns"])) if size < 20_000 else times
    if times.dtype.kind == "M" and dice.chance():
        times = times.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo")
    return times.mask(dice.gaps(size)) if dice.chance(0.05) else times


def _spelled(name, *args, **kwargs):
    given = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
    return f".{name}({', '.join(given)})"


def _reduction(dice):
    name = dice.pick(["sum", "mean", "min", "max", "count", "median", "median", "var", "std"])
    return _spelled(name, **dice.options(ddof=[0, 2]) if name in ("var", "std") else {})


def _by_rows(dice):
    options = dice.options(min_periods=[0, 1, 2], center=[True], closed=_CLOSED)
    return _spelled("rolling", dice.pick([1, 2, 3, 12, 40, 500, 1500]), **options), _reduction(dice)


def _by_time(dice):
    options = dice.options(min_periods=[0, 3], closed=_CLOSED) | (
        {"on": "t"} if dice.chance() else {}
    )
    return _spelled("rolling", dice.pick(_SPANS), **options), _reduction(dice)


def _expanding(dice):
    return _spelled("expanding", **dice.options(min_periods=[0, 5])), _reduction(dice)


def _ewm(dice):
    decays = {"com": [0, 1, 2.5], "span": [3, 12, 500], "halflife": [0.7, 9], "alpha": [0.1, 0.9]}
    name, reduction = dice.pick(decays), dice.pick(["mean", "mean", "var", "std"])
    options = dice.options(min_periods=[1, 4], adjust=[False], ignore_na=[True])
    bias = {} if reduction == "mean" else dice.options(bias=[True])
    return _spelled("ewm", **{name: dice.pick(decays[name])}, **options), _spelled(
        reduction, **bias
    )


def _change(dice):
    return _spelled("pct_change", **dice.options(periods=[2, -1, 0])), ""

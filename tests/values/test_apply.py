import math
import pickle

import numpy as np
import pandas as pd
import pytest

import gpuops
from tests.fuzz.equality import assert_same

from .checks import check_series

FLOATS = pd.Series([2.5, np.nan, -1.25, 0.0, -0.0, np.inf, 1e300, -7.0])
INTEGERS = pd.Series([3, -1, 2, 0, 7, 100_000, -5])
LIMIT = 2


def graded(x):
    if x < 0:
        return "low"
    doubled = x * 2
    return "middle" if 0 <= doubled < LIMIT * math.pi or x in (7, 8) else "high"


@pytest.mark.parametrize("values", [FLOATS, INTEGERS])
@pytest.mark.parametrize(
    "function",
    [
        graded,
        lambda x: x * x - 3 * x // 2 % 5,
        lambda x: 10 // x if x else np.nan,
        lambda x: max(min(x, 2.5), 0) / 3,
        lambda x: not abs(-x) > LIMIT,
    ],
)
def test_results_are_pythons(function, values):
    check_series(lambda s: s.apply(function), values)
    check_series(lambda s: s.map(function), values)


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (lambda x: x * x, [2**40]),
        (lambda x: x / 3, [2**60 + 1]),
        (lambda x: x if x > 0 else 0.5, [1, 2]),
        (lambda x: "%s" % x, [1]),  # noqa: UP031
        (lambda x: x is None, [1]),
    ],
)
def test_what_might_differ_goes_to_pandas(function, values):
    values = pd.Series(values)
    with pytest.raises(gpuops.UnsupportedError):
        values.gpu.apply(function)
    with gpuops.options(fallback="allow"):
        check_series(lambda s: s.apply(function), values)


def test_a_division_by_zero_raises():
    with pytest.raises(ZeroDivisionError), gpuops.options(fallback="allow"):
        FLOATS.gpu.apply(lambda x: 1 / x)


def test_a_function_with_an_effect_is_called_once_for_each_row():
    seen = []
    with gpuops.options(fallback="allow"):
        INTEGERS.gpu.apply(lambda x: seen.append(x) or x)
        INTEGERS.gpu.lazy().map(lambda x: seen.append(x) or x).collect()
    assert seen == [*INTEGERS, *INTEGERS]


def test_a_pipeline_keeps_the_variables_of_the_moment_and_can_be_pickled():
    factor = 2
    plan = INTEGERS.gpu.lazy().apply(lambda x: x * factor if x < 10**6 else np.nan)
    factor = 3
    with gpuops.options(fallback="allow"):  # No NaN comes out, which pandas finds at `collect`.
        for each in plan, pickle.loads(pickle.dumps(plan)):
            assert_same(each.collect(), INTEGERS * 2)

import numpy as np
import pandas as pd
import pytest

import gpuops
from tests.reshaping.checks import check

RANDOM = np.random.default_rng(0)
NUMBERS = pd.DataFrame(
    {
        "x": np.where(RANDOM.random(200) < 0.2, np.nan, RANDOM.normal(size=200)),
        "y": RANDOM.normal(size=200),
        "n": RANDOM.integers(-50, 50, 200),
    }
)
TIMES = pd.to_datetime(RANDOM.integers(0, 10**6, 200) * 200, unit="s")


@pytest.mark.parametrize("percentiles", [None, [0.9, 0.05]])
def test_describe(percentiles):
    frame = NUMBERS.assign(
        text="a", flag=True, masked=NUMBERS.n.astype("Int64").mask(NUMBERS.y > 1)
    )
    check(frame, lambda f: f.describe(percentiles), rtol=1e-12)
    check(pd.Series(TIMES, name="t"), lambda s: s.describe(percentiles))


@pytest.mark.parametrize("way", ["linear", "lower", "higher", "nearest", "midpoint"])
def test_quantiles_are_exact(way):
    check(NUMBERS.assign(t=TIMES), lambda f: f.quantile([0.7, 0, 0.5, 1], interpolation=way))
    check(NUMBERS, lambda f: f.quantile(0.31, interpolation=way))
    assert NUMBERS.x.gpu.quantile(0.9, way) == NUMBERS.x.quantile(0.9, way)


@pytest.mark.parametrize("name", ["corr", "cov"])
def test_pairs_of_columns(name):
    check(NUMBERS.assign(text="a"), lambda f: getattr(f, name)(numeric_only=True), rtol=1e-12)
    check(NUMBERS, lambda f: getattr(f, name)(min_periods=190), rtol=1e-12)
    want = getattr(NUMBERS.x, name)(NUMBERS.n)
    assert getattr(NUMBERS.x.gpu, name)(NUMBERS.n) == pytest.approx(want, rel=1e-12)


@pytest.mark.parametrize("name", ["sum", "mean", "median", "std", "min", "count", "any"])
def test_reductions_of_a_whole_frame(name):
    check(NUMBERS, lambda f: getattr(f, name)(), rtol=1e-12)
    assert getattr(NUMBERS.n.gpu, name)() == pytest.approx(getattr(NUMBERS.n, name)(), rel=1e-12)


def test_infinities_are_left_to_pandas():
    with pytest.raises(gpuops.UnsupportedError, match="infinite"):
        pd.Series([1.0, np.inf]).gpu.quantile(0)

"""`rolling`, `expanding`, `ewm` and `pct_change`."""

import numpy as np
import pandas as pd
import pytest

import gpuops
import gpuops.accessors
from gpuops.table.window import medians, rolling
from tests.accessors.peer import assert_same

EMULATED = pytest.mark.emulated


def sample(rows=300):
    """Hours around the night in which Oslo's clocks go forward, of which some repeat."""
    dice = np.random.default_rng(1)
    hours = pd.to_timedelta(np.cumsum(dice.integers(0, 3, rows)), "h")
    x = dice.choice([0, 0, 0, 0, 0, 0, np.nan, np.inf], rows) + dice.normal(size=rows)
    start = pd.Timestamp("2021-03-25", tz="Europe/Oslo")
    keys = dice.choice([1.0, 2.0, 5.0, np.nan], rows)
    return pd.DataFrame({"k": keys, "t": start + hours, "x": x, "n": dice.integers(1, 50, rows)})


def check(call, frame=None):
    """`call` takes a frame or its groups."""
    frame = sample().drop(columns="t") if frame is None else frame
    assert_same(call(frame.gpu), call(frame), rtol=1e-9)
    want = call(frame.groupby("k"))
    assert_same(call(frame.gpu.lazy().groupby("k")).collect(), want, rtol=1e-9)


@pytest.fixture
def long_windows(monkeypatch):
    """Few rows then take the ways of long windows."""
    monkeypatch.setattr(rolling, "_LONGEST_SLID", 0)
    monkeypatch.setattr(medians, "_LONGEST_KEPT", 0)
    monkeypatch.setattr(medians, "_LONGEST_KEPT_ON_GPU", 0)


@pytest.mark.parametrize("closed", ["right", "left", "both", "neither"])
@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "count", "std", "median"])
def test_rows_and_times(name, closed):
    check(lambda rows: getattr(rows.rolling(5, 2, closed=closed), name)())
    check(lambda rows: getattr(rows.rolling("1D", on="t", closed=closed), name)(), sample())


@pytest.mark.parametrize("closed", ["right", "left", "both", "neither"])
@pytest.mark.parametrize("name", ["mean", "median"])
@pytest.mark.usefixtures("long_windows")
def test_long_windows(name, closed):
    check(lambda rows: getattr(rows.rolling(9, 0, center=True, closed=closed), name)())
    check(lambda rows: getattr(rows.rolling("7h", on="t", closed=closed)["x"], name)(), sample())


@EMULATED
@pytest.mark.parametrize("name", ["mean", "max", "var", "median"])
@pytest.mark.parametrize("is_long", [False, True])
def test_each_kernel_of_a_window(name, is_long, request):
    if is_long:
        request.getfixturevalue("long_windows")
    values = sample().set_index("t")["x"]
    for window in (6, "9h") if name in ("mean", "median") else (6,):
        got, want = (
            getattr(s.rolling(window, 1, closed="left"), name)() for s in (values.gpu, values)
        )
        assert_same(got, want, rtol=1e-9)


@pytest.mark.parametrize("day", ["2021-03-28", "2021-10-31"])
def test_a_day_has_24_hours_when_the_clocks_change(day):
    noon = pd.Timestamp(f"{day} 12:00", tz="Europe/Oslo")
    ones = pd.Series(1.0, pd.date_range(end=noon, periods=60, freq="h"))
    sums = ones.gpu.rolling("1D").sum()
    assert_same(sums, ones.rolling("1D").sum())
    assert sums.iloc[23:].eq(24).all()


@pytest.mark.parametrize(
    "times", [["2020-01-02", None], ["2020-01-02", "2020-01-01", "2020-01-03"]]
)
def test_times_that_are_missing_or_out_of_order_raise_as_in_pandas(times):
    values = pd.Series(1.0, pd.to_datetime(times))
    with pytest.raises(ValueError, match="must"), gpuops.options(fallback="allow"):
        values.gpu.rolling("1D").sum()


@pytest.mark.parametrize("name", ["sum", pytest.param("std", marks=EMULATED), "min", "median"])
def test_expanding(name):
    check(lambda rows: getattr(rows.expanding(2)["x"], name)())


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"span": 5}, marks=EMULATED),
        {"alpha": 0.3, "adjust": False},
        {"halflife": 2, "ignore_na": True, "min_periods": 3},
        {"com": 4, "adjust": False, "ignore_na": True},
    ],
)
@pytest.mark.parametrize("name", ["mean", "std"])
def test_ewm(name, options):
    check(lambda rows: getattr(rows.ewm(**options)[["x", "n"]], name)())


@pytest.mark.parametrize("options", [{"span": 2000}, {"span": 9, "adjust": False}])
def test_ewm_over_many_rows(options):
    frame = sample(200_000)[["k", "x"]]
    check(lambda rows: rows.ewm(**options)["x"].mean(), frame)
    check(lambda rows: rows.ewm(**options)["x"].var(), frame)


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: rows.rolling("1D", on="t")["x"].quantile(0.3),
        lambda rows: rows.rolling("1D", on="t").agg({"x": "sum"}),
        lambda rows: rows.expanding()["n"].apply(np.ptp, raw=True),
        lambda rows: rows["x"].ewm(span=3).sum(),
    ],
)
def test_other_methods_of_windows_go_to_pandas(call):
    frame = sample()
    with gpuops.options(fallback="allow"):
        assert_same(call(frame.gpu.groupby("k")), call(frame.groupby("k")))
        assert_same(call(frame.gpu.lazy()).collect(), call(frame))
        assert_same(call(frame.gpu.lazy().groupby("k")).collect(), call(frame.groupby("k")))


def test_equal_values_have_that_mean_and_no_variance():
    values = pd.Series(np.full(500, 0.1)).gpu
    for windows in values.rolling(7, 2), values.expanding(2), values.ewm(span=9, min_periods=2):
        assert windows.mean().iloc[1:].eq(0.1).all()
        assert windows.var().iloc[1:].eq(0).all()


@pytest.mark.parametrize("periods", [1, -3])
def test_pct_change(periods):
    check(lambda rows: rows.pct_change(periods), sample()[["k", "x", "n"]].astype({"n": "Int64"}))

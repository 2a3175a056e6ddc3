import numpy as np
import pandas as pd
import pytest

import gpuops
from tests.accessors.peer import assert_same
from tests.reshaping.checks import check

CHANGES = {
    "spring": ("Europe/Oslo", "2021-03-28"),
    "autumn": ("Europe/Oslo", "2021-10-31"),
    "half an hour": ("Australia/Lord_Howe", "2021-04-04"),
}


def readings(zone=None, around="2021-03-28", size=300):
    random = np.random.default_rng(0)
    minutes = pd.to_timedelta(random.integers(-4000, 4000, size), "min")
    times = (pd.Timestamp(around, tz="UTC") + minutes).tz_convert(zone)
    values = {"x": random.integers(0, 400, size) / 4, "n": random.integers(-9, 9, size)}
    return pd.DataFrame({"t": times, "k": random.integers(4, size=size), **values})


@pytest.mark.parametrize(
    "name",
    [
        *["sum", "prod", "min", "max", "first", "last", "median", "mean", "std", "var", "sem"],
        *["nunique", "size", "count", "quantile", pytest.param("ohlc", marks=pytest.mark.emulated)],
    ],
)
def test_each_reduction_with_groups_and_without(name):
    frame = readings()
    check(frame, lambda f: getattr(f.resample("h", on="t"), name)(), rtol=1e-12)
    check(frame.set_index("t"), lambda f: getattr(f.groupby("k").resample("h").x, name)(), 1e-12)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("rule", ["30min", "D", "W", "MS", "ME"])
def test_across_a_change_of_the_clocks(change, rule):
    frame = readings(*CHANGES[change])
    check(frame, lambda f: f.resample(rule, on="t").sum())
    check(frame, lambda f: f.groupby("k").resample(rule, on="t").max())


@pytest.mark.parametrize("last", [pd.Timestamp("2022-01-01"), pd.NaT])
def test_many_rows_in_the_order_of_time(last):
    times = pd.date_range("2021-03-27", periods=300_000, freq="s").append(pd.DatetimeIndex([last]))
    prices = pd.Series(np.random.default_rng(0).integers(0, 999, len(times)) / 4, times)
    prices = prices.mask(prices < 20)
    check(prices, lambda s: s.resample("7min").agg(["sum", "count", "last", "max"]))
    check(prices, lambda s: s.resample("h").median())


def test_a_day_has_23_hours_in_spring():
    hours = pd.date_range("2021-03-27", "2021-03-29 23:00", freq="h", tz="Europe/Oslo")
    assert pd.Series(1, hours).gpu.resample("D").sum().tolist() == [24, 23, 24]


@pytest.mark.parametrize(
    "options", [{"closed": "right", "label": "right"}, {"origin": "epoch", "offset": "3min"}]
)
def test_where_the_bins_lie(options):
    frame = readings().set_index("t")
    check(frame, lambda f: f.resample("7min", **options)["x"].agg(["sum", "last"]))
    check(frame, lambda f: f.groupby("k").resample("2h", **options).agg({"n": "min", "x": "sum"}))


def test_each_group_has_only_its_own_stretch_of_bins():
    days = pd.to_datetime(["2021-01-01", "2021-01-03", "2021-01-08", "2021-01-09"])
    frame = pd.DataFrame({"k": list("aabb"), "n": [1, 2, 3, 4]}, days)
    assert check(frame, lambda f: f.groupby("k").resample("D").n.sum()).tolist() == [1, 0, 2, 3, 4]
    check(frame, lambda f: f.groupby("k").resample("D").size())
    assert_same(
        frame.gpu.groupby("k").resample("D").n.sum().unstack(0),
        frame.groupby("k").resample("D").n.sum().unstack(0),
    )


def test_the_last_tick_of_a_month_brings_another_bin():
    times = pd.DatetimeIndex(["2021-01-31 23:59:59", "2021-02-02"], dtype="M8[s]")
    check(pd.Series([1, 2], times), lambda s: s.groupby([0, 1]).resample("ME").sum())


def test_bins_that_depend_on_the_group_are_declined():
    frame = pd.DataFrame({"k": [0, 1], "n": 1}, pd.to_datetime(["2021-01-01", "2021-01-02"]))
    with pytest.raises(gpuops.UnsupportedError, match="depend on where each group starts"):
        frame.gpu.groupby("k").resample("7min").sum()


def test_a_filtered_pipeline_stays_one_plan(capsys):
    frame = readings()
    plan = frame.gpu.lazy().query("n > 0").set_index("t").resample("D").x.sum()
    assert_same(plan.collect(), frame.query("n > 0").set_index("t").resample("D").x.sum())
    plan.explain()
    assert "Filter" in capsys.readouterr().out


@pytest.mark.host_only
def test_other_methods_and_faults_are_pandas():
    series = readings().set_index("t").x.drop_duplicates().sort_index().iloc[:5]
    with gpuops.options(fallback="allow"):
        assert_same(series.gpu.resample("h").ffill(), series.resample("h").ffill())
        assert series.gpu.resample("h").freq == series.resample("h").freq
    with pytest.raises(TypeError, match="DatetimeIndex"):
        pd.Series([1]).gpu.resample("h")


def test_pandas_gets_every_column_of_resampled_groups():
    times = pd.date_range("2020", periods=6, freq="9h")
    frame = pd.DataFrame({"t": times, "k": pd.array([None] * 6, "Int64"), "x": 1.0, "y": 2})

    def call(rows):
        return rows[rows.y > 0].set_index("t").groupby("k").resample("D").agg(a=("x", "sem"))

    with gpuops.options(fallback="allow"):
        assert_same(call(frame.gpu.lazy()).collect(), call(frame))

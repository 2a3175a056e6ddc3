"""The groupby reductions beyond sums and extremes, decimals, and keys with a frequency."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpuops
from gpuops.accessors import FallbackWarning
from gpuops.accessors.dispatch.dispatcher import WARNING_ROWS
from tests.accessors.peer import assert_agrees, assert_same
from tests.accessors.samples import frames


@pytest.fixture
def readings():
    return pd.DataFrame(
        {
            "site": ["b", "a", "b", None, "a", "b", "b"],
            "day": pd.to_datetime([f"2024-03-{day:02}" for day in (31, 9, 11, 10, 9, 1, 2)]),
            "n": [8, 2, 2, 4, 0, 1, 2],
            "x": [2.0, np.nan, 4.0, 1.0, 3.0, np.nan, 0.5],
        },
        index=list("pqrstuv"),
    )


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("prod", [0, 32]),
        ("any", [True, True]),
        ("all", [False, True]),
        ("median", [1.0, 2.0]),
        ("sem", [1.0, (10.25 / 4) ** 0.5]),
        ("nunique", [2, 3]),
        ("idxmin", ["t", "u"]),
        ("idxmax", ["q", "p"]),
    ],
)
def test_each_reduction(readings, kind, expected):
    result = getattr(readings.gpu.groupby("site").n, kind)()
    assert_same(result, pd.Series(expected, pd.Index(["a", "b"], name="site"), name="n"), 1e-12)


@given(
    frames(k=["float64"], v=["int8", "float64", "bool", "Int64", "boolean"]),
    st.sampled_from(["any", "all", "median"]),
    st.booleans(),
)
def test_missing_values_count_as_in_pandas(frame, kind, skipna):
    assert_agrees(frame, lambda f: f.groupby("k").agg(kind, skipna=skipna), rtol=1e-9)


@given(frames(k=["float64"], v=["float64", "Int8", "str", "category"]), st.booleans())
def test_distinct_counts_agree_with_pandas(frame, dropna):
    assert_agrees(frame, lambda f: f.groupby("k").nunique(dropna=dropna))


@pytest.mark.parametrize("interpolation", ["linear", "lower", "higher", "nearest", "midpoint"])
@pytest.mark.parametrize("as_index", [True, False])
@pytest.mark.parametrize("q", [0.25, [1, 0.5, 0, 0.6]])
def test_quantiles(readings, interpolation, as_index, q):
    assert_agrees(
        readings,
        lambda f: f.groupby("site", as_index=as_index)[["n", "x"]].quantile(q, interpolation),
        rtol=1e-12,
    )


@pytest.mark.parametrize("groups", [3, 2000])
def test_statistics_of_few_and_of_many_groups(groups):
    random = np.random.default_rng(groups)
    frame = pd.DataFrame(random.normal(size=(6000, 2)), columns=["x", "y"])
    frame = frame.mask(frame > 2).assign(k=random.integers(groups, size=len(frame)))
    assert_agrees(frame, lambda f: f.groupby("k").x.agg(["median", "nunique"]), rtol=1e-12)
    assert_agrees(frame, lambda f: f.groupby("k").corr(), rtol=1e-9)


def test_covariances_use_the_rows_that_have_both_values(readings):
    assert_agrees(readings, lambda f: f.groupby("site")[["n", "x"]].cov(min_periods=2), 1e-12)
    assert_agrees(readings, lambda f: f.groupby("site").n.cov(readings.x, ddof=0), 1e-12)


def test_a_group_without_values_has_no_label_of_its_minimum():
    series = pd.Series([1.0, np.nan, 2.0])
    with pytest.raises(ValueError, match="all NA"):
        series.gpu.groupby([5, 6, 5]).idxmin()


def test_labels_of_a_multiindex_are_tuples(readings):
    readings = readings.set_index("day", append=True)
    got, _ = assert_agrees(readings, lambda f: f.groupby("site").agg([("top", "idxmax")]))
    assert got["x", "top"]["a"] == ("t", pd.Timestamp("2024-03-09"))
    assert_agrees(readings[:1], lambda f: f.groupby("site").n.idxmin())


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_correlation_does_not_depend_on_scale(scale):
    series = pd.Series([1.0, 2.0, 4.0]) * scale
    assert series.gpu.groupby([7, 7, 7]).corr(-series).tolist() == pytest.approx([-1.0])


def test_an_unknown_argument_raises_what_pandas_does(readings):
    with pytest.raises(ValueError, match="axis"):
        readings.gpu.groupby("site").agg("quantile", axis=1)


def test_unused_categories_get_neutral_values():
    frame = pd.DataFrame({"k": pd.Categorical(["b"], ["a", "b"]), "v": [0]})
    result = frame.gpu.groupby("k", observed=False).v.agg(["prod", "any", "all", "nunique"])
    assert result.loc["a"].tolist() == [1, False, True, 0]


def test_decimals_are_keys_and_add_up_exactly():
    cents = [Decimal(text) for text in ("0.10", "-7.25", "0.10", "0.20")]
    prices = pd.Series([*cents, None], dtype=pd.ArrowDtype(pa.decimal128(9, 2)))
    frame = pd.DataFrame({"k": [1, 0, 1, 1, 0], "price": prices})
    got, _ = assert_agrees(frame, lambda f: f.groupby("k").price.agg(["sum", "max"]))
    assert got["sum"].tolist() == [Decimal("-7.25"), Decimal("0.40")]
    assert_agrees(frame, lambda f: f.groupby("price").k.size())


@pytest.mark.parametrize(
    "options",
    [{"freq": "36h"}, {"freq": "W"}, {"freq": "D", "closed": "right"}, {"freq": "ME"}],
)
def test_time_bins(readings, options):
    readings["day"] = readings.day.dt.tz_localize("America/New_York")
    by = pd.Grouper(key="day", **options)
    assert_agrees(readings, lambda f: f.groupby(by).n.agg(["sum", "first"]))
    assert_agrees(readings, lambda f: f.groupby(["site", by], as_index=False).n.last())


@pytest.mark.emulated
def test_time_bins_of_the_index_skip_missing_times():
    series = pd.Series([1, 2, 4], pd.to_datetime(["2024-01-03", None, "2024-01-01"]))
    assert series.gpu.groupby(pd.Grouper(freq="D")).sum().tolist() == [4, 0, 1]


def test_time_bins_of_unsorted_rows_survive_a_hand_over(readings):
    with gpuops.options(fallback="allow"):
        assert_agrees(readings, lambda f: f.groupby(pd.Grouper(key="day", freq="W")).n.agg(len))


@pytest.mark.host_only
@pytest.mark.parametrize("name", ["agg", "apply"])
def test_a_function_with_a_loop_runs_in_pandas_and_warns(name, monkeypatch):
    monkeypatch.setattr("gpuops.accessors.dispatch.dispatcher._warned", set())
    series = pd.Series(np.ones(WARNING_ROWS))
    groups = series.gpu.groupby(np.arange(WARNING_ROWS) % 2)
    with gpuops.options(fallback="allow"), pytest.warns(FallbackWarning, match=name):
        sizes = getattr(groups, name)(lambda each: sum(1 for _ in each))
    assert sizes.tolist() == [WARNING_ROWS // 2] * 2


@pytest.mark.parametrize("q", [0.5, [0.5], [0.75, 0.25]])
@pytest.mark.parametrize("as_index", [True, False])
@pytest.mark.parametrize("keys", [["site"], ["site", "day"]])
def test_quantiles_of_no_column(readings, keys, as_index, q):
    with gpuops.options(fallback="error" if as_index else "allow"):
        assert_agrees(
            readings[["site", "day"]],
            lambda f: f.groupby(keys, as_index=as_index).quantile(q, numeric_only=True),
        )

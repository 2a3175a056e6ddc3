"""Ranks and the windows of a groupby, against pandas and against values worked out exactly."""

import math
from operator import methodcaller

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuops
from gpuops.accessors import FallbackWarning
from tests.accessors.peer import assert_agrees, assert_same
from tests.accessors.samples import frame_of, frames

NAN, INF = math.nan, math.inf
KEYS = ["int64", "float64", "str"]
NUMBERS = ["int64", "float64"]

groupings = st.fixed_dictionaries({"sort": st.booleans(), "dropna": st.booleans()})
rankings = st.fixed_dictionaries(
    {
        "method": st.sampled_from(["average", "min", "max", "first", "dense"]),
        "na_option": st.sampled_from(["keep", "top", "bottom"]),
        "ascending": st.booleans(),
        "pct": st.booleans(),
    }
)


def calls(names, **arguments):
    """Calls of one of the methods, with keywords drawn from these lists."""
    keywords = st.fixed_dictionaries({k: st.sampled_from(each) for k, each in arguments.items()})
    return st.builds(lambda n, k: methodcaller(n, **k), st.sampled_from(names.split()), keywords)


def agrees_in_groups(frame, grouping, call, rtol=0.0):
    assert_agrees(frame, lambda f: call(f.groupby("k", **grouping)["v"]), rtol)


def large(groups, size=70_000):
    """More rows than one tile or one task takes, with gaps in the keys and the values."""
    rng = np.random.default_rng(groups)
    frame = pd.DataFrame({"k": rng.integers(0, groups, size), "v": rng.normal(size=size).round(2)})
    return frame.mask(rng.random(frame.shape) < [0.01, 0.3])


@given(frames(v=[*NUMBERS, "Int64", "double[pyarrow]", "datetime", "str"], w=NUMBERS), rankings)
def test_rank(frame, how):
    assert_same(frame.v.gpu.rank(**how), frame.v.rank(**how))
    assert_same(frame[["w"]].gpu.rank(**how), frame[["w"]].rank(**how))


@given(frames(k=KEYS, v=[*NUMBERS, "Int64", "str"]), groupings, rankings)
def test_rank_in_groups(frame, grouping, how):
    agrees_in_groups(frame, grouping, methodcaller("rank", **how))


def test_large_integers_tie_only_beside_floats():
    frame = pd.DataFrame({"n": [2**60 + 1, 2**60], "x": [0.5, 0.25]})
    assert frame.n.gpu.rank().tolist() == [2, 1]
    assert frame.gpu.rank().n.tolist() == [1.5, 1.5]


@given(
    frames(min_size=1, k=KEYS, v=[*NUMBERS, "Float64"]),
    groupings,
    calls("cumsum cumprod cummin cummax", skipna=[True, False])
    | calls("cumcount ngroup", ascending=[True, False])
    | calls("diff", periods=[1, -2])
    | calls("transform", func=["sum", "mean", "max", "size", "std", "cumsum"]),
)
def test_running_values_and_transforms(frame, grouping, call):
    agrees_in_groups(frame, grouping, call, rtol=1e-12)


@given(
    frames(k=KEYS, v=[*NUMBERS, "bool", "Int64", "zoned", "category", "str", "anything"]),
    groupings,
    calls("shift", periods=[0, 1, -1, 3, 99]) | calls("ffill bfill", limit=[None, 0, 1, 2]),
)
def test_moved_values(frame, grouping, call):
    agrees_in_groups(frame, grouping, call)


@given(
    frames(k=KEYS, v=NUMBERS),
    groupings,
    calls("head tail", n=[0, 1, 3, -2])
    | calls("nth", n=[0, -1, [1, -2], slice(1, -1), slice(-5, None, 2), (slice(1), -1)]),
)
def test_rows_by_position(frame, grouping, call):
    agrees_in_groups(frame, grouping, call)
    assert_agrees(frame, lambda f: call(f.groupby("k", **grouping)))


@settings(max_examples=40)
@given(
    frames(min_size=1, k=["int64"], v=NUMBERS),
    groupings,
    calls("nlargest nsmallest", n=[1, 3, 6], keep=["first", "last", "all"]),
)
def test_best_of_each_group(frame, grouping, call):
    # pandas codes a missing label in another way if there is only one group.
    may_hand_over = frame.k.nunique() == 1 and frame.index.to_frame().isna().any(axis=None)
    may_hand_over |= frame.index.nlevels == 1 and frame.index.dtype == object
    with gpuops.options(fallback="allow" if may_hand_over else "error"):
        agrees_in_groups(frame, grouping, call)


@given(
    frames(min_size=20, k=["bool", "str"], v=["float64", "int32"]),
    groupings,
    calls("rolling", window=[2, 5, 9, 10, 60], min_periods=[None, 0, 2], center=[False, True]),
    calls("sum mean min max count"),
)
def test_rolling(frame, grouping, window, reduce):
    agrees_in_groups(frame, grouping, lambda groups: reduce(window(groups)), rtol=1e-9)


@pytest.mark.parametrize("groups", [pytest.param(2, marks=pytest.mark.emulated), 30_000])
@pytest.mark.parametrize(
    "call",
    [
        methodcaller("rank", method="dense", pct=True),
        methodcaller("cumsum"),
        methodcaller("cummax", skipna=False),
        methodcaller("bfill", limit=2),
        methodcaller("diff", -3),
        methodcaller("shift"),
        methodcaller("shift", -1),
        methodcaller("head", 2),
        methodcaller("tail", 2),
        methodcaller("transform", "mean"),
    ],
    ids=repr,
)
def test_many_rows(call, groups):
    agrees_in_groups(large(groups), {}, call, rtol=1e-10)


@pytest.mark.parametrize("keep", ["first", pytest.param("last", marks=pytest.mark.emulated), "all"])
def test_best_of_large_groups(keep):
    frame = large(5).round(1)
    frame.loc[frame.k == 2, "v"] = NAN
    agrees_in_groups(frame, {"sort": False}, methodcaller("nlargest", 7, keep))


@pytest.mark.parametrize(
    "window", [3, *(pytest.param(n, marks=pytest.mark.emulated) for n in (70, 1500))]
)
def test_rolling_over_many_rows(window):
    frame = large(3, 40_000)
    agrees_in_groups(frame, {}, lambda groups: groups.rolling(window, 2, True).sum(), rtol=1e-10)


@pytest.mark.parametrize("window", [2, 20])
def test_a_large_value_leaves_no_trace_in_later_windows(window):
    values = pd.Series([1e6 / 3, *[0.25] * 60])
    sums = values.gpu.groupby(np.zeros(61, int)).rolling(window).sum()
    assert sums.iloc[window:].tolist() == [window / 4] * (61 - window)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "Int16"])
@pytest.mark.parametrize("overflows", [False, True])
def test_one_total_that_does_not_fit_widens_all(dtype, overflows):
    values = pd.Series(np.zeros(70_000), dtype=dtype)
    values.iloc[[0, -2]] = np.array([np.iinfo(dtype.lower()).max, overflows], dtype.lower())
    frame = pd.DataFrame({"k": np.arange(len(values)) % 2, "v": values})
    agrees_in_groups(frame, {}, methodcaller("cumsum"))


def test_the_best_of_a_lone_group_code_a_missing_label_as_pandas_does():
    values = pd.Series([1, 2, 3], [1, NAN, 3])
    with gpuops.options(fallback="allow"):
        best = values.gpu.groupby(np.zeros(3, int)).nlargest(2)
    assert best.index.codes[1].tolist() == [0, 1]


def test_running_sums_are_compensated():
    values = pd.Series([1e16, *[1.0] * 50_000, -1e16])
    assert values.gpu.groupby(np.zeros(len(values), int)).cumsum().iloc[-1] == 50_000


def test_infinity_is_missing_in_a_window():
    groups = pd.Series([INF, 1.0, 2.0]).gpu.groupby(np.zeros(3, int))
    assert groups.rolling(2, 1).max().tolist()[1:] == [1, 2]
    assert groups.rolling(2, 1).count().tolist() == [1, 2, 2]


def test_integers_wrap_only_if_every_row_has_a_group():
    values = pd.Series([2**40] * 3)
    assert values.gpu.groupby(np.zeros(3)).cumprod().iloc[1] == 0
    assert values.gpu.groupby(np.array([0, 0, NAN])).cumprod().iloc[1] == 2.0**80


@pytest.mark.parametrize(
    ("factors", "dtype"),
    [
        ([0.0, 1e200, 1e200, 1e200], "float64"),
        ([1e200, 1e200, 1e-200, 1e-200], "float64"),
        pytest.param([1e-300, 1e300, 1e300, 1e-300], "float64", marks=pytest.mark.emulated),
        ([1e-160, 1e-160, 1e160, NAN], "float64"),
        ([1e30, 1e30, 1e-30, 0.0], "float32"),
    ],
)
def test_a_running_product_overflows_where_pandas_does(factors, dtype):
    values = np.ones(70_000, dtype)
    values[[0, 20_000, 20_002, 50_000]] = factors
    frame = pd.DataFrame({"k": np.arange(len(values)) % 2, "v": values})
    agrees_in_groups(frame, {}, methodcaller("cumprod"))


def test_a_missing_key_does_not_widen_the_range_of_float32():
    frame = pd.DataFrame({"k": [1, 1, NAN, 1], "v": np.float32([1e30, 1e30, 1, 1e-30])})
    agrees_in_groups(frame, {}, methodcaller("cumprod"))


@pytest.mark.parametrize(
    "call",
    [
        lambda f: f.groupby("k").shift([0, 2], suffix="_lag"),
        lambda f: f.groupby("k")[["v"]].shift(-1, fill_value=7),
        lambda f: f.groupby("k")["s"].shift(fill_value="none"),
        lambda f: f.groupby("k").nth([2, 0]),
        lambda f: f.groupby("k").cumsum(numeric_only=True),
        lambda f: f.groupby("k", as_index=False).transform("max"),
        lambda f: f.groupby(["k", "s"]).rolling(2).v.sum(),
        lambda f: f.groupby("k", group_keys=False).v.nlargest(2),
    ],
)
def test_spellings(call):
    assert_agrees(frame_of(30, k="float64", v="int64", s="str"), call)


@pytest.mark.host_only
def test_an_untraceable_function_goes_to_pandas_with_a_warning():
    frame = pd.DataFrame({"k": np.arange(300_000) % 2, "v": 1.0})
    with gpuops.options(fallback="allow"), pytest.warns(FallbackWarning, match="a function"):
        shares = frame.gpu.groupby("k").v.transform(lambda v: v / math.fsum(v))
    assert shares.eq(1 / 150_000).all()


@pytest.mark.parametrize("name", ["cumsum", "cummax"])
def test_nullable_integers_get_the_installed_dtype_when_a_key_is_missing(name):
    frame = pd.DataFrame({"k": [0, np.nan], "v": pd.array([1, 2], "UInt32")})
    with gpuops.options(fallback="allow"):
        assert_agrees(frame, lambda f: getattr(f.groupby("k").v, name)())


def test_rank_of_a_frame_takes_a_nan_in_arrow_for_missing():
    values = pd.arrays.ArrowExtensionArray(pa.array([2.0, np.nan, None, 1.0]))
    got, _ = assert_agrees(pd.DataFrame({"a": values, "b": range(4)}), lambda f: f.rank())
    assert got.a.fillna(0).tolist() == [2, 0, 0, 1]


@pytest.mark.parametrize("method", ["shift", "ffill", "bfill", "first", "cummax", "min"])
def test_a_nan_that_is_not_missing_is_treated_as_in_pandas(method):
    values, gaps = np.array([np.nan, 1, 0, 2]), np.array([False, False, True, False])
    frame = pd.DataFrame(
        {
            "k": [0, 1, 1, 1] if method == "min" else 1,
            "masked": pd.arrays.FloatingArray(values, gaps),
            "arrow": pd.arrays.ArrowExtensionArray(pa.array(values, mask=gaps)),
        }
    )
    with gpuops.options(fallback="allow" if method in ("cummax", "min") else "error"):
        ours, theirs = (getattr(each.groupby("k"), method)() for each in (frame.gpu, frame))
    assert repr(ours.to_dict("list")) == repr(theirs.to_dict("list"))


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda g: g.cumsum(), marks=pytest.mark.emulated),
        pytest.param(lambda g: g.shift(2), marks=pytest.mark.emulated),
        lambda g: g.rank(),
        lambda g: g.cumcount(ascending=False),
        lambda g: g.bfill(),
        lambda g: g.head(2),
        lambda g: g.rolling(3).median(),
        lambda g: g.rolling(200, min_periods=1).sum(),
        lambda g: g.ewm(span=4).mean(),
        lambda g: g.transform("nunique"),
    ],
)
def test_rows_that_are_in_order_by_their_key_stay_in_place(monkeypatch, call):
    monkeypatch.setattr("gpuops.table.sort.sort._CHECKED_FROM", 100)
    monkeypatch.setattr("gpuops.table.groupby.groups._ASKED_ROWS", 0)
    monkeypatch.setattr("gpuops.table.window.partition.find_groups", None)
    frame = large(9, 2000).fillna({"k": 4}).astype({"k": "int64"}).sort_values("k")
    agrees_in_groups(frame, {}, call, rtol=1e-9)


@pytest.mark.emulated
def test_merge_asof_by_a_key_that_is_in_order(monkeypatch):
    monkeypatch.setattr("gpuops.table.sort.sort._CHECKED_FROM", 100)
    monkeypatch.setattr("gpuops.table.groupby.groups._ASKED_ROWS", 0)
    right = pd.DataFrame({"t": np.arange(0, 900, 3), "k": np.arange(300) // 40, "v": range(300)})
    left = pd.DataFrame({"t": np.arange(900), "k": np.arange(900) % 9})
    how = {"on": "t", "by": "k", "direction": "nearest"}
    assert_same(gpuops.accessors.merge_asof(left, right, **how), pd.merge_asof(left, right, **how))

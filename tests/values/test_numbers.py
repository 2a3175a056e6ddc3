import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gpuops
from gpuops import accessors
from gpuops.accessors import compute
from tests.fuzz.equality import assert_same
from tests.pipelines.chains import titles

from .checks import check, check_series

FLOATS = pd.Series([2.5, np.nan, -1.25, 0.125, 3.5, np.nan, np.nan, 1e6, -7.0, 2.0])
INTEGERS = pd.Series([3, -1, 2, 2, 0, 7, 100, -5, 1, 3])
MASKED = INTEGERS.astype("Int64").mask(INTEGERS == 2)
WORDS = pd.Series(["a", "é", None, "", "b", "a", "long enough", "b", None, "a"])
COLUMNS = {"x": FLOATS, "n": INTEGERS, "m": MASKED, "w": WORDS}


@pytest.mark.parametrize(
    "call",
    [
        lambda r: r.x.where(r.m > 0, 0.0).clip(upper=1.5),
        lambda r: r.n.mask(r.m > 0, 0.0),
        lambda r: r.m.where(r.n > 0, pd.NA),
        lambda r: r.m.clip(5, 0),
        lambda r: r.x.clip(r.n, 3),
        lambda r: r.x.clip(r.x.median(), None),
        lambda r: r[["x", "n"]].clip(0, 2).round(1),
        lambda r: r.x.round(),
        lambda r: r.x.round(-1),
        lambda r: r.x.fillna(r.n),
        lambda r: r.n.shift().fillna(r.x),
        lambda r: r.w.combine_first(r.w.str.upper()),
        lambda r: (r.n > 0) * r.x + (r.m > 0),
        lambda r: (r.n > 0) + (r.x > 0),
        lambda r: np.sqrt(np.maximum(r.x, 0)),
        lambda r: np.float64(2) < np.floor(r.x),
        lambda r: np.sign(r.m),
        lambda r: np.isfinite(r[["x"]]),
        lambda r: np.where(r.x > 0, r.n, np.where(r.n > 0, 0.5, r.x)),
        lambda r: np.where(r.x > 0, "yes", "no"),
        lambda r: np.where(r.x > 0, r.w, "other"),
        lambda r: np.select([r.x > 3, r.n > 0], [1, r.n], default=-1),
    ],
)
def test_conditions(call):
    check(call, **COLUMNS)


@pytest.mark.parametrize("values", [INTEGERS, INTEGERS > 1])
def test_a_gap_in_the_other_column_changes_the_dtype_of_combine_first(values):
    check(lambda r: r.n.combine_first(r.n), n=values)
    with gpuops.options(fallback="allow"):
        check(lambda r: r.n.combine_first(r.n.shift()), n=values)


def test_an_assigned_choice_stays_in_the_plan():
    plan = pd.DataFrame(COLUMNS).gpu.lazy().query("n > 0")
    with gpuops.profile() as profile:
        plan["y"] = np.where(plan.x > 0, np.where(plan.n > 2, 1, 2), 3)
    assert not profile.calls


def test_a_choice_is_an_array():
    frame = pd.DataFrame(COLUMNS)
    got, want = (np.where(each.n > 0, each.n, 0).std() for each in (frame.gpu.lazy(), frame))
    assert float(got) == want


def test_other_functions_of_numpy_get_the_values():
    frame = pd.DataFrame(COLUMNS)
    plan = frame.gpu.lazy()
    np.testing.assert_array_equal(np.concatenate([plan.n, plan.n]), [*frame.n, *frame.n])
    assert_same(np.add.accumulate(plan.n), np.add.accumulate(frame.n))
    with gpuops.options(fallback="allow"):
        check(lambda rows: np.exp(rows.n) + rows.x, **COLUMNS)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize("name", ["where", "mask"])
def test_inplace_keeps_the_rows_of_a_missing_condition(name):
    want, eager, plan = FLOATS.copy(), FLOATS.copy(), FLOATS.gpu.lazy()
    for each in want, eager.gpu, plan:
        getattr(each, name)(MASKED > 0, 9.0, inplace=True)
    assert_same(eager, want)
    assert_same(plan.collect(), want)


@pytest.mark.parametrize(
    ("values", "call"),
    [
        (WORDS, lambda s: s.map({"a": 1, "b": 2})),
        (WORDS.dropna()[:2], lambda s: s.map({"a": 1, "é": 2})),
        (WORDS, lambda s: s.map(pd.Series({"a": "x", "": None}))),
        (WORDS.astype("category"), lambda s: s.map({"a": 0.5, "b": 0.5})),
        (INTEGERS.astype("category"), lambda s: s.map({n: str(n) for n in INTEGERS})),
        (INTEGERS, lambda s: s.map({2: "two", 3.0: "three", 0.5: "none"})),
        (INTEGERS > 0, lambda s: s.map({True: "yes", False: "no"})),
        (WORDS, lambda s: s.replace({"a": "b", "b": "a", "": np.nan})),
        (INTEGERS, lambda s: s.replace([2, 3], [3, np.nan])),
        (MASKED, lambda s: s.replace(3, 4)),
        (FLOATS, lambda s: s.replace({n: -n for n in range(-9, 9)})),
    ],
)
def test_tables(values, call):
    check_series(call, values)


@pytest.mark.emulated
@pytest.mark.parametrize(
    "call",
    [
        lambda lib, r: lib.cut(r.x, [-7, 0, 2.5, np.inf], include_lowest=True),
        lambda lib, r: lib.cut(r.n, [0, 2, 7], right=False, labels=False),
        lambda lib, r: lib.cut(x=r.m, bins=3, labels=["low", "middle", "high"]),
        lambda lib, r: lib.qcut(r.x, 3),
        lambda lib, r: lib.qcut(r.n, [0, 0.5, 0.51, 1], duplicates="drop"),
        lambda lib, r: lib.isna(r.w),
    ],
)
def test_module_functions(call):
    frame = pd.DataFrame(COLUMNS)
    assert_same(call(accessors, frame), call(pd, frame))
    assert_same(call(accessors, frame.gpu.lazy()).collect(), call(pd, frame))


def test_rows_outside_every_bin_are_in_no_group():
    frame = pd.DataFrame(COLUMNS)
    got = frame.gpu.lazy().assign(b=lambda r: accessors.cut(r.x, [0, 3])).groupby("b").n.sum()
    assert_same(got.collect(), frame.assign(b=pd.cut(frame.x, [0, 3])).groupby("b").n.sum())


@pytest.mark.emulated
def test_decimals():
    def decimals(texts, *kind):
        return pd.array(
            [each and Decimal(each) for each in texts], pd.ArrowDtype(pa.decimal128(*kind))
        )

    a = decimals(["9999999999999999.99", "-0.01", None, "-9999999999999999.99"], 18, 2)
    b = decimals(["99999999999.9999", "-0.0100", "1", "0.5"], 15, 4)
    check(lambda r: r.a * r.b - Decimal("0.5"), a=a, b=b)
    check(lambda r: 1 + r.a, a=a)
    check(lambda r: r.a > r.b, a=a, b=b)


@pytest.mark.emulated
@pytest.mark.parametrize(
    "name", ["cumsum", "cumprod", "cummin", "cummax", "shift", "diff", "ffill"]
)
def test_whole_columns(name):
    check(lambda rows: getattr(rows, name)(), x=FLOATS, n=INTEGERS, m=MASKED)
    check_series(lambda s: getattr(s, name)(), INTEGERS[: 0 if name == "ffill" else 9])


def test_arguments_of_whole_columns():
    check_series(lambda s: s.cumsum(skipna=False), FLOATS)
    check_series(lambda s: s.shift(-2, fill_value=0), INTEGERS)
    check_series(lambda s: s.bfill(limit=1), WORDS)
    check_series(lambda s: s.diff(), pd.Series([2, 1, 2**63], dtype="uint64"))


def test_in_arrow():
    floats, cond = pa.array(FLOATS), pa.array(MASKED > 0)
    for name in "floor", "ceil", "trunc":
        assert getattr(compute, name)(floats).equals(getattr(pc, name)(floats))
    for values in floats, pa.array(WORDS), pa.chunked_array([cond[:3], cond[3:]]):
        other = values.take(np.arange(len(values))[::-1])
        assert compute.if_else(cond, values, other).equals(pc.if_else(cond, values, other))


def test_ffill_leaves_integers_alone_unless_a_join_has_left_gaps():
    frame = pd.DataFrame({"n": [1, 2, 3], "x": [0.5, np.nan, 1]})
    other = pd.DataFrame({"n": [1, 3], "m": [7, 8]})
    got = frame.gpu.lazy().merge(other, how="left").ffill().collect()
    pd.testing.assert_frame_equal(got, frame.merge(other, how="left").ffill())
    assert ["Compute" in titles(frame[c].gpu.lazy().ffill()) for c in "nx"] == [False, True]
    filled = frame.n.gpu.ffill()
    filled[0] = 9
    assert frame.n.tolist() == [1, 2, 3]


def test_filling_nothing_with_another_kind_of_value_does_not_warn():
    whole = pd.Series([1.0, 2.0])
    with gpuops.options(fallback="allow"), warnings.catch_warnings(action="error"):
        pd.testing.assert_series_equal(whole.gpu.fillna("x"), whole)

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpuops
from tests.accessors.peer import assert_agrees, assert_same
from tests.accessors.samples import INDEXES, KEYS, PAYLOADS, frame_of, frames

NUMBERS = ["int8", "uint16", "int64", "float64", "bool", "Int8", "Float64", "int32[pyarrow]"]
ORDERED = [dtype for dtype in KEYS if dtype not in ("category", "object")]
options = st.fixed_dictionaries(
    {name: st.booleans() for name in ("sort", "dropna", "observed", "as_index")}
)
if pd.__version__.startswith("3.0."):
    # It puts rows that are dropped for a missing key into unobserved groups, and loses the
    # type of Arrow dates that are all missing.
    options = options.filter(lambda each: each["observed"] or not each["dropna"])
    ORDERED.remove("date32[pyarrow]")


@pytest.fixture
def sales():
    return pd.DataFrame(
        {
            "shop": ["b", "a", "b", None, "a", "b"],
            "units": [1, 2, 3, 4, 5, 8],
            "price": [2.0, np.nan, 4.0, 1.0, np.nan, np.nan],
        }
    )


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("sum", [0.0, 6.0]),
        ("mean", [np.nan, 3.0]),
        ("min", [np.nan, 2.0]),
        ("max", [np.nan, 4.0]),
        ("count", [0, 2]),
        ("size", [2, 3]),
        ("first", [np.nan, 2.0]),
        ("last", [np.nan, 4.0]),
        ("var", [np.nan, 2.0]),
        ("std", [np.nan, 2.0**0.5]),
    ],
)
def test_each_reduction(sales, kind, expected):
    result = getattr(sales.gpu.groupby("shop").price, kind)()
    assert_same(result, pd.Series(expected, pd.Index(["a", "b"], name="shop"), name="price"))


@pytest.mark.parametrize("as_index", [True, False])
@pytest.mark.parametrize(
    "call",
    [
        lambda g: g.size(),
        lambda g: g.sum(min_count=2),
        lambda g: g.max(skipna=False),
        lambda g: g.agg("var", ddof=0),
        lambda g: g.agg(["sum", "size"]),
        lambda g: g.aggregate({"price": "max", "units": "sum"}),
        lambda g: g.agg({"price": ["min", "count"], "units": "last"}),
        lambda g: g.agg({"shop": "count"}),
        lambda g: g.agg(b=("units", "sum"), a=pd.NamedAgg("price", "mean"), c=("units", "sum")),
        lambda g: g[["price", "shop"]].first(),
        lambda g: g[[]].count(),
        lambda g: g["units"].size(),
        lambda g: g["units"].agg(["min", "max"]),
        lambda g: g.units.agg(low="min", n="count"),
    ],
)
def test_labels_of_every_form(sales, as_index, call):
    sales = sales.rename_axis(columns="field")
    assert_agrees(sales, lambda f: call(f.groupby("shop", as_index=as_index)), rtol=1e-12)


@pytest.mark.parametrize(
    "keys",
    [
        lambda f: {"by": f.k},
        lambda f: {"by": f.k + 1},
        lambda f: {"by": [f.k.to_numpy(), "p"]},
        lambda f: {"by": f.k.tolist()},
        lambda f: {"by": pd.Categorical(f.k)},
        lambda f: {"by": pd.Index(f.k, name="tag")},
        lambda f: {"level": -1},
        lambda f: {"level": [1, "p"], "dropna": False},
    ],
)
def test_every_kind_of_key(keys):
    frame = frame_of(20, k="int32", v="int64").set_axis(INDEXES["multi"](20))
    assert_agrees(frame, lambda f: f.groupby(**keys(frame)).sum())


def test_series_key_is_aligned_by_label():
    key = pd.Series({2: "x", 0: "y", 7: "z"})
    assert pd.Series([1, 2, 4]).gpu.groupby(key).sum().to_dict() == {"x": 4, "y": 1}


def test_numeric_only_skips_the_other_columns():
    frame = frame_of(20, k="int8", s="str", v="int64", t="datetime", b="boolean")
    assert_agrees(frame, lambda f: f.groupby("k").sum(numeric_only=True))


def test_narrow_sums_widen_only_when_they_must():
    frame = pd.DataFrame({"k": [1, 0, 1], "low": [1, 2, 3], "high": [100, 1, 100]}, dtype="int8")
    groups = frame.gpu.groupby("k")
    assert groups.agg({"low": "sum", "high": "sum"}).dtypes.tolist() == ["int8", "int64"]
    assert_agrees(frame, lambda f: f.groupby("k").sum())


def test_a_total_hidden_under_a_missing_result_widens_the_dtype():
    series = pd.Series([100, 100, None, 1], dtype="Int8")
    with gpuops.options(fallback="allow"):
        result = series.gpu.groupby([0, 0, 0, 1]).sum(skipna=False)
    assert_same(result, pd.Series([None, 1], np.array([0, 1]), "Int64"))


@pytest.mark.parametrize(
    ("factors", "dtype"),
    [
        ([0.0, 1e200, 1e200, 1e200], "float64"),
        ([1e-300, 1e300, 1e300, 1e-300], "float64"),
        ([1e300, 1e-200, 1e-200, np.nan], "float64"),
        ([1e30, 1e30, 1e-30, 1.0], "float32"),
    ],
)
def test_a_product_overflows_where_pandas_does(factors, dtype):
    values = np.ones(70_000, dtype)
    values[[0, 40_000, 40_002, 69_000]] = factors
    frame = pd.DataFrame({"k": 5 - np.arange(len(values)) % 2, "v": values})
    assert_agrees(frame, lambda each: each.groupby("k", sort=False).prod())


@pytest.mark.emulated
def test_products_of_probabilities_are_not_taken_twice(monkeypatch):
    monkeypatch.delattr("gpuops.table.groupby.aggregations.product.multiply_in_order")
    frame = pd.DataFrame({"k": [1, 1, 1, 2, 2], "v": [1e-200, -1e-200, 1.0, np.nan, 0.5]})
    assert_agrees(frame, lambda each: each.groupby("k").prod())


def test_sum_of_timedeltas_does_not_wrap():
    spans = pd.Series(pd.to_timedelta([2**62, 2**62 - 2**50, 2**62], unit="ns"))
    assert spans.gpu.groupby([0, 0, 1]).sum().iloc[0].value == 2**63 - 2**50
    with pytest.raises((gpuops.UnsupportedError, pd.errors.OutOfBoundsTimedelta)):
        spans.gpu.groupby([0, 1, 0]).sum()


@pytest.mark.parametrize("distinguish", [True, False])
def test_nan_in_a_nullable_result_follows_pandas_option(distinguish):
    series = pd.Series([np.inf, -np.inf], dtype="Float64")
    with pd.option_context("future.distinguish_nan_and_na", distinguish):
        assert series.gpu.groupby([7, 7]).sum().isna().tolist() == [not distinguish]


def test_unused_categories_get_empty_groups():
    frame = pd.DataFrame({"k": pd.Categorical(["b", "b"], ["a", "b"]), "v": [1, 2]})
    result = frame.gpu.groupby("k", observed=False).v.agg(["sum", "max"])
    assert result["sum"].to_dict() == {"a": 0, "b": 3}
    np.testing.assert_array_equal(result["max"], [np.nan, 2.0])


@pytest.mark.parametrize("fallback_call", [False, True])
def test_keys_are_fixed_at_once_and_values_at_each_call(sales, fallback_call):
    groups = sales.gpu.groupby("shop")
    sales.loc[0, "shop"] = "a"
    sales["later"] = 1
    with gpuops.options(fallback="allow"):
        total = groups[["later"]].agg((lambda s: s.sum()) if fallback_call else "sum")
    assert total.later.to_dict() == {"a": 2, "b": 3}


def test_results_do_not_share_their_labels(sales):
    sales.gpu.groupby("shop").sum().columns.name = "changed"
    assert sales.gpu.groupby("shop").sum().columns.name is None


def test_equal_labels_of_other_types_are_not_confused():
    for label in 1, 1.0, True:
        result = pd.Series([5], name=label).gpu.groupby(level=0).sum()
        assert type(result.name) is type(label)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda f: f.groupby("absent"), KeyError),
        (lambda f: f.groupby(), TypeError),
        (lambda f: f.groupby(np.arange(2)), ValueError),
        (lambda f: f.groupby(level=1), ValueError),
        (lambda f: f.groupby("units")["absent"], KeyError),
        (lambda f: f.groupby("units").absent, AttributeError),
        (lambda f: f.groupby("units").mean(), TypeError),
        (lambda f: f.groupby("shop").sum(colour="red"), TypeError),
        (lambda f: f.groupby("shop").agg("absent"), AttributeError),
        (lambda f: f.groupby("shop").agg({"absent": "sum"}), KeyError),
        (lambda f: f.groupby("shop").agg(["sum", "sum"]), pd.errors.SpecificationError),
    ],
)
def test_bad_arguments_raise_what_pandas_raises(sales, call, error):
    for target in sales, sales.gpu:
        with pytest.raises(error):
            call(target)


@pytest.mark.parametrize("dtype", KEYS)
def test_every_key_dtype(dtype):
    frame = frame_of(40, k=dtype, v="int64")
    assert_agrees(frame, lambda f: f.groupby("k").sum())
    assert_agrees(frame, lambda f: f.groupby("k", sort=False, dropna=False).sum())


def test_python_strings_that_are_all_missing():
    frame = pd.DataFrame({"k": pd.array([None, None], "string[python]"), "b": 7, "v": [1, 2]})
    assert_agrees(frame, lambda f: f.groupby(["k", "b"], dropna=False).sum())
    assert_agrees(frame, lambda f: f.sort_values(["k", "v"], ascending=False))


@given(frames(min_size=1, a=KEYS, b=KEYS, v=["int64"]), options)
def test_two_keys_agree_with_pandas(frame, options):
    assert_agrees(frame, lambda f: f.groupby(["a", "b"], **options).sum())


@given(frames(min_size=1, a=["category"], b=["ordered", "str"], v=["int64"], s=["str"]), options)
def test_categorical_keys_agree_with_pandas(frame, options):
    wanted = {"v": ["sum", "min", "size"], "s": "first"}
    assert_agrees(frame, lambda f: f.groupby(["b", "a"], **options).agg(wanted))


@given(
    frames(k=["float64"], v=NUMBERS), st.sampled_from(["sum", "mean", "var", "std"]), st.booleans()
)
def test_arithmetic_agrees_with_pandas(frame, kind, skipna):
    skipna |= kind == "sum" and frame.v.dtype in ("Int8", "int32[pyarrow]")
    assert_agrees(frame, lambda f: f.groupby("k").agg(kind, skipna=skipna), rtol=1e-9)


@given(frames(k=["float64"], v=ORDERED), st.sampled_from(["min", "max", "first", "last"]))
def test_chosen_values_agree_with_pandas(frame, kind):
    assert_agrees(frame, lambda f: f.groupby("k").agg(kind))


@given(frames(k=["float64"], v=[dtype for dtype in PAYLOADS if dtype != "sparse"]))
def test_counts_agree_with_pandas(frame):
    assert_agrees(frame, lambda f: f.groupby("k").v.agg(["count", "size"]))


@pytest.mark.parametrize("sort", [True, False])
def test_levels_of_many_groups(sort):
    frame = frame_of(30_000, a="str", b="float64").assign(c=np.arange(30_000)[::-1])
    got, want = assert_agrees(
        frame, lambda f: f.groupby(["a", "b", "c"], sort=sort, dropna=False).size()
    )
    for ours, theirs in zip(got.index.levels, want.index.levels, strict=True):
        pd.testing.assert_index_equal(ours, theirs)


@pytest.mark.emulated
def test_named_aggregation_over_two_keys():
    frame = frame_of(3000, a="str", b="int8", v="float64")
    assert_agrees(
        frame, lambda f: f.groupby(["a", "b"]).agg(n=("v", "size"), m=("v", "mean")), 1e-9
    )


def test_missing_key_has_the_code_that_pandas_gives_it():
    frame = pd.DataFrame({"a": [1, 1], "b": pd.Categorical([5, None]), "v": [1.0, 2.0]})

    def codes(observed, call):
        groups = frame.gpu.groupby(["a", "b"], dropna=False, observed=observed)
        return call(groups.v).index.codes[1].tolist()

    assert codes(True, lambda g: g.sum()) == [0, 1]
    assert codes(False, lambda g: g.sum()) == [0, -1]
    assert codes(True, lambda g: g.quantile([0.5])) == [0, -1]
    groups = frame.assign(a=[1, np.nan]).gpu.groupby("a", dropna=False).v
    for result in groups.rolling(1).sum(), groups.nlargest(1):
        assert result.index.codes[0].tolist() == [0, 1]


def test_covariance_keeps_its_digits_where_the_means_dwarf_the_spread():
    random = np.random.default_rng(0)
    df = 1.7e9 + pd.DataFrame(np.sort(random.random((50_000, 2)), axis=0), columns=["x", "y"])
    keys = random.integers(3, size=len(df))
    exact = (df - 1.7e9).groupby(keys).cov()
    pd.testing.assert_frame_equal(df.gpu.groupby(keys).cov(), exact, rtol=1e-11, atol=0)


@pytest.mark.host_only
@pytest.mark.parametrize("dtype", ["int16", "uint64", "M8[s]"])
def test_rows_that_are_in_order_by_their_key(dtype, monkeypatch):
    monkeypatch.setattr("gpuops.table.sort.sort._CHECKED_FROM", 100)
    monkeypatch.setattr("gpuops.table.groupby.aggregate.find_groups", None)
    random = np.random.default_rng(0)
    keys = np.sort(random.integers(300, size=1000)).astype(dtype)
    if dtype == "M8[s]":
        keys[-5:] = np.datetime64("NaT", "s")
    rows = pd.DataFrame({"k": keys, "x": random.integers(5, size=1000) / 4})
    for options in {}, {"sort": False, "dropna": False}:
        ours, theirs = (each.groupby("k", **options).x for each in (rows.gpu, rows))
        names = ["sum", "last", "size", "median", "nunique", "idxmax"]
        pd.testing.assert_frame_equal(ours.agg(names), theirs.agg(names))
    pd.testing.assert_series_equal(ours.transform("max"), theirs.transform("max"))


@pytest.mark.parametrize("kind", [pa.decimal128(9, 2), pa.date32(), pa.binary()])
@pytest.mark.parametrize("name", ["max", "first"])
def test_picks_that_are_all_missing_have_the_installed_pandas_dtype(kind, name):
    frame = pd.DataFrame({"k": [1, 2], "v": pd.array([None, None], pd.ArrowDtype(kind))})
    with gpuops.options(fallback="allow"):
        found = frame.gpu.groupby("k").v.agg(name)
    pd.testing.assert_series_equal(found, frame.groupby("k").v.agg(name))

"""A small call runs in pandas and a large one natively, and both give pandas' answer."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpuops
from gpuops.accessors import scan, scan_parquet
from tests.accessors.peer import assert_agrees, assert_same

INF, NAN = np.inf, np.nan
each = pytest.mark.parametrize


def assert_agrees_or_hands_over(obj, call):
    with gpuops.options(fallback="allow"):
        got, want = assert_agrees(obj, call)
    assert_same_levels(got.index, want.index)


def assert_same_levels(got, want, count=None):
    assert isinstance(got, pd.MultiIndex) == isinstance(want, pd.MultiIndex)
    for at in range(count or want.nlevels) if isinstance(want, pd.MultiIndex) else ():
        pd.testing.assert_index_equal(got.levels[at], want.levels[at])
        np.testing.assert_array_equal(got.codes[at], want.codes[at])


@each("dtype", [pytest.param("f8", marks=pytest.mark.emulated), "f4", "Float64", "double[pyarrow]"])
def test_a_running_sum_after_an_infinity_or_an_overflow(dtype):
    most = 3e38 if dtype == "f4" else 1e308
    values = pd.Series([1, INF, None, 2, most, most, -most, 1, 5, 6, INF], dtype=dtype)
    keys = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2, 2, NAN])
    assert_agrees(values, lambda x: x.groupby(keys).cumsum())


@each("name", ["cumsum", "cummin", "cummax", "rank"])
def test_times_beside_a_missing_key(name):
    def call(x):
        return getattr(x.groupby(np.array([0, 0, 0, NAN])), name)()

    assert_agrees(pd.Series([3, 1, 2, "NaT"], dtype="m8[ns]"), call)
    for odd in "NaT", 2**60 + 1:
        assert_agrees_or_hands_over(pd.Series([2**60, odd, 2, 4], dtype="m8[ns]"), call)


@each("dtype", [pytest.param("i8", marks=pytest.mark.emulated), "u8", "Int64", "int64[pyarrow]"])
def test_ranks_of_long_integers_beside_a_missing_key(dtype):
    values = pd.Series([2**62, 2**62 + 1, 3, 2**62 - 1, 1], dtype=dtype)
    assert_agrees(values, lambda x: x.groupby(np.array([0, 0, NAN, 0, 0])).rank())


@each("huge", [[1e20, 3e17], [1.5e308, 1.5e308]])
@each("name", ["sum", "mean"])
def test_rolling_totals_after_a_huge_value(huge, name):
    values = pd.Series([0.1, 0.7, *huge, *np.linspace(0.1, 9, 20)])
    assert_agrees_or_hands_over(values, lambda x: getattr(x.groupby([0] * 24).rolling(3), name)())


@each("ascending", [True, False])
def test_nan_first_among_several_sort_keys(ascending):
    rows = pd.DataFrame({"a": [INF, NAN, -INF, 1, NAN, -INF, INF], "b": [0, 1, 0, 0, 3, 2, 2]})
    assert_agrees(
        rows, lambda x: x.sort_values(["a", "b"], ascending=ascending, na_position="first")
    )


@each("sort", [True, False])
@each("dtype", ["f8", "str", "category", "Int64"])
def test_levels_hold_the_keys_of_dropped_rows(sort, dtype):
    rows = pd.DataFrame({"a": [7, 5, 9, None, 5, 3], "b": [None, 2, 1, 4, 1, None]}).astype(dtype)
    rows["v"] = 1.0
    for call in (
        lambda x: x.groupby(["a", "b"], sort=sort).v.sum(),
        lambda x: x.groupby(["a", "b"], sort=sort).v.nlargest(1),
    ):
        got, want = assert_agrees(rows, call)
        assert_same_levels(got.index, want.index, count=2)


def test_both_zeros_in_one_of_several_keys():
    rows = pd.DataFrame({"a": [1, 0], "b": [-0.0, 0.0], "v": 1})
    with gpuops.options(fallback="allow"):
        got = rows.gpu.groupby(["a", "b"], as_index=False).sum()
    assert np.signbit(got.b).all()


@each("first", [pytest.param(0.0, marks=pytest.mark.emulated), -0.0])
@each("as_index", [True, False])
def test_a_row_in_no_group_gives_a_zero_its_sign(first, as_index):
    rows = pd.DataFrame({"a": [NAN, 1], "b": [first, -first], "v": 1})
    with gpuops.options(fallback="allow"):
        for q in rows.gpu.lazy(), scan(pa.table(rows)):
            got = q.groupby(["a", "b"], as_index=as_index).sum().collect().reset_index()
            assert np.signbit(got.b[0]) == np.signbit(first)


@each(
    "call",
    [
        lambda x: x.sort_values(1),
        lambda x: x.groupby(0).v.sum(),
        lambda x: x.sort_index(),
        lambda x: x.reset_index(),
    ],
)
def test_a_level_named_by_the_position_of_another(call):
    rows = pd.DataFrame({1: [3, 1, 2], 0: ["a", "c", "a"], "v": [1, 2, 4]}).set_index([1, 0])
    with gpuops.options(fallback="allow"):
        pd.testing.assert_frame_equal(
            pd.DataFrame(call(rows.gpu.lazy()).collect()), pd.DataFrame(call(rows))
        )
        assert rows.gpu.to_csv() == rows.to_csv()


def test_unobserved_categories_of_keys_labelled_by_positions():
    rows = pd.DataFrame({0: [5, 6], 1: pd.Categorical(["a", "b"])})
    assert_agrees_or_hands_over(rows, lambda x: x.value_counts([0, 1]))


@each(
    "call",
    [lambda x: x.groupby("b").v.nlargest(1), lambda x: x.groupby(["b", "a"]).v.rolling(1).max()],
)
def test_a_row_that_is_not_shown_first_gives_a_zero_its_sign(call):
    rows = pd.DataFrame({"a": [1, 0], "b": [-0.0, 0.0], "v": [1, 2]})
    with gpuops.options(fallback="allow"):
        signs = (np.signbit(call(x).index.get_level_values("b")) for x in (rows.gpu, rows))
        np.testing.assert_array_equal(*signs)


@each("others", [[], ["k"]])
def test_groups_by_a_level_keep_its_frequency(others):
    def call(x):
        days = pd.Grouper(key="t", freq="D")
        return x.groupby([days, *others]).v.sum().groupby(level=0).sum()

    rows = pd.DataFrame({"t": pd.date_range("2020", periods=3), "k": 0, "v": 1})
    with gpuops.options(fallback="allow"):
        assert call(rows.gpu.lazy()).collect().index.freq == call(rows).index.freq == "D"


@each("dtype", [object, "string[python]"])
def test_python_strings_that_differ_after_a_nul(dtype):
    rows = pd.DataFrame({"k": pd.Series(["a", "a\0b"], dtype=dtype), "v": 1})
    assert_agrees_or_hands_over(rows, lambda x: x.groupby("k").v.sum())


def test_the_largest_of_no_groups_have_one_level():
    def call(x):
        return x.head(0).groupby(level=0).nlargest(1).reset_index()

    values = pd.Series([1, 2], name="v").rename_axis("i")
    with gpuops.options(fallback="allow"):
        assert_same(call(values.gpu.lazy()).collect(), call(values))


@each("rows", [0, 1])
@each("name", ["mean", "median"])
def test_the_nan_of_a_frame_of_float32(rows, name):
    frame = pd.DataFrame({"x": np.float32([NAN] * rows)})
    with gpuops.options(fallback="allow"):
        got, want = (getattr(x, name)(skipna=False) for x in (frame.gpu.lazy(), frame))
        assert_same(got.collect(), want)


def test_a_merge_of_a_scan_whose_repeats_make_up_for_its_drops(tmp_path):
    left, right = pd.DataFrame({"k": [0, 1, 2]}), pd.DataFrame({"k": [1, 1, 0], "w": [5, 6, 7]})
    left.to_parquet(tmp_path / "left")
    with gpuops.options(fallback="allow"):
        assert_same(scan_parquet(tmp_path / "left").merge(right).collect(), left.merge(right))


def test_a_sorted_join_of_repeated_labels_with_no_rows():
    rows = pd.DataFrame({"v": range(100)}, np.arange(100) % 3)
    on = {"left_index": True, "right_index": True}
    assert_agrees_or_hands_over(rows, lambda x: x.merge(rows[:0], "outer", **on))


def test_a_key_labelled_by_the_position_of_another():
    rows = pd.DataFrame({1: [1, 2], 0: [3, 4], "v": 1})
    assert_agrees_or_hands_over(rows, lambda x: x.groupby([1, 0], as_index=False).sum())


@each("name", ["nlargest", "nsmallest"])
def test_the_best_values_beside_a_nan_in_arrow(name):
    values = pd.Series(pd.arrays.ArrowExtensionArray(pa.array([NAN, 1, 3, NAN, 2, None])))
    with gpuops.options(fallback="allow"):
        for call in lambda x: getattr(x, name)(4), lambda x: getattr(x.groupby([0] * 6), name)(4):
            assert call(values.gpu).index.equals(call(values).index)
    assert_agrees(values.iloc[[1, 2, 4, 5]], lambda x: getattr(x, name)(2))


def test_the_best_of_groups_with_objects_as_labels():
    values = pd.Series([1, 2, 3], pd.Index(list("abc"), dtype=object))
    assert_agrees_or_hands_over(values, lambda x: x.groupby([0, 0, 1]).nlargest(2))


def test_the_best_of_one_group_with_a_missing_label():
    values = pd.Series([1, 2, 3], pd.MultiIndex.from_arrays([[1, 2, NAN], [1, 2, 3]]))
    assert_agrees_or_hands_over(values, lambda x: x.groupby([0, 0, 0]).nlargest(2))


def test_idxmin_under_a_multi_index_with_a_gap():
    values = pd.Series([1, 2], pd.MultiIndex([[5], [1, 2]], [[0, -1], [0, 1]]))
    got, want = assert_agrees(values, lambda x: x.groupby([0, 0]).idxmin())
    assert repr(got[0]) == repr(want[0])


def test_an_outer_merge_of_indexes_with_a_missing_label_in_a_level():
    rows = (
        pd.DataFrame({"a": [1, NAN], "b": [1, 2], "v": 1}).groupby(["a", "b"], dropna=False).sum()
    )
    on = {"left_index": True, "right_index": True}
    assert_agrees_or_hands_over(rows, lambda x: x.merge(rows[1:], "outer", **on))


@each("dtype", [object, "string[python]", "str"])
def test_a_string_that_ends_in_nul(dtype):
    rows = pd.DataFrame({"s": pd.Series(["a", "a\0"], dtype=dtype)})
    assert_agrees_or_hands_over(rows, lambda x: x.eval("s < @end", local_dict={"end": "a\0"}))


def test_a_zero_far_down_makes_a_query_valid():
    rows = pd.DataFrame({"u": 1, "z": np.arange(3000) != 2000}, dtype=np.uint8)
    assert_agrees_or_hands_over(rows, lambda x: x.eval("(u // z) // -1"))
    with pytest.raises(gpuops.UnsupportedError):
        rows.gpu.eval("(u // z) // -1")
    q = rows.gpu.lazy()
    with pytest.raises(gpuops.UnsupportedError):
        (q.u // q.z // -1).collect()
    with pytest.raises(OverflowError):
        (q.u // -1).collect()


@each("call", [lambda x: x.drop_duplicates(ignore_index=True), lambda x: x.duplicated()])
def test_no_row_reaches_a_search_for_duplicates(call):
    rows = pd.DataFrame({"a": [1, 1]}, ["x", "y"])
    with gpuops.options(fallback="allow"):
        assert_same(call(rows.gpu.lazy().query("a > 1")).collect(), call(rows.query("a > 1")))
    assert_agrees_or_hands_over(rows[:0], call)


def test_the_accidents_of_pandas_3_0():
    values = pd.Series([1, 2], [5, 6])
    assert_agrees_or_hands_over(values, lambda x: x.sort_values(ignore_index=True))
    assert_agrees(values, lambda x: x.sort_values(ascending=False, ignore_index=True))
    assert_agrees_or_hands_over(values, lambda x: x.groupby([0, 0]).idxmin(skipna=False))
    right = pd.DataFrame({"k": [1, 1, 0]})
    assert_agrees_or_hands_over(pd.DataFrame({"k": [0, 1, 2]}), lambda x: x.merge(right))
    rows = pd.DataFrame({"a": pd.Categorical([0, None, 0], [0, 1]), "b": [0, 1, 1]})
    assert_agrees_or_hands_over(rows, lambda x: x.value_counts(sort=False))


@pytest.mark.emulated
@each("n", [range(500), [-1, 0, 3, -3, 10**9, -(10**9)], [1, -2, slice(3, 5), slice(-1, None)]])
def test_many_positions_in_a_group(n):
    rows = pd.DataFrame({"g": np.arange(40) ** 2 % 7, "v": 1.0})
    assert_agrees(rows, lambda x: x.groupby("g").nth(n))


@each("keys", [[0, 0, 1, 2], [1, 1, 0, 0], [0, 1, 0, 2], [NAN, 0, 0, 1], [0, 0, 1, NAN], [3] * 4])
@each("sort", [True, False])
def test_the_dtype_of_a_mean_of_float32(keys, sort):
    rows = pd.DataFrame({"a": [0.1, 0.2, 0.7, 1], "b": [1, 2, 3, NAN]}, dtype=np.float32)
    rows["k"] = keys
    rows["c"] = pd.Categorical(keys, [0, 1, 2, 3])
    for call in (
        lambda x: x.groupby("k", sort=sort).a.mean(),
        lambda x: x.groupby("k", sort=sort)[["a", "b"]].mean(),
        lambda x: x.groupby("k", sort=sort).agg({"a": "mean", "b": "mean"}),
        lambda x: x.groupby("k", sort=sort).a.transform("mean"),
        lambda x: x.groupby("c", sort=sort, observed=False).a.mean(),
    ):
        assert_agrees(rows, call, rtol=1e-6)


@each("order", ["abnk", "anbk", "akbn", "kban"])
@each("name", ["mean", "sum", "cumsum"])
def test_only_neighbouring_columns_widen_together(order, name):
    dtype, b = ("f4", [1, NAN]) if name == "mean" else ("i1", [100, 100])
    columns = {"a": np.array([1, 2], dtype), "b": np.array(b, dtype), "n": 1, "k": 0}
    rows = pd.DataFrame({label: columns[label] for label in order})
    assert_agrees(rows, lambda x: getattr(x.groupby("k"), name)())


@each("dropna", [True, False])
def test_groups_of_an_index_of_objects(dropna):
    rows = pd.DataFrame({"k": 1, "v": [1, 2, 3]}, pd.Index(["b", None, "a"], object, name="i"))
    for by in "i", ["i", "k"], rows.index:
        assert_agrees_or_hands_over(rows, lambda x, by=by: x.groupby(by, dropna=dropna).v.sum())


def test_the_two_zeros_of_arrow_among_sorted_keys():
    rows = pd.DataFrame({"x": pd.array([0.0, -0.0, 0.0, -0.0], "double[pyarrow]"), "v": range(4)})
    assert_agrees_or_hands_over(rows.assign(k=[1, 1, 2, 2]), lambda x: x.groupby(["x", "k"]).sum())


@each("last", [1, NAN])
def test_the_dtype_of_a_mean_of_float32_by_the_day(last):
    days = pd.to_datetime(["2020-01-03", "2020-01-01", "2020-01-03"])
    values = pd.Series([0.1, 2, last], days, np.float32)
    assert_agrees(values, lambda x: x.groupby(pd.Grouper(freq="D")).mean(), rtol=1e-6)


@each("step", [1, -1])
def test_the_dtype_of_a_mean_of_float32_in_batches(step):
    rows = pd.DataFrame({"k": np.arange(100)[::step] // 7, "v": np.float32(0.1)})
    table = pa.Table.from_pandas(rows)
    batches = scan(pa.RecordBatchReader.from_batches(table.schema, table.to_batches(30)))
    got, want = (x.groupby("k").mean().query("v > 0") for x in (batches, rows))
    assert_same(got.collect(), want, rtol=1e-6)


@pytest.mark.emulated
@each(("dtype", "huge"), [("f8", 1e200), ("f4", 1e30)])
@each("power", [1, -1])
def test_a_product_that_leaves_its_range_on_the_way(dtype, huge, power):
    values = pd.Series(np.ones(70_000), dtype=dtype)
    values[[0, 69_990, 69_992, 69_994]] = (huge ** (power * np.array([1, 1, -1, -1]))).astype(dtype)
    keys = 1 - np.arange(len(values)) % 2
    assert_agrees(values, lambda x: x.groupby(keys).prod())


def test_idxmin_at_a_label_that_is_nan_and_not_missing():
    values = pd.Series([2, 1], pd.Index(pd.arrays.ArrowExtensionArray(pa.array([1, NAN]))))
    got, want = (x.groupby([0, 0]).idxmin() for x in (values.gpu, values))
    assert got.isna().tolist() == want.isna().tolist()

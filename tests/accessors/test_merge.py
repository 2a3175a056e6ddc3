import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuops
from gpuops.accessors.pandas.frames import quirks

from .peer import assert_same, with_row

HOWS = ["inner", "left", "right", "outer", "left_anti", "right_anti"]


def merged(left, right, **arguments):
    """Merge natively, and compare with pandas."""
    got, want = left.gpu.merge(right, **arguments), left.merge(right, **arguments)
    assert_same(got, want)
    return got


def rows_of(result):
    return [tuple(row) for row in result[["row_x", "row_y"]].fillna(-1).astype(int).to_numpy()]


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("how", "rows"),
    [
        ("inner", [(0, 1), (0, 3), (2, 2), (3, 1), (3, 3)]),
        ("left", [(0, 1), (0, 3), (1, -1), (2, 2), (3, 1), (3, 3)]),
        ("right", [(-1, 0), (0, 1), (3, 1), (2, 2), (0, 3), (3, 3)]),
        ("outer", [(1, -1), (2, 2), (-1, 0), (0, 1), (0, 3), (3, 1), (3, 3)]),
        ("left_anti", [(1, -1)]),
        ("right_anti", [(-1, 0)]),
    ],
)
def test_the_order_of_rows(how, rows):
    left, right = with_row(k=[8, 1, 3, 8]), with_row(k=[6, 8, 3, 8])
    assert rows_of(merged(left, right, on="k", how=how, indicator=True)) == rows


@pytest.mark.skipif(quirks.shuffles_inner_merges(), reason="this pandas has an order of its own")
def test_an_inner_join_as_long_as_its_left_side_keeps_the_left_order():
    result = with_row(k=[4, 9, 2]).gpu.merge(with_row(k=[2, 2, 4]), on="k")
    assert rows_of(result) == [(0, 2), (2, 0), (2, 1)]


def as_keys(items, dtype):
    if dtype in ("str", "object", "category"):
        letters = pd.Series([None if item is None else "zebra"[item] for item in items], dtype=str)
        return letters.astype(pd.CategoricalDtype([*"zebra"]) if dtype == "category" else dtype)
    numbers = pd.Series(items, dtype=float)
    if dtype == "time":
        return pd.to_datetime(numbers, unit="D", utc=True).dt.as_unit("s")
    return numbers.fillna(-7).astype(dtype) if dtype == "int64" else numbers.astype(dtype)


ITEMS = st.lists(st.none() | st.integers(0, 4), max_size=8).map(lambda items: [*items, 1])


@pytest.mark.parametrize(
    "dtype", ["int64", "float64", "Int64", "str", "object", "category", "time"]
)
@settings(max_examples=40)
@given(ITEMS, ITEMS, st.sampled_from(HOWS), st.booleans(), st.booleans())
def test_random_keys_join_as_in_pandas(dtype, left, right, how, sort, has_two_keys):
    left, right = (
        with_row(k=as_keys(items, dtype), odd=np.arange(len(items)) % 2) for items in (left, right)
    )
    on = ["k", "odd"] if has_two_keys else "k"
    is_as_long = len(left.merge(right, how, on)) == len(left)
    may_be_shuffled = how == "inner" and is_as_long and quirks.shuffles_inner_merges()
    with gpuops.options(fallback="allow" if may_be_shuffled else "error"):
        merged(left, right, on=on, how=how, sort=sort)


def test_missing_keys_match_and_the_zeros_are_one():
    result = merged(with_row(k=[-0.0, np.nan, 5]), with_row(k=[-np.nan, 0.0]), on="k")
    assert rows_of(result) == [(0, 1), (1, 0)]


@pytest.mark.parametrize("how", ["outer", "right", "right_anti"])
@pytest.mark.parametrize("missing", [None, pd.NA, pd.NaT, np.nan])
@pytest.mark.parametrize("other", ["a", "b"])
def test_a_missing_object_key_from_the_right_is_spelled_as_in_pandas(how, missing, other):
    left, right = (with_row(k=pd.Series(k, dtype=object)) for k in (["a"], [other, missing]))
    with gpuops.options(fallback="allow" if how == "right" else "error"):
        got = left.gpu.merge(right, how, on="k")
    assert repr(got.k.tolist()) == repr(left.merge(right, how, on="k").k.tolist())


def test_a_row_without_a_partner_widens_integers_and_bool():
    right = pd.DataFrame({"k": [1], "n": np.int8([3]), "b": [True], "s": ["x"], "o": [(1, 2)]})
    right["m"] = pd.array([3], "UInt8")
    whole, gapped = (merged(pd.DataFrame({"k": k}), right, how="left") for k in ([1], [2, 1]))
    assert list(map(str, whole.dtypes)) == ["int64", "int8", "bool", "str", "object", "UInt8"]
    assert list(map(str, gapped.dtypes)) == ["int64", "float64", "object", "str", "object", "UInt8"]
    assert gapped.o[0] is np.nan


def test_keys_of_two_widths_are_compared_in_the_wider():
    result = merged(with_row(k=np.int8([3, 5])), with_row(k=[259, 5]), on="k")
    assert rows_of(result) == [(1, 1)]
    assert result.k.dtype == np.int8


@pytest.mark.parametrize("stray", [1.5, 2.0**63, -np.inf])
def test_fractions_against_integers_warn(stray):
    with pytest.warns(UserWarning, match="int and float"):
        result = with_row(k=[1, 2]).gpu.merge(with_row(k=[stray, 2.0, np.nan]), on="k")
    assert rows_of(result) == [(1, 1)]


@pytest.mark.parametrize("categories", ["cba", "bcd"])
def test_categories_match_by_value(categories):
    left = with_row(k=pd.Categorical([*"abc"], [*"abc"]))
    right = with_row(k=pd.Categorical([*"cb"], [*categories]))
    assert rows_of(merged(left, right, on="k")) == [(1, 1), (2, 0)]


def test_strings_match_objects():
    right = with_row(k=pd.Series(["b"], dtype=object))
    assert rows_of(merged(with_row(k=["a", "b"]), right, on="k")) == [(1, 0)]


@pytest.mark.parametrize("how", HOWS)
@pytest.mark.parametrize(
    "on",
    [
        {"left_index": True, "right_index": True},
        {"left_on": "k", "right_index": True},
        {"left_index": True, "right_on": "other"},
        {"left_on": "k", "right_on": "other"},
        {"left_on": np.array([7, 2, 7]), "right_on": np.array([2, 5])},
    ],
)
def test_indexes_and_arrays_as_keys(how, on):
    left = with_row(k=[2, 4, 9]).set_axis([5, 3, 4])
    right = with_row(k=[3, 8], other=[9, 1]).set_axis([4, 6])
    merged(left, right, how=how, suffixes=("", "_right"), **on)


@pytest.mark.parametrize("how", HOWS)
def test_levels_that_both_sides_have_stay_the_index(how):
    left = with_row(a=[1, 1, 2], b=[*"xyx"]).set_index(["a", "b"])
    right = with_row(a=[2, 3], b=[*"xx"]).set_index(["a", "b"])
    assert merged(left, right, on=["a", "b"], how=how).index.names == ["a", "b"]
    merged(left, right, left_index=True, right_index=True, how=how)


def test_a_cross_join_and_a_series():
    assert len(merged(with_row(a=[1, 2, 3]), with_row(b=[4, 5]), how="cross")) == 6
    assert rows_of(merged(with_row(k=[1]), with_row(k=[1]), on="k")) == [(0, 0)]
    assert merged(with_row(k=[3, 1]), pd.Series([1, 2], name="k")).row.tolist() == [1]


@pytest.mark.parametrize("how", HOWS)
def test_a_side_without_rows(how):
    some = with_row(k=[2, 1], s=["a", "b"])
    merged(some, some[:0], on="k", how=how)
    merged(some[:0], some, on="k", how=how)


def test_validate_names_the_side_with_repeats():
    unique, repeated = with_row(k=np.arange(2000)), with_row(k=[*range(1999), 5])
    merged(repeated, unique, on="k", validate="m:1")
    with pytest.raises(pd.errors.MergeError, match="not unique in right"):
        unique.gpu.merge(repeated, on="k", validate="1:1")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"on": "nowhere"}, KeyError),
        ({"left_on": "k", "right_on": "s"}, ValueError),
        ({"on": "k", "suffixes": (None, None)}, ValueError),
        ({"on": "k", "indicator": "s"}, ValueError),
        ({"on": "k", "how": "cross"}, pd.errors.MergeError),
    ],
)
def test_bad_arguments_raise_what_pandas_does(arguments, error):
    table = with_row(k=[1], s=["1"])
    with pytest.raises(error):
        table.gpu.merge(table, **arguments)


def test_a_result_too_large_names_its_rows_with_default_settings():
    table = with_row(k=np.zeros(400_000, int))
    with (
        gpuops.options(backend="auto", fallback="allow"),
        pytest.raises(MemoryError, match="160,000,000,000 rows"),
    ):
        table.gpu.merge(table, on="k")


def test_left_columns_that_stay_are_shared_until_one_frame_is_written_to():
    left = pd.DataFrame({"k": [2, 1], "n": [7, 8], "o": [(), ()], "m": pd.array([1, None])})
    before, result = left.copy(), merged(left, with_row(k=[1, 2]), on="k")
    assert all(np.shares_memory(left[name].to_numpy(), result[name].to_numpy()) for name in "no")
    kept = result.copy()
    left.iloc[1] = 0
    assert_same(result, kept)
    result = before.gpu.merge(with_row(k=[1, 2]), on="k")
    result.iloc[0] = 0
    assert_same(before, kept.drop(columns="row"))


@pytest.mark.parametrize("how", HOWS)
def test_two_filtered_plans_join_and_go_on(how):
    random = np.random.default_rng(0)
    left = with_row(k=random.integers(9, size=50), v=random.integers(5, size=50))
    right = with_row(k=np.arange(4, 12), w=np.arange(8) % 3)

    def job(a, b):
        joined = a.query("v > 0").merge(b.query("w < 2"), on="k", how=how)
        return joined.query("k != 4").groupby("k").agg(total=("w", "sum"), n=("v", "size"))

    assert_same(job(left.gpu.lazy(), right.gpu.lazy()).collect(), job(left, right))


@pytest.mark.parametrize(("attrs", "kept"), [({}, {}), ({"a": 2}, {}), ({"a": 1}, {"a": 1})])
def test_only_shared_attrs_survive_a_side_that_has_nothing_but_keys(attrs, kept):
    left, right = pd.DataFrame({"k": [1]}), pd.DataFrame({"k": [1]})
    left.attrs, right.attrs = {"a": 1}, attrs
    assert left.gpu.merge(right, on="k").attrs == kept


def test_columns_against_levels_with_gaps_are_left_to_pandas():
    keys = pd.DataFrame({"a": [np.nan, 1], "b": pd.to_datetime([None, "2020"], utc=True)})
    right = keys.assign(v=[1, 2]).set_index(["a", "b"])
    with pytest.raises(gpuops.UnsupportedError, match="missing labels"):
        keys.gpu.merge(right, "left", left_on=["a", "b"], right_index=True)


def test_changing_a_result_does_not_change_the_labels_of_the_next():
    left, right = pd.DataFrame({"k": [1], "a": [2]}), pd.DataFrame({"k": [1], "a": [3]})
    for _ in range(2):
        result = left.gpu.lazy().merge(right, on="k").eval("b = a_x + a_y").collect()
        pd.testing.assert_frame_equal(result, left.merge(right, on="k").eval("b = a_x + a_y"))
        result.columns.name = "changed"
        result["extra"] = 0


def test_a_sorted_join_of_categorical_levels_is_left_to_pandas():
    words = pd.Categorical(["b", "a", "b"], ["b", "a"])
    left = pd.DataFrame({"i": words, "j": 0, "x": range(3)}).set_index(["i", "j"])
    with pytest.raises(gpuops.UnsupportedError, match="an order of its own"):
        left.gpu.merge(left[1:], "outer", left_index=True, right_index=True)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024", periods=99, freq="h", tz="Europe/Oslo"),
        pd.date_range("2024", periods=99, freq="MS"),
        pd.timedelta_range(0, periods=99, freq="s"),
    ],
    ids=lambda times: times.freqstr,
)
@pytest.mark.parametrize(
    ("others", "is_native"), [([90, 1], False), ([1, 90], True), ([7, 1], True)]
)
def test_an_outer_join_of_times_has_the_frequency_that_pandas_infers(times, others, is_native):
    left = pd.DataFrame({"a": 1.5}, times.delete(90))
    right = pd.DataFrame({"b": 2.5}, pd.Index(list(times[others])))
    with gpuops.options(fallback="error" if is_native else "allow"):
        got = left.gpu.join(right, how="outer")
    pd.testing.assert_frame_equal(got, left.join(right, how="outer"), check_freq=True)

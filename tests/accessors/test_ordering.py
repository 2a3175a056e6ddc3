import numpy as np
import pandas as pd
import pytest

import gpuops

from .peer import assert_agrees, assert_same_rows, with_row
from .samples import INDEXES, column, frame_of


@pytest.mark.parametrize("keep", ["first", "last", "all"])
@pytest.mark.parametrize("dtype", ["int64", "uint64", "float64", "bool", "zoned", "Int8"])
def test_top_rows_with_ties_and_missing_values(dtype, keep):
    series = column(dtype, 400)
    for n in 1, 7, 390, 400, 500:
        assert_agrees(series, lambda s, n=n: s.nlargest(n, keep))
        assert_agrees(series, lambda s, n=n: s.nsmallest(n, keep))


@pytest.mark.emulated
@pytest.mark.parametrize("keep", ["first", "all"])
def test_top_rows_by_several_columns(keep):
    random = np.random.default_rng(0)
    frame = with_row(a=random.integers(0, 300, 5000), b=random.choice([1.5, 2, np.nan], 5000))
    assert_agrees(frame, lambda f: f.nlargest(25, ["a", "b"], keep))


@pytest.mark.parametrize(
    "values", [np.arange(9000), -np.arange(9000), np.arange(9000) % 15, np.zeros(9000, int)]
)
def test_top_rows_do_not_depend_on_a_lucky_sample(values):
    assert_agrees(with_row(a=values), lambda f: f.nlargest(10, "a"))


@pytest.mark.emulated
@pytest.mark.parametrize("n", [3, 200, 5000])
def test_top_rows_of_a_sample_too_long_to_sort(n):
    values = np.random.default_rng(0).integers(0, 50_000, 100_000)
    for series in pd.Series(values), pd.Series(np.sort(values)):
        assert_agrees(series, lambda s: s.nlargest(n))


def test_extreme_integers_come_before_missing_ones():
    limits = np.iinfo(np.int64)
    series = pd.Series([None] * 200 + [limits.max, limits.min], dtype="Int64")
    assert series.gpu.nsmallest(3).index.tolist() == [201, 200, 0]
    assert series.gpu.nlargest(3).index.tolist() == [200, 201, 0]


def test_a_cut_among_missing_values_of_a_leading_column_goes_to_pandas():
    frame = with_row(a=[1.0, np.nan, np.nan, np.nan])
    with pytest.raises(gpuops.UnsupportedError, match="missing"):
        frame.gpu.nlargest(2, ["a", "row"])


@pytest.mark.parametrize("dtype", ["str", "category", "bool[pyarrow]"])
def test_top_rows_need_numbers(dtype):
    with pytest.raises(TypeError, match="nlargest"):
        column(dtype, 5).gpu.nlargest(2)


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("index", [name for name in INDEXES if name != "objects"])
def test_sort_index(index, ascending):
    frame = frame_of(30, a="int64").set_axis(INDEXES[index](30))
    for each in frame, frame["a"], frame.sample(frac=1, random_state=0):
        assert_same_rows(each, lambda f: f.sort_index(ascending=ascending))


@pytest.mark.parametrize(
    "options",
    [
        {"level": 1},
        {"level": "p", "sort_remaining": False},
        {"level": [1, 0], "ascending": [False, True], "na_position": "first"},
        {"ascending": [True, False], "ignore_index": True},
    ],
)
def test_sort_index_by_levels(options):
    frame = frame_of(30, a="int64").set_axis(INDEXES["multi"](30))
    assert_agrees(frame, lambda f: f.sort_index(**options))


def test_sort_index_by_a_key_function():
    series = pd.Series([1, 2, 3], ["b", "C", "a"])
    assert series.gpu.sort_index(key=lambda index: index.str.lower()).tolist() == [3, 1, 2]


@pytest.mark.parametrize("dtype", ["float64", "str", "category", "Int64"])
def test_argsort_keeps_the_labels_in_place(dtype):
    assert_agrees(column(dtype, 30).set_axis(INDEXES["text"](30)), lambda s: s.argsort())

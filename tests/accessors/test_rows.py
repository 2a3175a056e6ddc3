import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpuops
from gpuops.accessors.pandas.frames import quirks

from .peer import assert_agrees, assert_same, assert_same_rows, with_row
from .samples import column, frame_of

DTYPES = [
    *("int64", "float64", "bool", "datetime", "zoned", "category", "str", "string", "object"),
    *("Int64", "double[pyarrow]"),
]


@pytest.mark.parametrize("keep", ["first", "last", False])
@pytest.mark.parametrize("dtype", DTYPES)
def test_repeats(dtype, keep):
    frame = frame_of(14, a=dtype, b="bool")
    assert_agrees(frame["a"], lambda s: s.duplicated(keep))
    assert_same_rows(frame, lambda f: f.drop_duplicates(keep=keep))


@pytest.mark.emulated
@pytest.mark.parametrize("spread", [1, 2**50 + 1], ids=["direct", "hashed"])
def test_repeats_among_many_keys(spread):
    a, b = np.random.default_rng(0).integers(0, 70, (2, 5000)) * spread
    for keep in "first", "last", False:
        assert_agrees(with_row(a=a, b=b), lambda f, k=keep: f.drop_duplicates(["a", "b"], keep=k))


@pytest.mark.parametrize("dtype", DTYPES)
def test_distinct_values(dtype):
    series = column(dtype, 40).rename("x")
    got, want = series.gpu.unique(), series.unique()
    assert type(got) is type(want)
    assert_same(pd.Series(got), pd.Series(want))
    assert series.gpu.nunique() == series.nunique()
    assert_agrees(series.to_frame(), lambda f: f.nunique(dropna=False))
    for options in [{}] if dtype == "double[pyarrow]" else [{}, {"sort": True}]:
        (codes, values), want = series.gpu.factorize(**options), series.factorize(**options)
        np.testing.assert_array_equal(codes, want[0], strict=True)
        pd.testing.assert_index_equal(values, want[1], exact=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"dropna": False, "sort": False}, {"dropna": False, "ascending": True, "normalize": True}],
)
@pytest.mark.parametrize("dtype", DTYPES)
def test_value_counts(dtype, options):
    frame = frame_of(40, a=dtype, b="bool")
    assert_agrees(frame["a"], lambda s: s.value_counts(**options))
    goes_to_pandas = dtype == "category" and quirks.counts_rows_with_missing_keys()
    with gpuops.options(fallback="allow" if goes_to_pandas else "error"):
        assert_agrees(frame, lambda f: f.value_counts(**options))


def test_results_that_drop_nothing_share_no_writes():
    frame = pd.DataFrame({"a": [1.0, 2.0], "m": pd.array([1, 2], "Int64")})
    before = frame.copy()
    for result in frame.gpu.dropna(), frame.gpu.drop_duplicates():
        result.iloc[0] = 9
    for label in frame:
        frame[label].gpu.unique()[0] = 9
    assert_same(frame, before)


def test_zeros_differ_only_in_arrow_and_not_as_duplicates():
    zeros = [-0.0, 0.0]
    assert np.signbit(pd.Series(zeros).gpu.unique()).tolist() == [True]
    in_arrow = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(zeros)))
    assert in_arrow.gpu.nunique() == 2
    assert_agrees(in_arrow, lambda s: s.isin([0.0]))
    assert in_arrow.gpu.duplicated().tolist() == [False, True]


def test_none_and_nan_among_objects_are_left_to_pandas_to_tell_apart():
    assert pd.Series(["a", None, None], dtype=object).gpu.unique().tolist() == ["a", None]
    with pytest.raises(gpuops.UnsupportedError, match="several kinds"):
        pd.Series(["a", None, np.nan], dtype=object).gpu.unique()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"how": "all", "subset": ["a", "b"]},
        {"how": "all"},
        {"subset": "n", "ignore_index": True},
        {"subset": "c", "ignore_index": True},
        {"thresh": 4},
        {"thresh": 9},
    ],
)
def test_dropna(options):
    frame = frame_of(60, a="datetime", b="anything", c="Int64", d="str", n="int64")
    assert_agrees(frame, lambda f: f.dropna(**options))


@pytest.mark.parametrize("chunks", [[["a", "b"]], [["a"], ["b"]], [["a"], [None, "b"]]])
@pytest.mark.parametrize("dtype", ["str", pd.ArrowDtype(pa.string())])
def test_dropna_goes_by_the_nulls_of_every_chunk(chunks, dtype):
    text = pd.concat([pd.Series(chunk, dtype=dtype) for chunk in chunks], ignore_index=True)
    frame = pd.DataFrame({"text": text, "x": [np.nan, *[1.0] * (len(text) - 1)]})
    assert_agrees(text, lambda s: s.dropna())
    for options in {}, {"how": "all"}, {"thresh": 2}, {"subset": "text", "ignore_index": True}:
        assert_agrees(frame, lambda f, options=options: f.dropna(**options))


def test_wide_frames_make_shallow_plans():
    frame = pd.DataFrame(np.random.default_rng(0).choice([1, np.nan], (5, 1200)))
    assert_agrees(frame, lambda f: f.dropna(thresh=600))
    assert_agrees(frame, lambda f: f.dropna(how="all"))
    assert_agrees(frame, lambda f: f.isin([1]))


def test_rows_of_many_words_differ_in_any_one():
    values = np.tile(np.random.default_rng(0).integers(-(2**62), 2**62, (2, 11)), (12, 1))
    values[np.arange(11), np.arange(11)] += 1
    assert pd.DataFrame(values).gpu.duplicated().tolist() == [False] * 13 + [True] * 11


@pytest.mark.parametrize("dtype", DTYPES)
def test_isin(dtype):
    series = column(dtype, 30)
    assert_agrees(series, lambda s: s.isin(series.dropna()[:2]))


def test_isin_with_no_values_or_an_iterator():
    series = pd.Series(["a", "b"])
    assert series.gpu.isin(np.array([])).tolist() == [False, False]
    values = iter(["b"])
    with pytest.raises(gpuops.UnsupportedError):
        series.gpu.isin(values)
    assert list(values) == ["b"]


@pytest.mark.parametrize("values", [[3, "b"], {"a": [0], "other": ["b"]}])
def test_isin_on_a_frame(values):
    assert_agrees(frame_of(30, a="int64", b="str"), lambda f: f.isin(values))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda f: f.dropna(subset=["b"]), KeyError),
        (lambda f: f.dropna(how="all", thresh=1), TypeError),
        (lambda f: f.duplicated("b"), KeyError),
        (lambda f: f.drop_duplicates(keep="all"), ValueError),
        (lambda f: f.isin("a"), TypeError),
    ],
)
def test_bad_arguments_raise_what_pandas_raises(call, error):
    with pytest.raises(error):
        call(with_row(a=[1.0]).gpu)


def test_isin_meets_integers_of_the_other_sign_as_the_installed_pandas_does():
    series, members = pd.Series([2**62 + 1, 2**62, 3], dtype="uint64"), np.array([2**62, -1])
    with gpuops.options(fallback="allow"):
        assert series.gpu.isin(members).tolist() == series.isin(members).tolist()
    assert series.gpu.isin(np.array([3, -1])).tolist() == [False, False, True]


def test_nlargest_by_two_columns_loses_a_frequency_where_pandas_does():
    hours = pd.date_range("2024", periods=3, freq="h")
    frame = pd.DataFrame({"a": [1.0, 1.0, 2.0], "b": [0, 1, 2]}, index=hours)
    with gpuops.options(fallback="allow"):
        assert frame.gpu.nlargest(3, ["a", "b"]).index.freq is None


def test_nlargest_by_two_columns_refuses_a_label_that_is_also_an_index_level():
    df = pd.DataFrame({"a": [1, 1, 2], "b": [3, 2, 1]}).set_index("a", drop=False)
    for frame in df, df.gpu:
        with pytest.raises(ValueError, match="ambiguous"):
            frame.nlargest(2, ["a", "b"])

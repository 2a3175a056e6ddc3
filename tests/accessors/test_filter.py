import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpuops
from tests.accessors.peer import assert_same, assert_same_rows, with_row
from tests.accessors.samples import INDEXES, PAYLOADS, column, frame_of, frames


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Index, pd.array])
def test_any_kind_of_mask(wrap):
    frame = with_row(k=[5, 6, 7, 8])
    assert frame.gpu.filter(wrap([True, True, False, True])).k.tolist() == [5, 6, 8]


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]"])
def test_missing_drops_the_row(dtype):
    mask = pd.Series([None, True, False], dtype=dtype)
    assert pd.Series([5, 6, 7]).gpu.filter(mask).to_dict() == {1: 6}


def test_series_is_aligned_by_label():
    frame = pd.DataFrame({"k": [5, 6, 7]}, index=["a", "b", "c"])
    mask = pd.Series({"c": True, "z": True, "b": False, "a": False})
    with pytest.warns(UserWarning, match="reindexed") as caught:
        assert frame.gpu.filter(mask).k.to_dict() == {"c": 7}
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "mask", [np.ones(2, bool), [True] * 4, pd.Series([True] * 3, index=[0, 1, 9])]
)
@pytest.mark.parametrize("obj", [with_row(k=[5, 6, 7]), pd.Series([5, 6, 7])])
@pytest.mark.filterwarnings("ignore:Boolean Series key")
def test_mask_that_does_not_fit_raises_what_pandas_raises(obj, mask):
    with pytest.raises((ValueError, IndexError, pd.errors.IndexingError)) as expected:
        obj[mask]
    with pytest.raises(expected.type):
        obj.gpu.filter(mask)


def test_labels_mean_what_they_mean_in_pandas():
    frame = with_row(key=[1], other=[2])
    with gpuops.options(fallback="allow"):
        assert list(frame.gpu.filter(["other"])) == ["other"]
        assert list(frame.gpu.filter(like="ke")) == ["key"]


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("kept", ["111111", "000000", "011100", "101010", "110100", "000100"])
def test_index_keeps_its_class_and_frequency(index, kept):
    mask = np.array([each == "1" for each in kept])
    series = pd.Series(np.arange(6), index=INDEXES[index](6), name="k")
    assert_same_rows(series, lambda s: s.filter(mask))
    assert_same_rows(series.to_frame(), lambda f: f.filter(mask))


@given(frames(a=PAYLOADS, b=PAYLOADS), st.integers(0, 1000))
def test_agrees_with_pandas(frame, seed):
    mask = column("boolean", len(frame), seed).array
    assert_same_rows(frame, lambda f: f.filter(mask))


@pytest.mark.emulated
def test_many_rows_of_several_dtypes():
    frame = frame_of(5000, a="float64", b="str", c="Int64")
    assert_same_rows(frame, lambda f: f.filter(frame.a > 0))


@pytest.mark.host_only
@pytest.mark.parametrize("longest", [3, 30, 120])
@pytest.mark.parametrize("share", [0.2, 0.5, 0.97])
def test_strings_are_kept_one_by_one_or_in_runs(share, longest):
    random, rows = np.random.default_rng(0), 100_001
    words = [None, *("".join(random.choice([*"abcé"], n)) for n in range(longest))]
    text = pd.Series(words, dtype="str").take(random.integers(len(words), size=rows + 5))[5:]
    mask = random.random(rows) < share
    mask[1000:1300], mask[2000:2300], mask[-3:] = True, False, True
    text = text.reset_index(drop=True)
    assert_same(text.gpu.filter(mask), text[mask])
    assert_same(text.gpu.lazy().str[1:].dropna().collect(), text.str[1:].dropna())

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpuops
from tests.accessors.peer import assert_agrees, assert_same, assert_same_rows, with_row
from tests.accessors.samples import INDEXES, KEYS, PAYLOADS, column, frame_of, frames

placements = st.sampled_from(["first", "last"])


def test_ties_keep_their_order_in_both_directions():
    frame = with_row(k=[2.0, np.nan, -0.0, 2.0, 0.0])
    assert frame.gpu.sort_values("k").row.tolist() == [2, 4, 0, 3, 1]
    assert frame.gpu.sort_values("k", ascending=False).row.tolist() == [0, 3, 2, 4, 1]
    assert frame.gpu.sort_values("k", na_position="first").row.tolist() == [1, 2, 4, 0, 3]


def test_later_keys_break_ties():
    frame = with_row(city=["Oslo", "Bern", None, "Oslo", "Bern"], n=[1, 5, 3, 2, 9])
    result = frame.gpu.sort_values(["city", "n"], ascending=[True, False], ignore_index=True)
    assert result.row.tolist() == [4, 1, 3, 0, 2]
    assert isinstance(result.index, pd.RangeIndex)


@pytest.mark.parametrize("dtype", KEYS)
def test_every_key_dtype(dtype):
    frame = frame_of(50, k=dtype)
    assert_same_rows(frame, lambda f: f.sort_values("k"))
    assert_same_rows(frame, lambda f: f.sort_values("k", ascending=False, na_position="first"))


def test_series_of_objects_gets_the_dtype_that_pandas_gives():
    with gpuops.options(fallback="allow"):
        assert_same_rows(column("object", 9), lambda s: s.sort_values())


def test_every_dtype_rides_along():
    frame = frame_of(30, **{dtype: dtype for dtype in PAYLOADS})
    assert_same_rows(frame, lambda f: f.sort_values("int32"))


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("keys", [[1, 2, 3, 4], [4, 3, 2, 1], [1, 3, 2, 4], [7], []])
def test_index_keeps_its_class_and_frequency(index, keys):
    series = pd.Series(keys, index=INDEXES[index](len(keys)), name="k", dtype="int64")
    assert_same_rows(series, lambda s: s.sort_values())
    assert_same_rows(series.to_frame(), lambda f: f.sort_values("k"))


def test_index_levels_are_keys():
    frame = frame_of(20, k="int8").set_axis(INDEXES["multi"](20))
    assert_same_rows(frame, lambda f: f.sort_values(["p", "k"], ascending=[False, True]))


def test_key_function_sees_each_column():
    frame = with_row(a=["b", "A", "a", "B"], b=["y", "Z", "x", "X"])
    assert frame.gpu.sort_values(["a", "b"], key=lambda s: s.str.lower()).row.tolist() == [
        2,
        1,
        3,
        0,
    ]
    assert pd.Series([-3, 1, -2]).gpu.sort_values(key=np.abs).tolist() == [1, -2, -3]


def test_key_function_cannot_change_the_frame():
    def vandal(series):
        series.iloc[0] = 99
        return series

    frame = with_row(k=[1, 3, 2])
    assert frame.gpu.sort_values("k", key=vandal).k.tolist() == [2, 3, 1]
    assert frame.k.tolist() == [1, 3, 2]


def test_inplace_changes_the_frame_and_not_its_copies():
    frame = with_row(k=[3, 1, 2])
    copy = frame.copy(deep=False)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        assert frame.gpu.sort_values("k", inplace=True) is None
    assert frame.index.tolist() == [1, 2, 0]
    assert_same(copy, with_row(k=[3, 1, 2]))


@pytest.mark.parametrize(
    ("by", "options", "error"),
    [
        ("absent", {}, KeyError),
        ("k", {"ascending": [True, False]}, ValueError),
        ("k", {"ascending": "yes"}, ValueError),
        ("k", {"na_position": "middle"}, ValueError),
        ("k", {"kind": "bogo"}, ValueError),
        ("k", {"axis": 2}, ValueError),
        ("k", {"key": lambda s: s[:1]}, ValueError),
        ("k", {"colour": "red"}, TypeError),
        ("mixed", {}, TypeError),
    ],
)
def test_bad_arguments_raise_what_pandas_raises(by, options, error):
    frame = with_row(k=[2, 1], mixed=["a", 1])
    for target in frame, frame.gpu:
        with pytest.raises(error):
            target.sort_values(by, **options)


@given(frames(a=KEYS, b=KEYS, c=PAYLOADS), st.booleans(), st.booleans(), placements, st.booleans())
def test_two_keys_agree_with_pandas(frame, up, then_up, na_position, ignore_index):
    options = {"ascending": [up, then_up], "na_position": na_position, "ignore_index": ignore_index}
    assert_same_rows(frame, lambda f: f.sort_values(["a", "b"], **options))


@pytest.mark.emulated
def test_string_and_float_keys_with_payload():
    frame = frame_of(3000, a="str", b="float64", c="Int64", d="anything")
    assert_same_rows(frame, lambda f: f.sort_values(["a", "b"], ascending=[True, False]))


def test_nan_in_arrow_is_the_largest_value_among_several_keys():
    frame = with_row(a=[0, 0, 0], b=pd.arrays.ArrowExtensionArray(pa.array([1.0, None, np.nan])))
    assert frame.gpu.sort_values(["a", "b"], ascending=False).row.tolist() == [2, 0, 1]
    assert frame.gpu.sort_values(["a", "b"], na_position="first").row.tolist() == [1, 0, 2]
    assert frame.gpu.sort_values("b", ascending=False).row.tolist() == [0, 2, 1]


@pytest.mark.emulated
@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("stray", [None, 1, 999])
def test_rows_that_are_in_order_or_nearly(monkeypatch, ascending, stray):
    monkeypatch.setattr("gpuops.table.sort.sort._CHECKED_FROM", 1000)
    key = np.arange(1000) // 3 * (1.0 if ascending else -1.0)
    key[-3:] = np.nan
    if stray:
        key[stray] = -5 * key[3]
    frame = with_row(key=key)
    result, _ = assert_agrees(frame, lambda each: each.sort_values("key", ascending=ascending))
    result.iloc[0, 1] = -1
    assert frame.row.min() == 0

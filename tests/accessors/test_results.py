"""What holds for the result of any method: its metadata, and whose memory it uses."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpuops
from gpuops.accessors.pandas.frames import columns as pandas_columns
from gpuops.accessors.pandas.frames.columns import from_pandas, to_pandas
from gpuops.io import arrow_columns
from gpuops.table.columns.layouts import FixedColumn, StringColumn
from tests.accessors.peer import assert_agrees, assert_same, assert_same_rows
from tests.accessors.samples import frame_of

CALLS = {
    "sort": lambda f: f.sort_values("k"),
    "filter": lambda f: f.filter(np.ones(3, bool)),
    "masked filter": lambda f: f.filter(pd.array([True] * 3)),
    "query": lambda f: f.query("k > 0"),
    "sum": lambda f: f.groupby("k").sum(),
    "size": lambda f: f.groupby("k").size(),
    "one column": lambda f: f.groupby("k").v.max(),
    "agg": lambda f: f.groupby("k", as_index=False).agg(a=("v", "min"), b=("v", "min")),
}


class TaggedSeries(pd.Series):
    _constructor = property(lambda self: TaggedSeries)
    _constructor_expanddim = property(lambda self: TaggedFrame)


class TaggedFrame(pd.DataFrame):
    _metadata = ["tag"]  # noqa: RUF012
    _constructor = property(lambda self: TaggedFrame)
    _constructor_sliced = property(lambda self: TaggedSeries)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_class_attrs_and_flags_follow_pandas(call):
    frame = TaggedFrame({"k": [3, 1, 2], "v": [4, 5, 6]}).set_flags(allows_duplicate_labels=False)
    frame.attrs["unit"], frame.tag = ["kg"], "mine"
    got, want = assert_agrees(frame, call)
    assert getattr(got, "tag", None) == getattr(want, "tag", None)


def test_a_subclass_keeps_its_own_method():
    class Backwards(pd.DataFrame):
        def sort_values(self, by, **options):
            return super().sort_values(by, ascending=False, **options)

    with gpuops.options(fallback="allow"):
        assert Backwards({"k": [1, 2]}).gpu.sort_values("k").k.tolist() == [2, 1]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_result_and_input_can_each_be_changed_alone(call):
    frame = pd.DataFrame({"k": [1, 2, 3], "v": pd.array([4, None, 6], "Int64")})
    before = frame.copy()
    first, second = call(frame.gpu), call(frame.gpu)
    kept = second.copy()
    first.iloc[0] = 99
    first.index.name = "renamed"
    assert_same(frame, before)
    frame.iloc[:] = 77
    assert_same(second, kept)


def test_columns_of_a_result_do_not_share_memory():
    frame = pd.DataFrame({"k": [1, 2], "v": [4, 5]})
    result = CALLS["agg"](frame.gpu)
    result.loc[0, "a"] = 99
    assert result.b.tolist() == [4, 5]


def test_strided_and_big_endian_columns():
    frame = pd.DataFrame(np.arange(40.0)[::-1].reshape(10, 4), columns=list("abcd"), copy=False)
    assert_same_rows(frame.iloc[::-3], lambda f: f.sort_values("b", ascending=False))
    swapped = pd.DataFrame({"k": [2, 1], "v": np.array([1, 256], ">i4")})
    assert swapped.gpu.sort_values("k").v.tolist() == [256, 1]


def test_sliced_and_chunked_arrow_columns():
    part = frame_of(21, s="str", n="int32[pyarrow]", b="bool[pyarrow]", u="utf8[pyarrow]")
    frame = pd.concat([part.iloc[3:], part.iloc[:0], part.iloc[9:14]], ignore_index=True)
    assert_same_rows(frame, lambda f: f.sort_values(["b", "s", "n"]))


@pytest.mark.host_only
@pytest.mark.parametrize("dtype", ["int64", "float32", "M8[s]", "datetime64[us, UTC]"])
def test_fixed_width_values_are_not_copied(dtype):
    values = pd.Series([1, 2, 3], dtype=dtype)._values
    column = from_pandas(values)
    back = from_pandas(pd.Series(to_pandas(column, values.dtype), copy=False)._values)
    assert np.shares_memory(column.values, back.values)
    assert np.shares_memory(column.values, from_pandas(values).values)


@pytest.mark.host_only
def test_strings_are_not_copied():
    values = pd.array(["one", "two"], "str")
    back = to_pandas(from_pandas(values), values.dtype)
    addresses = [
        [buffer.address for buffer in each.__arrow_array__().chunk(0).buffers()[1:]]
        for each in (values, back)
    ]
    assert addresses[0] == addresses[1]


@pytest.mark.host_only
def test_text_too_long_for_short_offsets_is_cut_into_chunks(monkeypatch):
    monkeypatch.setattr("gpuops.table.columns.strings._MAX_SHORT_OFFSET", 4)
    text = np.frombuffer(b"aabbcccd", np.uint8)
    column = StringColumn(np.array([0, 2, 4, 4, 7, 8]), text, np.array([1, 1, 0, 1, 1], bool))
    array = arrow_columns.to_arrow(column, pa.string())
    array.validate(full=True)
    assert [chunk.to_pylist() for chunk in array.chunks] == [["aa", "bb", None], ["ccc", "d"]]


@pytest.mark.host_only
def test_arrow_types_without_a_column_are_declined():
    assert isinstance(arrow_columns.from_arrow(pa.chunked_array([], pa.date32())), FixedColumn)
    with pytest.raises(gpuops.UnsupportedError, match="list"):
        arrow_columns.from_arrow(pa.array([[1]]))


def test_long_masks_are_turned_round_by_a_kernel(monkeypatch):
    monkeypatch.setattr(pandas_columns, "_LONG_MASK", 0)
    values = pd.Series([3, 0, None, 0, 1, 0], dtype="Int64")[::2]
    result = values.gpu.sort_values()
    pd.testing.assert_series_equal(result, values.sort_values())
    result.iloc[0] = None
    assert values.isna().tolist() == [False, True, False]


@pytest.mark.emulated
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(50, name="n"),
        pd.RangeIndex(100, 0, -2),
        pd.Index(np.arange(50) ** 2, name="n"),
        pd.MultiIndex.from_product([range(5), list("abcdefghij")]),
    ],
)
def test_labels_of_rows_that_all_stay_are_the_results_own(index):
    frame = pd.DataFrame({"x": np.arange(50.0)}, index)
    result = frame.gpu.dropna()
    assert_same(result, frame.dropna())
    result.index.names = ["other"] * index.nlevels
    assert "other" not in frame.index.names

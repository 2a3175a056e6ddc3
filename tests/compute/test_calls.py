import inspect

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gpuops
from gpuops.accessors import compute as gc
from gpuops.runtime.trace import recording

from .arrays import assert_same, check, draw, over, rounds

DEFAULTS = {"backend": "auto", "fallback": "allow"}


class Stream:
    """Another library's data, which can be read once."""

    def __init__(self, data):
        self._exports = [data.__arrow_c_stream__]

    def __arrow_c_stream__(self, requested_schema=None):
        return self._exports.pop()(requested_schema)


@pytest.mark.host_only
def test_every_name_of_pyarrow_is_there_with_its_signature():
    assert gc.atan2 is pc.atan2
    assert gc.SortOptions is pc.SortOptions
    for name in pc.list_functions():
        if hasattr(pc, name):
            assert inspect.signature(getattr(gc, name)) == inspect.signature(getattr(pc, name))
    assert not hasattr(gc, "no_such_function")


@pytest.mark.host_only
def test_expressions_are_built_as_in_pyarrow():
    members = pa.array([1])
    assert gc.is_in(pc.field("a"), members).equals(pc.is_in(pc.field("a"), members))


@pytest.mark.host_only
@pytest.mark.parametrize(
    "call",
    [
        lambda c: c.sort_indices(),
        lambda c: c.sort_indices(pa.table({"a": [1]}), [("b", "ascending")]),
        lambda c: c.sort_indices([1], options=pc.CountOptions()),
        lambda c: c.sum([1], min_count=2, options=pc.ScalarAggregateOptions()),
        lambda c: c.sum(["a"]),
        lambda c: c.filter([1, 2], [True]),
        lambda c: c.take([1], [0.5]),
        lambda c: c.is_in([1], [1]),
        lambda c: c.quantile([1], 1.5),
        lambda c: c.cumulative_sum([1], 0.5),
        lambda c: c.select_k_unstable([1], -1, [("", "ascending")]),
        lambda c: c.run_end_encode(np.zeros(40_000, np.int8), pa.int16()),
        lambda c: c.unique(object()),
    ],
)
def test_bad_calls_raise_pyarrows_errors(call):
    with pytest.raises((TypeError, pa.ArrowException)) as expected:
        call(pc)
    with pytest.raises(expected.type):
        call(gc)


@pytest.mark.host_only
def test_small_inputs_and_unknown_aggregates_go_to_pyarrow():
    table = pa.table({"k": [2, 1, 2], "v": [1.0, 2.0, 3.0]})
    with gpuops.options(**DEFAULTS), recording() as record:
        check("sort_indices", table["k"])
    assert {decision.where for decision in record.decisions} == {"pyarrow"}
    with pytest.raises(gpuops.UnsupportedError, match="kurtosis"):
        gc.group_by(table, "k").aggregate([("v", "kurtosis")])
    with gpuops.options(fallback="allow"):
        assert gc.group_by(table, "k").aggregate([("v", "kurtosis")])["k"].to_pylist() == [2, 1]


def test_pycapsule_objects_are_read_once():
    table = pa.table({"k": [2, 1, 2], "v": ["a", "b", None]})
    assert_same(gc.sort_by(Stream(table), "k"), table.sort_by("k"))
    assert_same(gc.unique(Stream(table["v"])), pc.unique(table["v"]))
    assert_same(gc.filter(Stream(table), pc.field("k") > 1), table.take([0, 2]))
    assert gc.join(Stream(table), Stream(table), "k", join_type="inner").num_rows == 5


@pytest.mark.emulated
@pytest.mark.parametrize("settings", [{}, DEFAULTS])
@over([pa.string_view(), pa.binary_view(), pa.large_list(pa.string_view())])
def test_views_are_moved_at_any_size(kind, settings):
    for random, size in rounds(4):
        keys, values = draw(random, pa.string_view(), size), draw(random, kind, size)
        table, mask = pa.table({"k": keys, "v": values}), draw(random, pa.bool_(), size)
        order = pc.sort_indices(keys.cast(pa.string()))
        with gpuops.options(**settings):
            results = [gc.sort_by(table, "k"), gc.take(table, order), gc.filter(table, mask)]
        rows = table.to_pylist()
        in_order = [rows[row] for row in order.to_pylist()]
        kept = [row for row, keep in zip(rows, mask.to_pylist(), strict=True) if keep]
        for result, expected in zip(results, [in_order, in_order, kept], strict=True):
            result.validate(full=True)
            assert (result.schema, result.to_pylist()) == (table.schema, expected)


@over([pa.string(), pa.string_view()])
def test_text_past_the_reach_of_int32_comes_back_in_chunks(kind, monkeypatch):
    monkeypatch.setattr("gpuops.table.columns.strings._MAX_SHORT_OFFSET", 30)
    words = ["a string of some length", None, "b", "another, as long as that"]
    result = gc.take(pa.chunked_array([words], kind), [3, 1, 0, 2, 3])
    result.validate(full=True)
    assert result.num_chunks == 3
    assert result.to_pylist() == [words[row] for row in (3, 1, 0, 2, 3)]


@pytest.mark.emulated
def test_many_small_chunks_are_joined_in_order():
    whole = pa.array(np.arange(1_300_000), mask=np.arange(1_300_000) % 1000 == 0)
    values = pa.chunked_array([whole[at : at + 9_001] for at in range(0, len(whole), 9_001)])
    rows = pa.array(np.arange(0, len(whole), 500))
    assert_same(gc.take(pa.table({"v": values}), rows), pa.table({"v": whole.take(rows)}))


@pytest.mark.host_only
def test_default_settings_give_the_same_answers_on_larger_inputs():
    random = np.random.default_rng(0)
    few, many = (pa.array(random.integers(most, size=70_000)) for most in (9, 10**9))
    for values in (few, many, many.cast(pa.string()), many.cast(pa.timestamp("s")), few.is_valid()):
        table = pa.table({"v": values})
        with gpuops.options(**DEFAULTS):
            for name in ("sort_indices", "unique", "min_max", "drop_null", "count_distinct"):
                assert getattr(gc, name)(values).equals(getattr(pc, name)(values))
            assert gc.sort_by(table, "v").equals(table.sort_by("v"))
            assert gc.take(table, few).equals(table.take(few))
            assert gc.group_by(table, "v").aggregate([])["v"].chunk(0).equals(values.unique())


@pytest.mark.host_only
@pytest.mark.parametrize("idle_columns", [0, 20])
@pytest.mark.parametrize("kind", [pa.int64(), pa.string_view()])
def test_groups_from_pyarrow_are_put_in_order_of_appearance(kind, idle_columns):
    numbers = pa.array(np.random.default_rng(0).integers(3000, size=5000))
    keys = numbers if kind == pa.int64() else numbers.cast(pa.string()).cast(kind)
    table = pa.table({"v": numbers, **{f"c{at}": numbers for at in range(idle_columns)}, "k": keys})
    with gpuops.options(**DEFAULTS), recording() as record:
        groups = gc.group_by(table, "k").aggregate([("v", "max"), ([], "count_all")])
    assert record.decisions[0].where == "pyarrow" or kind == pa.string_view()
    assert groups.column_names == ["k", "v_max", "count_all"]
    assert groups["v_max"].to_pylist() == numbers.unique().to_pylist()
    assert groups["k"].to_pylist() == keys.unique().to_pylist()


@pytest.mark.host_only
def test_sparse_filter_is_left_to_pyarrow():
    values, mask = pa.array(np.arange(2_000_000)), pa.array(np.arange(2_000_000) % 1000 == 0)
    with gpuops.options(**DEFAULTS), recording() as record:
        assert gc.filter(values, mask).equals(values.filter(mask))
    assert [decision.where for decision in record.decisions] == ["pyarrow"]


@pytest.mark.host_only
@pytest.mark.parametrize(("step", "where"), [(1, "cpu"), (-1, "pyarrow")])
def test_top_k_runs_natively_where_each_value_would_enter_pyarrows_heap(step, where):
    values = pa.array(np.arange(100_000)[::step])
    with gpuops.options(backend="auto", fallback="allow"), gpuops.profile() as profile:
        best = gc.top_k_unstable(values, 2)
    assert values.take(best).to_pylist() == [99_999, 99_998]
    assert [call.where for call in profile.calls] == [where]


@pytest.mark.host_only
def test_groups_of_short_chunks_that_go_to_pyarrow_come_in_order_of_first_appearance():
    keys = np.random.default_rng(0).integers(500, size=3000)
    table = pa.Table.from_batches(pa.table({"key": keys, "row": range(3000)}).to_batches(100))
    with gpuops.options(backend="auto", fallback="allow"):
        groups = gc.group_by(table, "key").aggregate([("row", "list")])
    assert groups["key"].to_pylist() == list(dict.fromkeys(keys))
    assert groups["row_list"][0].as_py() == list(np.flatnonzero(keys == keys[0]))


@pytest.mark.host_only
@pytest.mark.parametrize("counted", ["key", "nested"])
def test_chunks_that_pyarrow_cannot_join_are_still_grouped(counted):
    def part(word):
        codes = pa.array([word, None]).dictionary_encode("encode")
        return pa.table({"key": [1, 2], "nested": pa.StructArray.from_arrays([codes], ["word"])})

    table, asked = pa.concat_tables([part("a"), part("b")]), [(counted, "count")]
    with gpuops.options(backend="auto", fallback="allow"):
        groups = gc.group_by(table, "key").aggregate(asked)
    assert groups == table.group_by("key", use_threads=False).aggregate(asked).sort_by("key")

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gpuops
from gpuops.accessors import compute as gc

from .arrays import DICTIONARY, FLAT, NESTED, OTHERS, assert_same, check, draw, over, plain, rounds

WAYS = list(itertools.product(["ascending", "descending"], ["at_start", "at_end"]))


@over([*FLAT, *OTHERS[:4]])
def test_arrays_sort_and_rank_as_in_pyarrow(kind):
    for random, size in rounds():
        values = draw(random, kind, size, chunked=False if kind == DICTIONARY else None)
        for (order, nulls), ties in zip(WAYS, ["min", "max", "first", "dense"], strict=True):
            check("sort_indices", values, [("", order, nulls)])
            check("array_sort_indices", values, order, null_placement=nulls)
            check("rank", values, [("", order, nulls)], tiebreaker=ties)


@over(FLAT)
def test_select_k_finds_the_first_values_of_a_sort(kind):
    for random, size in rounds():
        values, k = draw(random, kind, size), int(random.integers(size + 3))
        for way in WAYS:
            rows = gc.select_k_unstable(values, k, [("", *way)])
            assert_same(rows, pc.sort_indices(values, [("", *way)])[:k])


@pytest.mark.parametrize("nulls", [0, pytest.param(0.002, marks=pytest.mark.emulated), 0.999])
def test_select_k_of_many_strings_with_a_long_shared_start(nulls):
    random = np.random.default_rng(0)
    texts = [f"a rather long start {n}" for n in random.integers(3000, size=10_000)]
    values = pa.array(texts, mask=random.random(len(texts)) < nulls)
    for way in WAYS:
        rows = gc.select_k_unstable(values, 30, [("", *way)])
        assert_same(rows, pc.sort_indices(values, [("", *way)])[:30])


def test_top_and_bottom_k_take_names():
    table = pa.table({"a": [1, None, 3, 3, 2], "b": [5, 6, 1, 2, 0]})
    check("top_k_unstable", table, 3, ["a", "b"], ["at_end", "at_end"])
    check("bottom_k_unstable", table, 2, ["a"], ["at_start"])
    check("bottom_k_unstable", table["b"], 2)


@pytest.mark.emulated
def test_sort_by_several_keys_carries_every_kind_of_column():
    kinds = [pa.int8(), pa.string(), pa.float64(), *NESTED, *OTHERS]
    for random, size in rounds(4):
        columns = {f"c.{at}": draw(random, kind, size) for at, kind in enumerate(kinds)}
        table = pa.table(columns, metadata={"from": "test"})
        sorting = [(f"c.{at}", *WAYS[random.integers(4)]) for at in random.permutation(3)]
        assert_same(gc.sort_by(table, sorting), table.sort_by(sorting))
        for batch in table.combine_chunks().to_batches():
            assert_same(gc.sort_by(batch, "c.1"), batch.sort_by("c.1"))


def test_structs_sort_by_their_fields():
    kind = pa.struct([("a", pa.int8()), ("b", pa.string())])
    for random, size in rounds():
        values = draw(random, kind, size)
        for way in WAYS:
            check("sort_indices", values, [("b", *way), (0, "ascending")])
            check("sort_indices", pa.table({"s": values}), [("s", *way)])


def test_a_dictionary_may_repeat_values_and_hold_nulls():
    values = pa.DictionaryArray.from_arrays([0, 1, None, 2, 0, 3, 1], ["z", None, "z", "a"])
    for way in WAYS:
        check("sort_indices", values, [("", *way)])


@pytest.mark.emulated
@over([pa.int64(), pa.float64(), pa.string_view()])
def test_list_sort_orders_each_list(kind):
    sortable = pa.string() if kind == pa.string_view() else kind
    shapes = [pa.list_(kind), pa.large_list(kind), pa.list_(kind, 3)]
    for (random, size), shape, (order, nulls) in zip(rounds(), shapes * 2, WAYS * 2, strict=False):
        lists = draw(random, shape, size)
        got = gc.list_sort(lists, order, null_placement=nulls)
        got.validate(full=True)
        assert (type(got), got.type) == (type(lists), lists.type)
        for ours, items in zip(got.to_pylist(), lists.to_pylist(), strict=True):
            if items is not None:
                rows = pc.array_sort_indices(pa.array(items, sortable), order, null_placement=nulls)
                items = [items[row] for row in rows.to_pylist()]
            assert plain(ours, False) == plain(items, False)


@pytest.mark.parametrize("key", [pa.array(["b", "a"]).dictionary_encode(), pa.array([[2], [1]])])
def test_a_key_that_would_crash_pyarrow_is_refused(key):
    with pytest.raises((pa.ArrowNotImplementedError, pa.ArrowTypeError)):
        gc.select_k_unstable(pa.table({"k": key}), 1, [("k", "ascending")])


@pytest.mark.host_only
@over([pa.int8(), pa.float64(), pa.string(), pa.timestamp("s")])
def test_list_sort_gives_the_same_in_pyarrow(kind):
    shapes = [pa.list_(kind), pa.large_list(kind), pa.list_(kind, 3)]
    for (random, size), shape, (order, nulls) in zip(rounds(), shapes * 2, WAYS * 2, strict=False):
        lists = draw(random, shape, min(size, 500))
        with gpuops.options(backend="auto", fallback="allow"), gpuops.profile() as profile:
            got = gc.list_sort(lists, order, null_placement=nulls)
        assert [call.where for call in profile.calls] == ["pyarrow"]
        assert_same(got, gc.list_sort(lists, order, null_placement=nulls))


def test_select_k_of_a_table_without_rows():
    table = pa.table({"k": pa.array([], pa.int32())})
    assert_same(gc.select_k_unstable(table, 1, [("k", "ascending")]), pa.array([], pa.uint64()))

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gpuops
from gpuops.accessors import compute as gc

from .arrays import DECIMAL, DICTIONARY, FLAT, NUMBERS, assert_same, check, draw, over, rounds

LENIENCY = [{"skip_nulls": s, "min_count": n} for s, n in itertools.product([True, False], [0, 4])]
MODES = ["only_valid", "only_null", "all"]
SUMMED = [*NUMBERS, pa.bool_(), DECIMAL]


def modest(values):
    """Halve the range of 64-bit integers' floats, whose sums pyarrow rounds carelessly."""
    return (
        pc.bit_wise_and(values, pa.scalar(255, values.type))
        if "int64" in str(values.type)
        else values
    )


@over(FLAT)
def test_whole_arrays_aggregate_as_in_pyarrow(kind):
    for random, size in rounds():
        values = draw(random, kind, size)
        for mode in MODES:
            check("count", values, mode)
            check("count_distinct", values, mode)
        for options in [{}, *LENIENCY]:
            for name in ("sum", "min", "max", "min_max"):
                check(name, values, **options, close=True)
            if kind != DECIMAL or options.get("min_count", 1):
                check("mean", modest(values), **options, close=True)
            check("variance", modest(values), ddof=size % 3, **options, close=True)
            check("stddev", modest(values), **options, close=True)


@over(NUMBERS)
def test_quantiles(kind):
    ways = ["linear", "lower", "higher", "nearest", "midpoint"]
    for random, size in rounds():
        values = draw(random, kind, size)
        for way, options in zip(ways, [{}, *LENIENCY], strict=True):
            check("quantile", values, [0.5, 0, 0.3, 1], interpolation=way, **options, close=True)


@over(NUMBERS)
def test_running_totals(kind):
    for random, size in rounds():
        values = draw(random, kind, size)
        for name in ("cumulative_sum", "cumulative_min", "cumulative_max"):
            check(name, values, close=True)
            check(name, values, skip_nulls=True, close=True)
            check(name, values, 5, skip_nulls=True, close=True)


def check_groups(table, keys, asked):
    numbered = table.append_column("row", pa.array(np.arange(len(table))))
    expected = numbered.group_by(keys, use_threads=False).aggregate([*asked, ("row", "min")])
    if keys:
        expected = expected.sort_by("row_min")
    expected = expected.drop_columns("row_min")
    assert_same(gc.group_by(table, keys).aggregate(asked), expected, close=True)
    with gpuops.options(backend="auto", fallback="allow"):
        assert_same(gc.group_by(table, keys).aggregate(asked), expected, close=True)


@pytest.mark.emulated
def test_a_product_of_float32_has_the_range_of_float64():
    table = pa.table({"k": [1, 1, 1, 2], "v": pa.array([1e30, 1e30, 1e-30, 0], pa.float32())})
    for keys in ([], ["k"]):
        check_groups(table, keys, [("v", "product")])


@over([*FLAT, DICTIONARY])
def test_lists_alone_come_with_the_keys_of_other_aggregates(kind):
    for random, size in rounds(3):
        table = pa.table({"k": draw(random, kind, size, chunked=False), "v": np.arange(size)})
        groups = gc.group_by(table, "k")
        both = groups.aggregate([("v", "list"), ("v", "max")])
        assert_same(groups.aggregate([("v", "list")]), both.drop_columns("v_max"))


@over([*FLAT, DICTIONARY])
def test_groups_of_any_key_come_in_order_of_first_appearance(kind):
    for random, size in rounds():
        keys = draw(random, kind, size, chunked=False if kind == DICTIONARY else None)
        table = pa.table({"k": keys, "b": draw(random, pa.bool_(), size)})
        check_groups(table, ["k"], [([], "count_all"), ("b", "list")])
        check_groups(table, ["b", "k"], [])


@over(FLAT)
def test_hash_aggregates_and_their_options(kind):
    names = ["min", "max", "min_max"]
    names += ["first", "last", "first_last"] * (kind != DECIMAL)
    names += ["sum"] * (kind in SUMMED) + ["any", "all"] * (kind == pa.bool_())
    names += ["mean", "product"] * (kind in SUMMED[:-1])
    asked = [("v", name, pc.ScalarAggregateOptions(**o)) for name in names for o in LENIENCY]
    asked += [
        ("v", name, pc.CountOptions(m)) for name in ("count", "count_distinct") for m in MODES
    ]
    if kind in NUMBERS:
        asked += [("v", "variance", pc.VarianceOptions(ddof=1, **o)) for o in LENIENCY]
        asked += [("v", "stddev")]
    for random, size in rounds():
        table = pa.table(
            {"k": draw(random, pa.int8(), size), "v": modest(draw(random, kind, size))}
        )
        check_groups(table, ["k"], [*asked, ("v", "list")])
        check_groups(table, [], [each for each in asked if "last" not in each[1]])


def test_lists_of_distinct_values():
    table = pa.table({"k": [2, 1, 2, 2, 2, 3], "v": ["b", "a", None, "b", "a", None]})
    asked = [("v", "distinct", pc.CountOptions(mode)) for mode in MODES]
    columns = gc.group_by(table, "k").aggregate([*asked, ("v", "one")]).columns
    assert [column.to_pylist() for column in columns] == [
        [2, 1, 3],
        [["b", "a"], ["a"], []],
        [[None], [], [None]],
        [["b", None, "a"], ["a"], [None]],
        ["b", "a", None],
    ]


def test_histogram_leaves_nulls_out():
    values = pa.chunked_array([[1.0, None, 2.5], [], [9.0, 4.0]])
    counts, edges = gc.histogram(values, 4)
    expected = np.histogram([1.0, 2.5, 9.0, 4.0], 4)
    assert (counts.to_pylist(), edges.to_pylist()) == (list(expected[0]), list(expected[1]))
    assert gc.histogram(values, pa.array([0, 3, 5]))[0].to_pylist() == [2, 1]
    with pytest.raises(TypeError, match="string"):
        gc.histogram(pa.array(["a"]))


def test_a_grouped_mean_of_decimals_needs_no_least_count():
    table = pa.table({"k": [1, 1], "v": pa.array([3, None], DECIMAL)})
    asked = [("v", "mean", pc.ScalarAggregateOptions(min_count=0))]
    assert_same(gc.group_by(table, "k").aggregate(asked), table.group_by("k").aggregate(asked))


@pytest.mark.emulated
def test_variance_keeps_its_digits_where_the_mean_dwarfs_the_spread():
    times = 1.7e9 + np.sort(np.random.default_rng(0).random(50_000))
    exact = pytest.approx(np.var(times - 1.7e9), rel=1e-12)
    assert gc.variance(pa.array(times)).as_py() == exact
    table = pa.table({"key": np.zeros(len(times), int), "time": times})
    assert gc.group_by(table, "key").aggregate([("time", "variance")])[1][0].as_py() == exact


def test_a_variance_that_overflows_is_pyarrows():
    most = np.finfo(float).max
    with gpuops.options(fallback="allow"):
        assert gc.variance(pa.array([most, -most, 1.0])).as_py() == np.inf

import math
import random
import statistics

import numpy as np
import pytest

from gpuops.device.cardinality import estimate_distinct
from gpuops.device.hash_table import find_distinct
from gpuops.execute.collect import collect
from gpuops.plan.nodes import Aggregate
from gpuops.runtime.errors import UnsupportedError
from gpuops.table.columns.layouts import FixedColumn
from gpuops.table.columns.loading import load
from gpuops.table.groupby import aggregate, bracket, groups, integer_key, quantiles
from gpuops.table.groupby.aggregations import AGGREGATIONS
from gpuops.table.keys import dependence, runs
from gpuops.table.specs import Equality, Grouping, Reduction
from gpuops.thread.hashes import WordKeys
from tests.table.lists import marked, numbers, run, source, strings, to_list

REFERENCE = {
    "count": len,
    "nunique": lambda values: len(set(values)),
    "sum": sum,
    "mean": lambda values: statistics.fmean(values) if values else None,
    "var": lambda values: statistics.variance(values) if len(values) > 1 else None,
    "std": lambda values: statistics.stdev(values) if len(values) > 1 else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
    "first": lambda values: values[0] if values else None,
    "last": lambda values: values[-1] if values else None,
}
SIZE = 600


def drawn(choices, seed=0):
    return random.Random(seed).choices(choices, k=SIZE)


VALUES = marked(drawn([None, *(n / 8 for n in range(-3, 4))], seed=9))


def reduced(keys, values, grouping=None, **reductions):
    columns = {f"key{k}": key for k, key in enumerate(keys)}
    requests = {name: ("values", how) for name, how in reductions.items()}
    table = source(values=values, **columns)
    return Aggregate(table, tuple(columns), requests, grouping or Grouping())


def check(keys, values=VALUES, kinds=("sum",), **rules):
    grouping, members = Grouping(**rules), {}
    for key, value in zip(zip(*map(to_list, keys), strict=True), to_list(values), strict=True):
        if None not in key or not grouping.drop_missing:
            members.setdefault(key, []).append(value)
    labels = list(members)
    if grouping.sort:
        labels.sort(key=lambda key: [(part is None, part) for part in key])
    reductions = {kind: Reduction(kind) for kind in ("size", *kinds)}
    result = run(reduced(keys, values, grouping, **reductions))
    found = zip(*(result[f"key{k}"] for k in range(len(keys))), strict=True)
    assert repr(list(found)) == repr(labels)
    assert result["size"] == [len(members[label]) for label in labels]
    for kind in kinds:
        known = ([value for value in members[label] if value is not None] for label in labels)
        expected = list(map(REFERENCE[kind], known))
        if kind in ("mean", "var", "std"):
            expected = [n if n is None else pytest.approx(n, rel=1e-12) for n in expected]
        assert result[kind] == expected, kind


@pytest.fixture(params=["few groups", "short runs", "long runs"])
def layout(request, monkeypatch):
    if request.param != "few groups":
        monkeypatch.setattr(groups, "most_groups", lambda *_: 0)
        monkeypatch.setattr(runs, "_SHORT_MEAN", SIZE if request.param == "short runs" else 0)


KEYS = {
    "narrow": [numbers(drawn([None, *range(-50, 150, 3)]))],
    "gappy": [numbers(drawn([None, 0, 1, 63, 64, 127, 4095, 4096]))],
    "sparse": [numbers(drawn([None, -(2**63), 2**63 - 1, 0, 1, 2**40]))],
    "floats": [marked(drawn([None, 0.0, -0.0, 0.1, -math.inf]))],
    "mostly distinct": [strings([b"%d" % n for n in drawn(range(10**3))])],
    "mixed": [strings(drawn([None, b"", b"a", b"a\0"])), marked(drawn([None, 0, 5], 1), np.int8)],
}


@pytest.mark.usefixtures("layout")
@pytest.mark.parametrize("name", KEYS)
def test_groups_in_each_order_with_and_without_missing_keys(name):
    for sort in (True, False):
        for drop_missing in (True, False):
            check(KEYS[name], sort=sort, drop_missing=drop_missing)


@pytest.mark.emulated
@pytest.mark.usefixtures("layout")
def test_every_reduction_of_floats():
    check([numbers(drawn([n * 2**33 + n % 2 for n in range(200)]))], kinds=REFERENCE)


@pytest.mark.emulated
def test_narrow_keys_with_too_many_gaps_for_a_slot_each():
    check(KEYS["gappy"])


def test_every_reduction_of_masked_integers():
    check([numbers(drawn(range(300)))], numbers(drawn([None, -128, 3, 127], 1), np.int8), REFERENCE)


@pytest.mark.emulated
@pytest.mark.parametrize("choices", [[None, 1, 2], [None, *range(0, 10**9, 10**7 + 1)]])
@pytest.mark.usefixtures("layout")
def test_distinct_values_are_counted_whether_their_range_is_narrow_or_wide(choices):
    check([numbers(drawn(range(0, 100, 2)))], numbers(drawn(choices, 1)), ["nunique"])


@pytest.mark.host_only
@pytest.mark.parametrize("distinct", [1, 3, 10**6])
@pytest.mark.parametrize("count", [7, 60])
def test_quantiles_that_are_selected_equal_those_of_a_sort(count, distinct):
    random_source = np.random.default_rng(count)
    keys = np.append(np.arange(count), random_source.integers(count, size=3000))
    values = random_source.integers(distinct, size=len(keys)) + (2**63 - distinct)
    for q in (0, 0.3, 0.5, 1):
        ways = {way: Reduction("quantile", q=q, interpolation=way) for way in ("lower", "higher")}
        result = run(reduced([FixedColumn(keys)], FixedColumn(values), **ways))
        for way in ways:
            expected = [np.quantile(values[keys == key], q, method=way) for key in range(count)]
            assert result[way] == expected


@pytest.mark.emulated
def test_a_mean_of_small_integers_and_uncounted_sums_in_one_pass(monkeypatch):
    monkeypatch.setattr(aggregate, "FUSED_ROWS", 1)
    keys = [numbers(drawn(range(5)))]
    check(keys, numbers(drawn([None, -(2**31), 2**31 - 1], 1), np.int32), ["mean"])
    check(keys, numbers(drawn([None, -3, 2**40], 1)))
    assert one_group(marked([1e16, 1, None, 1, -1e16]), "sum") == 2


@pytest.mark.parametrize("size", [1, 64, 100_001])
def test_all_rows_as_one_group(size):
    values = np.random.default_rng(size).normal(1e6, size=size)
    hows = {kind: Reduction(kind, ddof=0) for kind in ("sum", "var", "min", "last", "size")}
    result = run(reduced([], FixedColumn(values), **hows))
    assert result.pop("var") == [pytest.approx(values.var(), rel=1e-9)]
    exact = {"sum": math.fsum(values), "min": values.min(), "last": values[-1], "size": size}
    assert result == {kind: [value] for kind, value in exact.items()}


@pytest.mark.emulated
@pytest.mark.usefixtures("layout")
def test_extremes_of_strings_that_start_alike():
    ends = [b"", b"\0", b"a", b"a\xff", b"b" * 20]
    texts = [None, b"", *(b"\xff" * count + end for count in (6, 7, 30) for end in ends)]
    check([numbers(drawn(range(150)))], strings(drawn(texts, 1)), ["min", "max"])


@pytest.mark.emulated
@pytest.mark.parametrize("margin", [2.5, 0])
def test_quantiles_of_a_long_column_whether_or_not_a_sample_brackets_them(margin, monkeypatch):
    monkeypatch.setattr(quantiles, "_BRACKETED_ROWS", 1)
    monkeypatch.setattr(bracket, "_MARGIN", margin)
    values = np.random.default_rng(0).normal(size=3000).round(2)
    values[::7] = np.nan
    column, given = FixedColumn(values, sentinel=True), values.copy()
    for q in (0, 0.31, 1):
        result = run(reduced([], column, out=Reduction("quantile", q=q)))
        assert result["out"] == [pytest.approx(np.nanquantile(values, q), rel=1e-12)]
    np.testing.assert_equal(values, given)


def test_strings_can_be_picked_but_not_added():
    texts = strings(drawn([None, b"", b"b", b"ab", b"a long one"], 1))
    check([numbers(drawn(range(300)))], texts, ["count", "min", "max", "first", "last"])
    with pytest.raises(UnsupportedError, match="strings"):
        check([numbers(drawn(range(3)))], texts, ["sum"])


@pytest.mark.parametrize("keys", [[], [None, None]])
def test_no_groups(keys):
    check([numbers(keys)], marked([1.0] * len(keys)), REFERENCE)


@pytest.mark.emulated
@pytest.mark.parametrize("outlier", [7, -1000, 2**62])
def test_fused_records_survive_a_key_that_the_sample_missed(outlier, monkeypatch):
    monkeypatch.setattr(aggregate, "FUSED_ROWS", 1)
    monkeypatch.setattr(integer_key, "_SAMPLE_ROWS", 50)
    keys = drawn(range(20))
    keys[1] = outlier
    check([numbers(keys)], kinds=["sum", "mean", "max", "var", "last"])


def one_group(values, kind, **rules):
    plan = reduced([numbers([0] * len(values))], values, out=Reduction(kind, **rules))
    return run(plan)["out"][0]


def test_float_sums_are_compensated_and_survive_infinities():
    assert one_group(marked([1e16, 1, 1, -1e16]), "sum") == 2
    assert one_group(marked([math.inf, 1, 1]), "mean") == math.inf
    assert math.isnan(one_group(marked([math.inf, -math.inf]), "sum"))
    assert one_group(marked([0.1] * 1000), "var") == 0


def test_a_nan_that_is_not_missing_spoils_sums_but_not_extremes():
    values = numbers([math.nan, 2, 1], np.float64)
    assert math.isnan(one_group(values, "sum"))
    assert [one_group(values, kind) for kind in ("count", "min", "max")] == [3, 1, 2]


def test_min_count_skip_missing_and_ddof():
    values = numbers([4, 2, None])
    assert [one_group(values, "sum", min_count=count) for count in (2, 3)] == [6, None]
    assert [one_group(values, "var", ddof=ddof) for ddof in (0, 1, 2)] == [1, 2, None]
    assert one_group(numbers([None]), "var", ddof=-1) is None
    kinds = ("sum", "min", "first", "last")
    assert [one_group(values, kind, skip_missing=False) for kind in kinds] == [None, None, 4, None]


def test_missing_results_hold_sentinels_and_equal_requests_share_no_memory():
    twice = {"a": Reduction("sum", min_count=1), "b": Reduction("sum")}
    columns = collect(reduced([numbers([0, 1])], marked([None, 1.0]), **twice)).columns
    np.testing.assert_equal(columns["a"].values, [np.nan, 1])
    np.testing.assert_equal(columns["b"].values, [0, 1])


def test_equality_by_bits_tells_zeros_and_nans_apart():
    keys = numbers([0.0, -0.0, math.nan, -math.nan, 0.0], np.float64)
    for equality, sizes in ((Equality.VALUE, [3, 2]), (Equality.BITS, [2, 1, 1, 1])):
        plan = reduced([keys], keys, Grouping(False, equality=equality), n=Reduction("size"))
        assert run(plan)["n"] == sizes


@pytest.mark.parametrize("count", [10, 30_000, 10**9])
def test_large_input_gives_the_same_bits_each_time(count):
    random_source = np.random.default_rng(count)
    keys, values = random_source.integers(0, count, 200_000), random_source.normal(size=200_000)
    plan = reduced([FixedColumn(keys)], FixedColumn(values), sum=Reduction("sum"))
    first, second = (collect(plan).columns["sum"].values for _ in range(2))
    assert first.tobytes() == second.tobytes()
    expected = np.bincount(np.unique_inverse(keys).inverse_indices, values)
    np.testing.assert_allclose(first, expected, atol=1e-9)


@pytest.mark.host_only
@pytest.mark.usefixtures("layout")
def test_factorize():
    keys = [numbers([30, None, 10, 30])]
    for grouping, codes, rows in (
        (Grouping(), [1, -1, 0, 1], [2, 0]),
        (Grouping(sort=False, drop_missing=False), [0, 1, 2, 0], [0, 1, 2]),
    ):
        assert [each.tolist() for each in aggregate.factorize(keys, grouping)] == [codes, rows]


@pytest.mark.host_only
def test_the_hash_table_grows_and_copes_with_keys_that_differ_in_high_bits():
    words = np.tile(np.arange(50_000, dtype=np.uint64) << np.uint64(48), 2)
    keys = WordKeys((words,))
    assert 25_000 < estimate_distinct(keys, len(words)) < 100_000
    distinct = find_distinct(keys, len(words), expected=1)
    assert distinct.capacity < 20 * 50_000
    np.testing.assert_equal(distinct.number(np.argsort(distinct.rows)), words >> np.uint64(48))


@pytest.mark.parametrize("kind", AGGREGATIONS)
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_each_type_rule_names_the_dtype_of_the_column(kind, dtype):
    values, other = FixedColumn(np.arange(4, dtype=dtype)), FixedColumn(np.arange(4, dtype="i2"))
    read = (values, other) if kind in ("idxmin", "idxmax", "corr", "cov") else values
    how = Reduction(kind)
    _, column = aggregate.aggregate([other], [(None if kind == "size" else read, how)], Grouping())
    assert column.dtype == AGGREGATIONS[kind].dtype(how, values.dtype, other.dtype)


@pytest.mark.emulated
@pytest.mark.parametrize("odd", [None, b"", b"name 4 "])
def test_keys_that_an_id_determines_but_for_one_row(monkeypatch, odd):
    monkeypatch.setattr(dependence, "_FEWEST_ROWS", 0)
    ids = drawn([None, *range(40)])
    names = [None if n == 7 else b"name %d" % (n or 0) for n in ids]
    keys = [numbers(ids), strings(names), marked([n and n / 2 for n in ids])]
    check(keys, drop_missing=False)
    names[len(ids) - 1 - ids[::-1].index(4)] = odd
    keys[1] = strings(names)
    for sort in (True, False):
        check(keys, sort=sort, drop_missing=not sort)


def test_only_the_keys_that_break_ties_are_encoded(space):
    ids = np.arange(5000) % 1000
    names = strings([b"%d" % n for n in ids])
    keys = [load(key, space) for key in (FixedColumn(ids), names, FixedColumn(np.arange(5000)))]
    assert dependence.deciding_keys(keys, Equality.VALUE) == [keys[0], keys[2]]

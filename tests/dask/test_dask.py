import os
import signal

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.runtime import capacity, options
from tests.accessors.peer import assert_same

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

import gpuops.accessors.dask  # noqa: E402
from gpuops.accessors.dask.workers import Job, Seat, count_sharers  # noqa: E402

SIZES = [0, 150, 1, 0, 200, 49, 0]


def table():
    """Most rows have one key."""
    random, size = np.random.default_rng(0), sum(SIZES)
    key = np.where(random.random(size) < 0.7, 3, random.integers(12, size=size))
    value = np.where(random.random(size) < 0.1, np.nan, random.integers(-3, 4, size) * -0.5)
    word = pd.array(random.choice(["ab", "", "b", None], size), "str")
    columns = {"key": key, "value": value, "word": word, "row": np.arange(size)}
    return pd.DataFrame(columns, index=random.permutation(size))


def spread(rows, sizes=SIZES):
    stops = np.cumsum(sizes)
    parts = [rows.iloc[stop - size : stop] for size, stop in zip(sizes, stops, strict=True)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(part) for part in parts], rows.iloc[:0])


def computed(lazy):
    """Compute a collection, and check that it was described truly."""
    result = lazy.compute()
    assert_same(result.iloc[:0].reset_index(drop=True), lazy._meta.reset_index(drop=True))
    assert result.index.names == lazy._meta.index.names
    return result


def merged(rows, right, lookup, how):
    """Compute a merge, and check that it was described as if every row had a partner."""
    lazy = spread(rows).gpu.merge(right, on="key", how=how)
    assert lazy.dtypes.equals(rows.merge(lookup, on="key").dtypes)
    return lazy.compute()


def assert_agrees(call, rows=None, rtol=0.0):
    rows = table() if rows is None else rows
    assert_same(computed(call(spread(rows).gpu)), call(rows), rtol)


@pytest.mark.parametrize(
    "arguments",
    [
        {"by": "key"},
        {"by": "value", "ascending": False, "na_position": "first", "ignore_index": True},
        {"by": ["word", "key"], "ascending": [False, True]},
    ],
)
def test_a_sort_is_stable_across_partitions(client, arguments):
    assert_agrees(lambda rows: rows.sort_values(**arguments, kind="stable"))


def test_a_categorical_between_two_other_keys_keeps_its_place():
    rows, by = table().astype({"word": "category"}), ["key", "word", "value"]
    got = spread(rows).gpu.sort_values(by).compute(scheduler="threads")
    assert_same(got, rows.sort_values(by, kind="stable"))


def test_a_frequent_key_is_spread_over_the_partitions_of_a_sort(client):
    rows = pd.DataFrame({"key": np.zeros(600, int)})
    sizes = spread(rows, [100] * 6).gpu.sort_values("key").map_partitions(len).compute()
    assert sizes.max() <= 200


@pytest.mark.parametrize(("before", "after"), [(3, 7), (40, 40), (40, 2)])
def test_a_series_sorts_without_a_cluster(before, after):
    values = pd.Series(np.arange(10 * before) % 17)
    lazy = spread(values, [10] * before).gpu.sort_values(npartitions=after)
    assert lazy.npartitions == after
    assert_same(lazy.compute(scheduler="threads"), values.sort_values(kind="stable"))


def test_query_reads_its_variables_when_it_is_written(client):
    rows, limit = table(), 4
    lazy, want = spread(rows).gpu.query("key < @limit and word != 'b'"), rows[rows.key < limit]
    limit = 0
    assert_same(computed(lazy), want[want.word != "b"])


def test_filter_takes_a_mask(client):
    rows = table()
    frame = spread(rows)
    assert_same(computed(frame.gpu.filter(frame.value > 0)), rows[rows.value > 0])


@pytest.mark.parametrize("keep", ["first", "last", "all"])
def test_the_largest_rows_break_ties_as_pandas_does(client, keep):
    assert_agrees(lambda rows: rows.nlargest(20, "key", keep=keep))
    assert_agrees(lambda values: values.nsmallest(7, keep=keep), table().key)


@pytest.mark.parametrize("keep", ["first", "last", False])
def test_rows_that_are_no_duplicates_keep_their_order(client, keep):
    assert_agrees(lambda rows: rows.drop_duplicates(["key", "value", "word"], keep=keep))


def test_value_counts(client):
    assert_agrees(lambda words: words.value_counts(dropna=False), table().word)
    assert_agrees(lambda rows: rows.value_counts(["key", "value"], normalize=True))


@pytest.mark.parametrize("grouping", [{}, {"sort": False, "dropna": False, "as_index": False}])
@pytest.mark.parametrize("kinds", [["sum", "var", "first", "size"], ["median", "nunique", "last"]])
def test_aggregations_by_tree_and_by_shuffle(client, grouping, kinds):
    wanted = {kind: ("value", kind) for kind in kinds}
    assert_agrees(lambda rows: rows.groupby(["word", "key"], **grouping).agg(**wanted), rtol=1e-12)


def test_only_order_statistics_shuffle():
    groups = spread(table()).gpu.groupby("key").value
    assert "Shuffle" not in groups.mean().expr.tree_repr()
    assert "Shuffle" in groups.quantile(0.3).expr.tree_repr()


def test_a_cluster_shuffles_partitions_of_integers_and_of_floats(client):
    parts = [pd.DataFrame({"key": keys}) for keys in ([2**60 + 1, 1, 2], [0.5, None, 2])]
    frame = dd.from_delayed(list(map(dask.delayed, parts)), parts[0][:0], verify_meta=False).gpu
    whole = pd.concat(parts)
    assert_same(frame.drop_duplicates().compute(), whole.drop_duplicates())
    assert_same(frame.sort_values("key").head(2), whole.sort_values("key").head(2))
    assert len(frame.merge(spread(whole, [3, 3])).compute()) == len(whole.merge(whole))


LOOKUP = pd.DataFrame({"key": [3, 5, 5, 40], "size": [1, 2, 3, 4]})


@pytest.mark.parametrize("how", ["inner", "left", "left_anti"])
def test_a_broadcast_merge_keeps_the_order_of_pandas(client, how):
    assert_same(merged(table(), LOOKUP, LOOKUP, how), table().merge(LOOKUP, on="key", how=how))


@pytest.mark.parametrize("how", ["inner", "right", "outer"])
def test_a_shuffled_merge_has_the_rows_of_pandas(client, how):
    rows, lookup = table(), LOOKUP.astype({"key": "int64"})
    got = merged(rows, spread(lookup, [1, 0, 3]), lookup, how)
    assert got.index.equals(pd.RangeIndex(len(got)))
    got, want = (
        each.sort_values(["row", "size"], ignore_index=True)
        for each in (got, rows.merge(lookup, on="key", how=how))
    )
    assert_same(got, want)


def test_a_shuffle_brings_equal_keys_of_two_dtypes_together(client):
    left, right = pd.DataFrame({"a": np.arange(-9, 9)}), pd.DataFrame({"b": -np.arange(9.0)})
    lazy = spread(left, [9, 9]).gpu.merge(spread(right, [4, 5]), left_on="a", right_on="b")
    assert sorted(lazy.compute().a) == list(range(-8, 1))


@pytest.mark.parametrize("how", ["left", "outer"])
@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize("place", [None, "word", ["word", "key"]])
def test_text_from_pandas_can_be_merged_and_written(how, dtype, place, tmp_path):
    rows = table().astype({"word": "string"})
    lookup = pd.DataFrame({"word": ["ab", "c"], "key": 3, "note": ["x", "y"]})
    want = rows.merge(lookup.astype({"word": "string"}), on=["word", "key"], how=how)
    lookup = lookup.astype({"word": dtype, "note": object})
    lookup = lookup if place is None else lookup.set_index(place)
    lazy = spread(rows).gpu.merge(lookup, on=["word", "key"], how=how)
    assert lazy.word.dtype == lazy.note.dtype == "string"
    lazy.to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    got, want = (
        each[["row", "word", "note"]].astype({"row": float, "note": "string"}).sort_values("row")
        for each in (pd.read_parquet(tmp_path), want)
    )
    assert_same(got.reset_index(drop=True), want.reset_index(drop=True))


def test_text_from_pandas_can_be_merged_by_index():
    rows = table().astype({"word": "string"}).dropna()
    lookup = pd.Series([1, 2], ["ab", "b"], name="size")
    keys = {"left_on": "word", "right_index": True}
    want = rows.merge(lookup.set_axis(lookup.index.astype("string")), **keys)
    with dask.config.set(scheduler="sync"):
        assert_same(computed(spread(rows, [9, len(rows) - 9]).gpu.merge(lookup, **keys)), want)


@pytest.mark.parametrize("keys", [range(12), range(4)], ids=["all partners", "some"])
def test_merged_bools_can_be_written_and_aggregated(keys, tmp_path):
    rows, lookup = table(), pd.DataFrame({"key": keys}).eval("flag = key > 1")
    lazy, want = spread(rows).gpu.merge(lookup, how="left"), rows.merge(lookup, how="left")
    with dask.config.set(scheduler="sync"):
        assert_same(lazy.compute(), want)
        lazy.to_parquet(tmp_path)
        totals = lazy.gpu.groupby("word").flag.sum().compute()
    assert pd.read_parquet(tmp_path).flag.astype("boolean").equals(want.flag.astype("boolean"))
    assert totals.to_dict() == want.groupby("word").flag.sum().to_dict()


@pytest.mark.parametrize("keys", [range(12), range(4)], ids=["all partners", "some"])
def test_merged_integers_are_as_exact_as_in_pandas_after_a_shuffle(client, keys, tmp_path):
    rows, lookup = table(), pd.DataFrame({"key": keys, "serial": 2**60 + 1})
    lazy = spread(rows).gpu.merge(lookup, how="left").gpu.sort_values("key")
    want = rows.merge(lookup, how="left").sort_values("key", kind="stable")
    assert_same(lazy.compute(), want)
    lazy.to_parquet(tmp_path)
    assert pd.read_parquet(tmp_path).serial.equals(want.serial)


@pytest.mark.parametrize("value", [True, 7])
def test_values_that_a_merge_has_widened_are_counted(value):
    rows, lookup = table(), pd.DataFrame({"key": [3], "added": value})
    lazy = spread(rows).gpu.merge(lookup, how="left").added.gpu.value_counts(dropna=False)
    got, matched = lazy.compute(scheduler="sync"), (rows.key == 3).sum()
    assert got.tolist() == [matched, len(rows) - matched]
    assert got.index.dropna().tolist() == [value]


def test_a_shuffle_brings_bools_and_their_objects_together():
    """Dask's own left merge leaves such partitions."""
    parts = [pd.Series([True, False]), pd.Series([False, None, True])] * 4
    flags = dd.from_delayed(list(map(dask.delayed, parts)), parts[0][:0], verify_meta=False)
    with gpuops.options(fallback="allow"):
        lazy = flags.gpu.drop_duplicates()
    assert lazy.compute(scheduler="sync").tolist() == [True, False, None]


def test_a_series_has_no_merge():
    with pytest.raises(gpuops.UnsupportedError, match="a Series on the left"):
        spread(table().key).gpu.merge(LOOKUP)


def test_a_frame_without_any_row(client):
    rows = table()[:0]
    frame = spread(rows, [0, 0]).gpu
    assert_same(computed(frame.sort_values("key")), rows)
    assert_same(computed(frame.groupby("key").value.sum()), rows.groupby("key").value.sum())


def test_nothing_runs_before_compute():
    def fail():
        raise AssertionError

    frame = dd.from_delayed([dask.delayed(fail)()] * 2, table()[:0]).gpu
    steps = [frame.sort_values("key"), frame.merge(LOOKUP), frame.groupby("key").value.median()]
    assert [type(step) for step in steps] == [dd.DataFrame, dd.DataFrame, dd.Series]
    with pytest.raises(KeyError, match="nowhere"):
        frame.sort_values("nowhere")


def test_a_reduction_that_dask_lacks_too_is_named():
    groups = spread(table()).gpu.groupby("key").value
    with gpuops.options(fallback="allow"), pytest.raises(gpuops.UnsupportedError, match="quantile"):
        groups.quantile([0.25, 0.75])


def test_other_names_are_left_to_dask():
    frame = spread(table())
    with pytest.raises(gpuops.UnsupportedError, match="no version"):
        frame.gpu.dropna()
    with gpuops.options(fallback="allow"), pytest.warns(gpuops.accessors.FallbackWarning):
        assert_same(frame.gpu.dropna().compute(scheduler="sync"), table().dropna())


def test_options_travel_and_workers_share_the_cores(client):
    def settings():
        return options.fallback(), options.device_memory_limit(), options.cpu_threads()

    with gpuops.options(device_memory_limit="1MB"):
        job = Job(settings)
    assert client.submit(job).result() == ("error", 10**6, max(capacity.cores() // 2, 1))


def test_only_workers_with_the_same_first_device_share_a_gpu():
    own = Seat(1, "0")
    assert count_sharers(own, {"a": Seat(2, "1"), "b": Seat(3, "0"), "c": own}) == (3, 2)
    assert count_sharers(own, {"silent": None}) == (2, 2)


@pytest.mark.host_only
def test_a_worker_that_is_killed_in_mid_job_changes_nothing(client, tmp_path):
    rows, marker = table(), tmp_path / "killed"

    def die_once(part):
        if len(part) and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    def job(source, after_the_shuffle):
        ordered = after_the_shuffle(source.sort_values("key", kind="stable"))
        return ordered.groupby("key").agg(total=("row", "sum"), last=("word", "last"))

    lazy = job(spread(rows).gpu, lambda frame: frame.map_partitions(die_once, meta=rows[:0]).gpu)
    assert_same(lazy.compute(), job(rows, lambda ordered: ordered))
    assert marker.exists()
    client.wait_for_workers(2, timeout=120)  # Dask replaces it, which later tests rely on.

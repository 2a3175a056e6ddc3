"""The levels of a MultiIndex, which keep values that no row of it uses."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpuops.accessors import install, scan, uninstall
from gpuops.execute.collect import runs_so_far
from gpuops.io import reader
from tests.accessors.peer import assert_same
from tests.pipelines.chains import titles


def readings(dtype="str", gaps=True):
    """The sites 0 and 9 are only in rows without a kind, and the last kind only in one row."""
    random = np.random.default_rng(1)
    sites, kinds = random.integers(1, 6, size=40), random.integers(5, size=40)
    sites[[2, 30]], kinds[7] = [9, 0], 8
    kind = pd.Series(kinds).astype(dtype)
    kind = kind.where((sites % 9 > 0) | (not gaps))
    return pd.DataFrame({"site": sites, "kind": kind, "x": random.random(40)})


STARTS = {
    "lazy": lambda frame: frame.gpu.lazy(),
    "filtered": lambda frame: frame.gpu.lazy().query("x >= 0"),
    "scan": scan,
    "persisted": lambda frame: scan(frame).persist(),
}
LATER = {
    "nothing": lambda totals: totals,
    "values": lambda totals: totals[totals.x > totals.x.mean()],
    "keys": lambda totals: totals.query("site == 3"),
    "order": lambda totals: totals.sort_values("x"),
    "top": lambda totals: totals.sort_values("x").head(6),
    "labels": lambda totals: totals.sort_index(),
    "none": lambda totals: totals.head(0),
}


def assert_same_levels(got, want):
    assert_same(got, want, rtol=1e-12)
    for ours, theirs in zip(got.index.levels, want.index.levels, strict=True):
        pd.testing.assert_index_equal(ours, theirs)


@pytest.mark.parametrize("sort", [True, False])
@pytest.mark.parametrize("later", LATER.values(), ids=LATER)
@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_levels_outlast_later_steps_and_persisting(start, later, sort):
    for frame in readings(), readings(gaps=False):
        totals = start(frame).groupby(["site", "kind"], sort=sort).sum()
        want = later(frame.groupby(["site", "kind"], sort=sort).sum())
        for got in later(totals), later(totals).persist(), later(totals.persist()):
            assert_same_levels(got.collect(), want)
            if len(want):
                assert_same(got.unstack().collect(), want.unstack(), rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"sort": False}, {"dropna": False}, {"observed": False}])
@pytest.mark.parametrize(
    "dtype", ["float64", "Int64", "category", "M8[ms]", "int64[pyarrow]", "double[pyarrow]"]
)
def test_levels_of_each_kind_of_key(dtype, options):
    frame = readings(dtype)

    def chain(rows):
        totals = rows.query("x >= 0").groupby(["site", "kind"], **options).x.sum()
        return totals, totals[totals > 1]

    for got, want in zip(chain(frame.gpu.lazy()), chain(frame), strict=True):
        assert_same_levels(got.collect(), want)
        assert_same_levels(got.persist().collect(), want)


@pytest.mark.emulated
def test_levels_beside_those_of_quantiles():
    def chain(rows):
        return rows.groupby(["site", "kind"]).x.quantile([0.25, 0.5]).head(3)

    assert_same_levels(chain(scan(readings())).collect(), chain(readings()))


@pytest.mark.parametrize("sort", [True, False])
def test_levels_of_many_groups(sort):
    frame = pd.concat([readings()] * 700).assign(site=np.arange(28_000)[::-1])
    got = scan(frame.reset_index(drop=True)).groupby(["site", "kind"], sort=sort).x.sum().head(3)
    want = frame.groupby(["site", "kind"], sort=sort).x.sum().head(3)
    assert_same_levels(got.collect(), want)


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
@pytest.mark.parametrize(
    "labelled",
    [
        lambda rows: rows.set_index(["site", "x"], drop=False).x,
        lambda rows: rows.set_index(["kind", "x"]).assign(twice=pd.col("site") * 2),
        lambda rows: rows.groupby("site").x.nlargest(3),
        lambda rows: rows.groupby("site").x.quantile([0.2, 0.7]),
    ],
)
def test_unstack_goes_by_the_rows_that_other_labels_have_lost(start, labelled):
    frame = readings(gaps=False)
    got, want = (labelled(rows).head(9).head(7).unstack(0) for rows in (start(frame), frame))
    assert_same(got.collect(), want, rtol=1e-12)


PAIR = ["site", "kind"]
LABELLED = {
    "set_index": lambda rows: rows.set_index(PAIR),
    "join": lambda rows: (
        rows.set_index(PAIR)
        .assign(at=pd.col("x") // 0.3)
        .join(pd.Series([7, 8], [0.0, 2.0], name="z"), "at", how="inner")
    ),
    "groups on the right": lambda rows: (
        rows.head(2)[[]]
        .merge(rows.groupby(PAIR).size().rename("n").to_frame() % 2, left_index=True, right_on="n")
        .rename(columns={"n": "x"})
    ),
    "nlargest": lambda rows: rows.groupby("site").x.nlargest(3).to_frame(),
    "one group": lambda rows: rows.assign(site=1).groupby("site").x.nlargest(7).to_frame(),
    "two keys": lambda rows: rows.groupby(PAIR, sort=False).x.nlargest(1).to_frame(),
    "rolling": lambda rows: (
        rows.set_index(PAIR)
        .query("x > 0.2")
        .assign(half=pd.col("x") > 0.6)
        .groupby("half")
        .x.rolling(1)
        .max()
        .to_frame()
    ),
    "quantiles": lambda rows: rows.groupby("kind", sort=False).x.quantile([0.7, 0.2]).to_frame(),
}


def by_value(rows):
    return rows.sort_values("x", kind="stable")


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
@pytest.mark.parametrize("labelled", LABELLED.values(), ids=LABELLED)
def test_levels_of_other_steps_outlast_their_rows(start, labelled):
    for frame in readings(), readings("category"):
        rows = labelled(start(frame))
        for later in (*map(LATER.get, ["nothing", "values", "labels"]), by_value):
            want = later(labelled(frame))
            for got in later(rows), later(rows).persist(), later(rows.persist()):
                assert_same_levels(got.collect(), want)


@pytest.mark.emulated
def test_unstack_of_collected_rows_has_pandas_order():
    def chain(rows):
        return rows.set_index(PAIR).query("x > 0.85").x

    frame = readings(gaps=False).drop_duplicates(PAIR)
    want, got = chain(frame).unstack(), chain(frame.gpu.lazy())
    assert not want.columns.is_monotonic_increasing
    assert_same(got.collect().unstack(), want)
    assert_same(got.unstack().collect(), want)


@pytest.mark.parametrize("column", ["early", "late"])
def test_a_long_scan_is_read_only_as_far_as_an_unused_value(column):
    size = 300_000
    rows = np.arange(size)
    frame = pd.DataFrame(
        {"early": -rows, "late": np.where(rows < size - 1, -rows % 3, 9), "x": 1.0}
    )
    got, want = (
        each.assign(k=1).set_index([column, "k"]).x.head(3) for each in (scan(frame), frame)
    )
    assert len(got.collect().index.levels[0]) < size / 4
    assert_same(got.collect().unstack(), want.unstack())


def test_levels_do_not_wait_for_the_end_of_a_stream():
    batch = pa.record_batch({"a": ["p", "p"], "b": ["q", "r"], "x": [1.0, 2.0]})
    endless = pa.RecordBatchReader.from_batches(batch.schema, iter(lambda: batch, None))
    assert scan(endless).set_index(["a", "b"]).x.head(2).collect().tolist() == [1, 2]


def test_levels_of_the_head_of_a_stream(monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 100)
    batch = pa.record_batch({"a": [2, 1, 0, 0], "b": [5, 4, 3, 9], "x": [1.0, 2, 3, 4]})
    endless = pa.RecordBatchReader.from_batches(batch.schema, iter(lambda: batch, None))
    got, want = (
        r.head(4).set_index(["a", "b"]).head(3) for r in (scan(endless), batch.to_pandas())
    )
    assert_same_levels(got.collect(), want)


def test_a_level_of_intervals_that_overlap():
    spans = pd.IntervalIndex.from_tuples([(0, 2), (1, 3), (0, 5)])
    frame = pd.DataFrame({"g": [1, 1, 2], "x": [1.0, 2, 3]}, spans)
    got, want = (rows.groupby("g").x.nlargest(2).head(2) for rows in (frame.gpu.lazy(), frame))
    assert_same_levels(got.collect(), want)


def test_a_level_of_arrow_floats_with_nan_and_null():
    keys = pd.arrays.ArrowExtensionArray(pa.array([1, np.nan, None, 3]))
    frame = pd.DataFrame({"a": keys, "b": 1, "x": np.arange(4.0)})
    got, want = (
        rows.groupby(["a", "b"], dropna=False).x.sum().head(3) for rows in (frame.gpu.lazy(), frame)
    )
    assert repr(got.collect()) == repr(want)


def test_keys_that_cannot_be_missing_add_no_step():
    def filters(frame):
        return titles(frame.gpu.lazy().head(30).groupby(["site", "kind"]).sum()).count("Filter")

    assert (filters(readings(gaps=False)), filters(readings())) == (0, 1)


@pytest.mark.parametrize("sort", [True, False])
def test_single_calls_keep_the_values_of_rows_in_no_group(sort):
    frame = readings()
    want = frame.groupby(["site", "kind"], sort=sort).sum()
    assert_same_levels(frame.gpu.groupby(["site", "kind"], sort=sort).sum(), want)
    install()
    try:
        assert_same_levels(frame.groupby(["site", "kind"], sort=sort).sum(), want)
    finally:
        uninstall()


def test_a_scan_runs_once_if_no_key_is_missing():
    totals = scan(readings(gaps=False)).groupby(["site", "kind"]).sum().sort_values("x")
    totals.collect()
    before = runs_so_far()
    totals.collect()
    assert runs_so_far() == before + 1


@pytest.mark.parametrize("options", [{}, {"sort": False, "dropna": False}])
@pytest.mark.parametrize("later", [LATER["nothing"], LATER["values"]], ids=["all", "some"])
def test_levels_with_empty_groups(later, options):
    frame = readings().assign(size=pd.Categorical(["L", "S", None, "L"] * 10, ["S", "M", "L"]))

    def totals(rows):
        return later(rows.groupby(["site", "kind", "size"], observed=False, **options).sum())

    assert_same_levels(totals(frame.gpu.lazy()).collect(), totals(frame))


@pytest.mark.parametrize(
    "later",
    [
        lambda most: most.x.groupby("a").nlargest(2),
        lambda most: most.query("x > 0").sort_values("y").join(pd.Series([7, 8], name="z"), "y").z,
    ],
    ids=["nlargest", "join"],
)
def test_unstack_after_a_step_that_carries_the_labels_along(later):
    frame = pd.DataFrame({"a": 1, "b": [1, 2, 3], "x": [1.0, 0, 5], "y": [1, 1, 0]})
    got, want = (later(rows.groupby(["a", "b"]).max()) for rows in (frame.gpu.lazy(), frame))
    assert_same(got.unstack().collect(), want.unstack())

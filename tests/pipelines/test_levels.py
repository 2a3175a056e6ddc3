"""The levels of a grouped result, which keep values that no row of it uses."""

import numpy as np
import pandas as pd
import pytest

from gpuops.accessors import install, scan, uninstall
from gpuops.execute.collect import runs_so_far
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
@pytest.mark.parametrize("dtype", ["float64", "Int64", "category", "M8[ms]", "int64[pyarrow]"])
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

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors import concat, merge_asof, scan_parquet
from tests.accessors.peer import assert_same
from tests.reshaping.checks import check, check_function

DIRECTIONS = ["backward", "forward", "nearest"]


def events(size, seed, **more):
    random = np.random.default_rng(seed)
    times = np.sort(random.integers(0, 2000, size)).view("M8[s]")
    keys = {"k": random.integers(seed, seed + 5, size), "name": random.choice(list("abc"), size)}
    return pd.DataFrame({"t": times, **keys, "row": np.arange(size), **more})


@pytest.mark.emulated
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("by", [None, "k"])
def test_as_of(direction, by):
    right = events(700, 1)
    for more in {}, {"allow_exact_matches": False}, {"tolerance": pd.Timedelta(seconds=3)}:
        options = {"on": "t", "by": by, "direction": direction} | more
        check_function(events(300, 0), lambda lib, f, o=options: lib.merge_asof(f, right, **o))


@pytest.mark.parametrize("sizes", [(30_000, 50), (50, 30_000), (5000, 5000)])
def test_as_of_by_several_keys_between_sides_of_any_length(sizes):
    left, right = events(sizes[0], 0), events(sizes[1], 1, objects=None)
    options = {"on": "t", "by": ["name", "k"], "direction": "nearest"}
    check_function(left, lambda lib, f: lib.merge_asof(f, right, **options))


def test_as_of_on_indexes_and_on_floats():
    left = pd.DataFrame({"a": [1, 2, 3]}, [0.5, 2.0, 9.0])
    right = pd.DataFrame({"b": [True, False]}, [1.0, 3.0])
    options = {"left_index": True, "right_index": True, "tolerance": 1.5}
    check_function(left, lambda lib, f: lib.merge_asof(f, right, **options))


def test_as_of_between_two_pipelines_and_the_steps_after_it():
    def job(lib, left, right):
        joined = lib.merge_asof(left[left.k > 0], right[right.row > 40], on="t", by="name")
        return joined.assign(gap=joined.row_y - joined.row_x).query("k_y > 2")

    left, right = events(300, 0), events(700, 1)
    got = job(gpuops.accessors, left.gpu.lazy(), right.gpu.lazy())
    assert_same(got.collect(), job(pd, left, right))


@pytest.mark.parametrize(
    ("times", "message"), [([2.0, 1.0], "must be sorted"), ([np.nan], "null values")]
)
def test_bad_keys_raise_as_in_pandas(times, message):
    with gpuops.options(fallback="allow"), pytest.raises(ValueError, match=message):
        merge_asof(pd.DataFrame({"t": times}), pd.DataFrame({"t": [1.0], "x": 1}), on="t")


@pytest.mark.parametrize("how", ["left", "inner", "right", "outer"])
def test_join(how):
    left = pd.DataFrame({"k": [3, 1, 7, 1], "a": list("wxyz")}, [5, 3, 1, 8])
    right = pd.DataFrame({"b": [10, 20, 30]}, [1, 2, 3])
    check(left, lambda f: f.join(right, how=how))
    check(left, lambda f: f.join(right.b, on="k", how="inner" if how == "outer" else how))


@pytest.mark.emulated
@pytest.mark.parametrize("ignore_index", [False, True])
def test_concat_of_rows(ignore_index):
    other = events(5, 1)[["row", "name", "k", "t"]].assign(row=[0.5, np.nan, 1, 2, 3])
    check_function(
        events(40, 0), lambda lib, f: lib.concat([f, other, f[f.k > 2]], ignore_index=ignore_index)
    )


def test_concat_side_by_side():
    other = pd.DataFrame({"z": np.arange(40) / 2})
    check_function(events(40, 0), lambda lib, f: lib.concat([f, f.row * 2, other], axis=1))


def test_concat_keeps_scans_in_one_plan(tmp_path, capsys):
    frames = [events(20, seed, gap=pd.array([None, 2**60 + 1] * 10)) for seed in range(3)]
    for at, frame in enumerate(frames):
        frame.to_parquet(tmp_path / f"{at}.parquet")
    scans = (scan_parquet(tmp_path / f"{at}.parquet") for at in range(3))
    plan = concat(scans, ignore_index=True).groupby("name").gap.max()
    assert_same(plan.collect(), pd.concat(frames).groupby("name").gap.max())
    plan.explain()
    assert capsys.readouterr().out.count("Put end to end") == 2


def test_concat_of_columns_that_differ_names_one():
    with pytest.raises(gpuops.UnsupportedError, match="'b', which not every frame has"):
        concat([pd.DataFrame({"a": [1]}), pd.DataFrame({"a": [1], "b": [2]})])

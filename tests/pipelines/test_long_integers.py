"""Integers with nulls are floats in pandas, and yet are written with all their digits."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuops
from gpuops.accessors import scan, scan_parquet
from tests.pipelines.test_copies import BIG, OPAQUE

A, B = BIG, -BIG - 4096
NEAR = [BIG, None, BIG + 2, BIG + 4]  # These are one float.


@pytest.fixture
def source(tmp_path):
    def scanned(ids, **options):
        columns = {"n": [0, 1, 2, 3], "id": ids, "k": list("xyxy"), "u": OPAQUE["uuid"]}
        pq.write_table(pa.table(columns), tmp_path / "in")
        return scan_parquet(tmp_path / "in", **options)

    with gpuops.options(fallback="allow"):
        yield scanned


def written(pipeline, name="id"):
    column = pq.read_table(pa.BufferReader(pipeline.to_parquet()))[name]
    assert column.equals(pipeline.to_arrow()[name])
    assert column.type == pa.int64()
    return column.to_pylist()


GROUPINGS = [
    (lambda q: q.groupby("id").n.sum(), [B, A]),
    (lambda q: q.groupby("id", as_index=False, dropna=False).n.sum(), [B, A, None]),
    (lambda q: q.groupby(["k", "id"]).agg(m=("n", "max")).query("m > 0").reset_index(), [A, B]),
    (lambda q: q.groupby("id").size().sort_values(ascending=False), [A, B]),
    (lambda q: q.groupby("id").n.quantile([0.1, 0.9]), [B, B, A, A]),
    (lambda q: q.groupby("id").n.sum().persist(), [B, A]),
    (lambda q: q.set_index("id").groupby(level=0).n.sum(), [B, A]),
    (lambda q: q.groupby("id").n.agg(lambda each: each.sum()), [B, A]),
    (lambda q: q.groupby("id", as_index=False).n.agg(lambda each: each.sum()), [B, A]),
    (lambda q: q.id.value_counts(), [A, B]),
    (lambda q: q.value_counts(["id", "k"]).reset_index(), [A, B]),
]


@pytest.mark.parametrize(("steps", "expected"), GROUPINGS)
def test_the_keys_of_groups(source, tmp_path, steps, expected):
    pipeline = steps(source([A, None, A, B]))
    assert written(pipeline) == expected
    assert f"{A}.0," in pipeline.to_csv()


@pytest.mark.parametrize("steps", [steps for steps, _ in GROUPINGS])
def test_a_group_of_several_integers_is_not_written(source, tmp_path, steps):
    ids = [BIG, None, BIG + 2, B]
    with pytest.raises(ValueError, match=r"'id'.*dtype_backend"):
        steps(source(ids)).to_parquet(tmp_path / "out")
    assert not (tmp_path / "out").exists()
    cured = written(steps(source(ids, dtype_backend="numpy_nullable")))
    assert {BIG + 2, B} <= set(cured) <= set(ids)


def test_such_groups_are_collected_as_pandas_has_them(source, tmp_path):
    got = source(NEAR).groupby("id").n.sum().collect()
    pd.testing.assert_series_equal(got, pd.read_parquet(tmp_path / "in").groupby("id").n.sum())


def test_nullable_dtypes_are_those_of_pandas(source, tmp_path):
    options = {"columns": ["n", "id", "k"], "dtype_backend": "numpy_nullable"}
    got = source(NEAR, **options).collect()
    pd.testing.assert_frame_equal(got, pd.read_parquet(tmp_path / "in", **options))


def test_the_keys_of_empty_groups():
    rows = scan(pa.table({"id": [5, None, 7], "k": pa.array(list("xxy")).dictionary_encode()}))
    assert written(rows.groupby(["id", "k"], observed=False).size()) == [5, 5, 7, 7]


@pytest.mark.parametrize(("how", "expected"), [("first", [0, 3]), ("max", [2, 3])])
def test_values_that_a_reduction_picks(source, how, expected):
    assert written(source(NEAR).groupby("k").agg({"id": how})) == [NEAR[at] for at in expected]


def by_pandas(q):
    return q.sort_values("n", key=np.negative, ignore_index=True)


OTHER = pd.DataFrame({"n": [3, 0, 9]})


@pytest.mark.parametrize(
    ("steps", "rows"),
    [
        (lambda q: q.set_index("id"), [0, 1, 2, 3]),
        (lambda q: q.set_index(["k", "id"]).query("n > 0").reset_index(), [1, 2, 3]),
        (lambda q: q.set_index("id", append=True), [0, 1, 2, 3]),
        (lambda q: q.set_index(["u", "id"]).reset_index(level="id"), [0, 1, 2, 3]),
        (lambda q: q.set_index("id").iloc[::-1].persist(), [3, 2, 1, 0]),
        (lambda q: q.set_index("id").assign(m=lambda rows: rows.n.map(str)), [0, 1, 2, 3]),
        (lambda q: q.set_index("k").tail(3), [1, 2, 3]),
        (by_pandas, [3, 2, 1, 0]),
        (lambda q: by_pandas(by_pandas(q).query("n < 3")).tail(2), [1, 0]),
        (lambda q: q.sample(frac=1, ignore_index=True).sort_values("n"), [0, 1, 2, 3]),
        (lambda q: q.drop(columns="n").drop_duplicates(ignore_index=True), [0, 1, 2, 3]),
        (lambda q: q.dropna(ignore_index=True), [0, 2, 3]),
        (lambda q: q.sort_values(["u", "n"]), [2, 0, 3, 1]),
        (lambda q: q.sort_values(["u", "n"], ignore_index=True).head(3), [2, 0, 3]),
        (lambda q: q.assign(m=q.n.map(lambda n: [n] * n)).explode("m").head(4), [0, 1, 2, 2]),
        (lambda q: q.merge(q[["u"]].head(1), on="u"), [0, 3]),
        (lambda q: q[["u"]].head(1).merge(q, on="u", how="left"), [0, 3]),
        (lambda q: OTHER.gpu.lazy().join(q.set_index("n"), on="n"), [3, 0, None]),
    ],
)
def test_steps_that_move_rows(source, tmp_path, steps, rows):
    assert written(steps(source(NEAR))) == [None if at is None else NEAR[at] for at in rows]


def test_both_sides_of_a_merge_in_pandas(source, tmp_path):
    rows, whole = source(NEAR), pd.read_parquet(tmp_path / "in")
    merged = rows.head(1).merge(rows, on="u")
    pd.testing.assert_frame_equal(merged.collect(), whole.head(1).merge(whole, on="u"))
    assert written(merged, "id_x") == [BIG, BIG]
    assert written(merged, "id_y") == [BIG, BIG + 4]


@pytest.mark.parametrize("keys", [["id"], ["id", "u"]], ids=["native", "in pandas"])
@pytest.mark.parametrize("is_scanned", [True, False])
def test_the_key_of_an_outer_merge(source, keys, is_scanned):
    rows = source([A, None, 5, B])
    other = pd.DataFrame({"id": [A + 2**20], "u": rows.u.head(1).collect()})[keys]
    other = scan(pa.table(other)) if is_scanned else other
    got = written(rows.merge(other, on=keys, how="outer"))
    assert got == [B, 5, A, A + 2**20, None]

"""`to_parquet` with `partition_cols`."""

import os

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from gpuops.accessors import scan, scan_parquet
from gpuops.io import partitions, reader

pytestmark = pytest.mark.host_only

ROWS = pd.DataFrame({"n": range(6), "k": list("abacab"), "year": [2020, 2021] * 3})
ODD = ["..", ".", "a/b", "../../up", "/root", "", " ", "a=b", "%2F", "é\n", "\\", "*", "NULL", None]


def tree(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*"))


@pytest.mark.parametrize("keys", [["k"], ["year", "k"], "k", []])
@pytest.mark.parametrize("index", [None, True, False])
def test_the_folder_reads_as_that_of_pandas(tmp_path, keys, index):
    options = {"partition_cols": keys, "index": index, "basename_template": "part{i}.parquet"}
    ROWS.to_parquet(tmp_path / "pandas", **options)
    ROWS.gpu.lazy().to_parquet(tmp_path / "ours", **options)
    assert tree(tmp_path / "ours") == tree(tmp_path / "pandas")
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(tmp_path / each) for each in ("ours", "pandas"))
    )


@pytest.mark.parametrize(
    "values",
    [
        pd.array([2, 1], "Int64"),
        pd.Categorical(["b", "a"], ["a", "b", "unused"]),
        pd.array(["b", "a"], "string"),
        [True, False],
        [1.5, 0.25],
        pd.to_datetime(["2021-01-01 10:00", "2020-01-01 00:00"], utc=True),
    ],
)
def test_pandas_opens_folders_of_any_dtype(tmp_path, values):
    pd.DataFrame({"n": [0, 1], "k": values}).gpu.lazy().to_parquet(tmp_path, partition_cols=["k"])
    got = pd.read_parquet(tmp_path)
    assert got.n.tolist() == [1, 0]
    assert got.k.astype(str).tolist() == pa.array(values[::-1]).cast(pa.string()).to_pylist()


@pytest.mark.parametrize("values", [["a", None], ["1", None], [1, None], [2**62 + 1, None]])
def test_pandas_opens_the_folder_of_nulls(tmp_path, values):
    scan(pa.table({"n": [0, 1], "k": values})).to_parquet(tmp_path, partition_cols=["k"])
    assert pa.array(pd.read_parquet(tmp_path).sort_values("n").k).to_pylist() == values
    assert scan_parquet(tmp_path).sort_values("n").collect().k.isna().tolist() == [False, True]


@pytest.mark.parametrize("library", ["pyarrow", "duckdb", "polars", "gpuops"])
@pytest.mark.parametrize("key", ["k", "é k", "_k", "../k"])
def test_no_key_or_value_names_another_path(tmp_path, library, key):
    module, root = pytest.importorskip(library), tmp_path / "a" / "b"
    pd.DataFrame({"n": range(len(ODD)), key: ODD}).gpu.lazy().to_parquet(root, partition_cols=[key])
    assert {file.parent.parent for file in tmp_path.rglob("*.parquet")} == {root}
    table = {
        "pyarrow": lambda: ds.dataset(root, partitioning="hive").to_table(),
        "duckdb": lambda: pa.table(
            module.read_parquet(f"{root}/*/*.parquet", hive_partitioning=True)
        ),
        "polars": lambda: module.read_parquet(root).to_arrow(),
        "gpuops": lambda: scan_parquet(root).to_arrow(),
    }[library]()
    got = dict(zip(table["n"].to_pylist(), table.column(1).to_pylist(), strict=True))
    assert got == dict(enumerate(ODD))
    escaped = {"_k": "%5Fk", "../k": "%2E.%2Fk"} if library in ("duckdb", "polars") else {}
    assert table.column_names == ["n", escaped.get(key, key)]


@pytest.mark.parametrize(
    ("last", "keys", "error", "message"),
    [
        ("x" * 300, ["k"], ValueError, "too long"),
        ("é" * 50, ["k"], ValueError, "too long"),
        ("__HIVE_DEFAULT_PARTITION__", ["k"], ValueError, "as a null"),
        ("b", ["k", "n"], ValueError, "every column"),
        ("b", ["k", "k"], ValueError, "twice"),
        ("b", ["other"], KeyError, "other"),
    ],
)
def test_what_cannot_be_a_folder_is_refused_and_leaves_nothing(
    tmp_path, last, keys, error, message
):
    rows = pd.DataFrame({"n": [1, 2], "k": ["a", last]}).gpu.lazy()
    with pytest.raises(error, match=message):
        rows.to_parquet(tmp_path / "new" / "out", partition_cols=keys)
    assert tree(tmp_path) == []


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("cause", [KeyboardInterrupt, OSError])
def test_a_failure_at_the_last_file_leaves_the_folder_as_it_was(tmp_path, monkeypatch, call, cause):
    ROWS[:1].to_parquet(tmp_path, partition_cols=["k"])
    before, real, turns = tree(tmp_path), getattr(os, call), iter(range(3))

    def failing(*args):
        if next(turns) == 2:
            raise cause
        real(*args)

    monkeypatch.setattr(os, call, failing)
    with pytest.raises(cause):
        ROWS.gpu.lazy().to_parquet(
            tmp_path, partition_cols=["k"], existing_data_behavior="delete_matching"
        )
    assert tree(tmp_path) == before


def test_files_are_cut_to_a_length(tmp_path):
    rows = ROWS.gpu.lazy()
    rows.to_parquet(tmp_path, partition_cols=["k"], max_rows_per_file=2, max_partitions=5000)
    assert [len(pd.read_parquet(file)) for file in sorted(tmp_path.glob("k=a/*"))] == [2, 1]


def test_files_that_are_there_stay_or_go_as_asked(tmp_path):
    def after(rows, **options):
        rows.gpu.lazy().to_parquet(tmp_path, partition_cols=["k"], **options)
        return sorted(pd.read_parquet(tmp_path).n)

    assert after(ROWS[:2], existing_data_behavior="error") == [0, 1]
    assert after(ROWS[2:4]) == [0, 1, 2, 3]
    assert after(ROWS[4:5], existing_data_behavior="delete_matching") == [1, 3, 4]
    with pytest.raises(FileExistsError):
        after(ROWS, existing_data_behavior="error")


def test_a_long_scan_is_written_in_parts_that_no_reader_sees_early(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "_SPLIT_BYTES", 20_000)
    monkeypatch.setattr(reader, "PIECE_ROWS", 1000)
    table, seen = pa.table({"n": np.arange(20_000), "k": np.arange(20_000) % 2}), []
    sync = os.fsync
    monkeypatch.setattr(
        os, "fsync", lambda fd: (seen.extend(tmp_path.rglob("*.parquet")), sync(fd))
    )
    scan(table).to_parquet(tmp_path, partition_cols=["k"])
    assert not seen
    assert len(list(tmp_path.rglob("*.parquet"))) > 10
    got = pd.read_parquet(tmp_path)
    assert got[got.k == 1].n.tolist() == list(range(1, 20_000, 2))


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("value", ["A", 2**62 + 1])
def test_pandas_opens_a_folder_whose_null_came_late(tmp_path, monkeypatch, value, remote):
    monkeypatch.setattr(partitions, "_SPLIT_BYTES", 20_000)
    table = pa.table({"n": range(5000), "k": [value] * 4999 + [None]})
    where = fs.SubTreeFileSystem("/", fs.LocalFileSystem()) if remote else None
    scan(table).to_parquet(str(tmp_path), partition_cols=["k"], filesystem=where)
    assert len(list(tmp_path.glob(f"k={value}/*.parquet"))) > 1
    assert not list(tmp_path.rglob(".*"))
    got = pd.read_parquet(tmp_path).sort_values("n")
    assert pa.array(got.k).to_pylist() == table["k"].to_pylist()


def test_options_of_row_groups_and_those_that_only_pyarrow_has(tmp_path):
    q = pd.DataFrame({"k": 1, "v": range(6)}).gpu.lazy()
    q.to_parquet(tmp_path, partition_cols=["k"], max_rows_per_group=2, min_rows_per_group=2)
    (path,) = tmp_path.glob("k=1/*")
    assert pq.read_metadata(path).num_row_groups == 3
    with pytest.raises(TypeError, match="takes no `file_visitor`"):
        q.to_parquet(tmp_path, partition_cols=["k"], file_visitor=print)

"""Where `to_csv` writes, and what it writes of a pipeline."""

import gzip
import io
import os
import tarfile
import threading
import warnings
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

import gpuops
from gpuops.accessors import scan, scan_parquet
from gpuops.accessors.pandas.output import csv_text
from gpuops.io import reader
from tests.pipelines.chains import orders, shops
from tests.pipelines.test_copies import BIG, FLAT

ROWS = pd.DataFrame({"n": [1, 2], "s": ["é", "a,b"]})
TEXT = ROWS.to_csv()


@pytest.fixture
def short_pieces(monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 100)


@pytest.mark.usefixtures("short_pieces")
@pytest.mark.parametrize("options", [{}, {"index": False, "chunksize": 70}], ids=str)
@pytest.mark.parametrize(
    "chain",
    [
        lambda q: q,
        lambda q: q.query("price > 3").assign(total=pd.col("price") * pd.col("count")),
        lambda q: q.query("price < -1e9"),
        lambda q: q.query("price > 3")["city"],
        lambda q: q.merge(shops(), on="shop", how="left"),
        lambda q: q.groupby(["day", "city"])["count"].sum(),
        lambda q: q.set_index(["day", "shop"]),
    ],
)
def test_a_scan_is_written_as_pandas_writes_its_result(tmp_path, chain, options):
    rows = orders(1000).drop(columns="note")
    rows.loc[900, "day"] += pd.Timedelta(seconds=1)
    rows.to_parquet(tmp_path / "in", row_group_size=50)
    chain(scan_parquet(tmp_path / "in")).to_csv(tmp_path / "out.csv", **options)
    assert (tmp_path / "out.csv").read_text() == chain(rows).to_csv(**options)


def test_scanned_types_are_spelled_as_those_that_pandas_reads(tmp_path):
    names = "int8", "bool", "double", "float", "view", "decimal", "date", "naive", "zoned", "coded"
    pq.write_table(pa.table({name: FLAT[name] for name in names}), tmp_path / "in")
    assert scan_parquet(tmp_path / "in").to_csv() == pd.read_parquet(tmp_path / "in").to_csv()


@pytest.mark.parametrize(
    ("options", "end"), [({}, ".0"), ({"float_format": "%.0f"}, ""), ({"decimal": ";"}, ";0")]
)
def test_long_integers_with_nulls_keep_their_digits(options, end):
    rows = scan(pa.table({"id": [BIG, None, 5], "n": [1, 2, 3]}))
    expected = f"id,n\n{BIG}{end},1\n,2\n5{end},3\n"
    assert rows.to_csv(index=False, **options) == expected
    assert rows.set_index("id").to_csv(**options) == expected
    assert rows.set_index(["id", "n"]).to_csv(**options) == expected


@pytest.mark.usefixtures("short_pieces")
def test_a_null_in_a_late_batch_changes_the_spelling_of_all():
    table, file = pa.table({"n": [*range(1000), None]}), io.StringIO()
    scan(table.to_reader(100)).to_csv(file, chunksize=10)
    assert file.getvalue() == table.to_pandas().to_csv()


@pytest.mark.usefixtures("short_pieces")
def test_rows_are_on_disk_before_the_source_ends_and_its_failure_keeps_the_old_file(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    sizes = []

    def batches():
        for start in range(0, 20_000, 100):
            yield pa.record_batch({"x": np.arange(start, start + 100.0)})
        sizes.extend(draft.stat().st_size for draft in tmp_path.glob(".*.tmp"))
        raise OSError("the source is gone")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), batches())
    with pytest.raises(OSError, match="is gone"):
        scan(stream).to_csv(path, chunksize=1000)
    assert sizes[0] > 20_000
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_only_the_batch_that_needs_pandas_goes_there(monkeypatch):
    monkeypatch.setattr(csv_text, "_batch_rows", lambda _: 2)
    rows, options = (
        pd.DataFrame({"x": [1, 2, 1e300, 4, 5]}),
        {"float_format": "%.1f", "chunksize": 2},
    )
    with gpuops.options(fallback="allow"), gpuops.profile() as profile:
        assert rows.gpu.to_csv(**options) == rows.to_csv(**options)
    assert "fixed decimals" in str(profile)


@pytest.mark.parametrize("encoding", [None, "utf-8-sig", "utf-16", "latin-1"])
def test_encodings_and_appending(tmp_path, encoding):
    for rows, name in (ROWS, "pandas"), (ROWS.gpu, "ours"):
        rows.to_csv(tmp_path / name, mode="a", encoding=encoding)
        rows.to_csv(tmp_path / name, mode="a", encoding=encoding, header=False)
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "pandas").read_bytes()
    assert len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip", "tar", "tar.gz"])
def test_the_suffix_picks_the_compression(tmp_path, suffix):
    ROWS.gpu.to_csv(path := tmp_path / f"out.csv.{suffix}")
    assert pd.read_csv(path, index_col=0).to_csv() == TEXT
    assert list(tmp_path.iterdir()) == [path]
    if suffix == "gz":
        assert b"out.csv\0" in path.read_bytes()
        ROWS.gpu.to_csv(path, mode="a")
        assert gzip.decompress(path.read_bytes()).decode() == 2 * TEXT
    elif suffix == "zip":
        with warnings.catch_warnings(action="ignore"):  # pandas advises against it.
            ROWS.gpu.to_csv(path, mode="a", compression={"method": "zip", "archive_name": "more"})
        with zipfile.ZipFile(path) as archive:
            assert archive.namelist() == ["out.csv", "more"]
    elif suffix == "tar":
        with tarfile.open(path) as archive:
            assert archive.getnames() == ["out.csv"]


def test_file_objects_pipes_urls_and_file_systems(tmp_path):
    text, binary, piped = io.StringIO(), io.BytesIO(), []
    ROWS.gpu.to_csv(text)
    ROWS.gpu.to_csv(binary, encoding="latin-1")
    assert text.getvalue() == binary.getvalue().decode("latin-1") == TEXT

    remote = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    ROWS.gpu.to_csv((tmp_path / "url").as_uri())
    ROWS.gpu.to_csv("sub", filesystem=remote)
    ROWS.gpu.to_csv("sub", filesystem=remote, mode="a")
    ROWS.gpu.to_csv("sub.gz", filesystem=remote)
    assert sorted(os.listdir(tmp_path)) == ["sub", "sub.gz", "url"]
    assert (tmp_path / "sub").read_text() == 2 * (tmp_path / "url").read_text() == 2 * TEXT
    assert gzip.decompress((tmp_path / "sub.gz").read_bytes()).decode() == TEXT

    os.mkfifo(pipe := tmp_path / "pipe")
    (listener := threading.Thread(target=lambda: piped.append(pipe.read_text()))).start()
    ROWS.gpu.to_csv(pipe)
    listener.join()
    assert piped == [TEXT]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"mode": "x"}, FileExistsError),
        ({"mode": "r"}, ValueError),
        ({"encoding": "ascii"}, UnicodeEncodeError),
        ({"encoding": "ascii", "mode": "a"}, UnicodeEncodeError),
        ({"encoding": "other"}, LookupError),
        ({"compression": "other"}, ValueError),
        ({"sep": "ab"}, TypeError),
        ({"columns": ["other"]}, KeyError),
        ({"header": ["one"]}, ValueError),
        ({"chunksize": -1}, ValueError),
        ({"other": 1}, TypeError),
    ],
)
def test_a_bad_keyword_costs_no_data(tmp_path, options, error):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(error):
        ROWS.gpu.to_csv(path, **options)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_an_append_that_fails_is_taken_back(tmp_path, monkeypatch):
    (path := tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", mock.Mock(side_effect=[None, OSError("the disk is full")]))
    with pytest.raises(OSError, match="is full"):
        ROWS.gpu.to_csv(path, mode="a")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"

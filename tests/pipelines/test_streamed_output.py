"""`to_parquet` writes a scan's batches as they come."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuops
from gpuops.accessors import scan, scan_parquet
from gpuops.accessors.pandas.pipelines import LazyFrame
from gpuops.io import reader
from tests.pipelines.chains import orders, shops

ROWS = 1000


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 100)


@pytest.fixture
def frame():
    rows = orders(ROWS).drop(columns="note")
    return rows.assign(n=np.arange(ROWS), kind=rows.city.astype("category"))


def written(frame, path):
    frame.to_parquet(path, row_group_size=50)
    return path


@pytest.mark.parametrize("index", [None, True, False])
@pytest.mark.parametrize("labels", [None, "day", pd.RangeIndex(5, 5 - 2 * ROWS, -2, name="at")])
@pytest.mark.parametrize(
    "chain",
    [
        lambda q: q,
        lambda q: q.query("price > 3 and n > 300").assign(total=pd.col("price") * pd.col("count")),
        lambda q: q.query("n < 0"),
        lambda q: q.query("price > 3").reset_index(drop=True)["city"],
        lambda q: q.merge(shops(), on="shop", how="left"),
    ],
)
def test_the_file_reads_as_the_collected_result(tmp_path, monkeypatch, frame, chain, labels, index):
    frame = frame if labels is None else frame.set_index(labels)
    steps = chain(scan_parquet(written(frame, tmp_path / "in.parquet")))
    pq.write_table(steps.to_arrow(index=index), tmp_path / "whole.parquet")
    monkeypatch.delattr(LazyFrame, "to_arrow")
    steps.to_parquet(tmp_path / "out.parquet", index=index)
    got, want = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("out", "whole"))
    pd.testing.assert_frame_equal(got, want)


@pytest.mark.emulated
def test_row_groups_do_not_depend_on_the_batches(tmp_path, frame):
    path = written(frame[["n"]], tmp_path / "rows.parquet")
    scan_parquet(path).query("n >= 70").to_parquet(path, row_group_size=400)
    file = pq.read_metadata(path)
    assert [file.row_group(at).num_rows for at in range(file.num_row_groups)] == [400, 400, 130]
    pd.testing.assert_frame_equal(pd.read_parquet(path), frame[["n"]][70:])


def test_rows_are_on_disk_before_the_source_ends_and_its_failure_keeps_the_old_file(tmp_path):
    path, sizes = written(pd.DataFrame({"old": [1]}), tmp_path / "out.parquet"), []

    def batches():
        for start in range(0, 60_000, 300):
            yield pa.record_batch({"x": np.arange(start, start + 300.0)})
        sizes.extend(draft.stat().st_size for draft in tmp_path.glob(".*.tmp"))
        raise OSError("the source is gone")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), batches())
    with pytest.raises(OSError, match="is gone"):
        scan(stream).to_parquet(path, row_group_size=1000)
    assert sizes[0] > 20_000
    assert list(tmp_path.iterdir()) == [path]
    assert pd.read_parquet(path).columns == ["old"]


def test_a_null_in_a_late_batch_changes_the_dtype_of_all(tmp_path):
    table = pa.table({"n": [*range(ROWS), None]})
    scan(table.to_reader(100)).to_parquet(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), table.to_pandas())


def test_a_late_row_that_needs_pandas_has_the_whole_result_collected(tmp_path):
    frame = pd.DataFrame({"n": np.arange(ROWS)[::-1]})
    with gpuops.options(fallback="allow"):
        scan(pa.table(frame)).eval("m = 7 // n").to_parquet(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out.parquet"), frame.eval("m = 7 // n")
    )

"""A file that is joined from parts is the one that pyarrow's own writer would give."""

import io
import os
import threading
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from gpuops.io.atomic import Transaction
from gpuops.io.parquet import footer, writer
from tests.pipelines.test_copies import FLAT, OPAQUE

pytestmark = pytest.mark.host_only

ROWS = 600


@pytest.fixture
def always_joined(monkeypatch):
    monkeypatch.setattr(writer, "_FEWEST_JOINED_ROWS", 1)
    monkeypatch.setattr(writer, "_FEWEST_JOINED_CELLS", 1)
    monkeypatch.setattr(writer, "_PART_BYTES", 1500)


@pytest.fixture(scope="module")
def table():
    columns = {name: each for name, each in (FLAT | OPAQUE).items() if name != "decimal256"}
    repeated = pa.concat_tables([pa.table(columns)] * (ROWS // 4)).combine_chunks()
    numbered = repeated.append_column("n", pa.array(range(ROWS)))
    return numbered.append_column("id", pa.array(f"{n:04}" for n in range(ROWS)))


def written(table, batch_rows=ROWS, **options):
    batches = (table[start : start + batch_rows] for start in range(0, len(table), batch_rows))
    writer.write_parquet(batches, file := io.BytesIO(), **options)
    return file.getvalue()


def by_pyarrow(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.usefixtures("always_joined")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": {"n": "zstd", "id": "gzip"}, "use_dictionary": ["id"]},
        {"use_dictionary": False, "column_encoding": {"n": "DELTA_BINARY_PACKED"}},
        {"write_statistics": ["n"], "data_page_version": "1.0", "write_page_checksum": True},
        {"flavor": "spark", "store_schema": False, "data_page_size": 100, "write_batch_size": 16},
        {"write_page_index": True, "sorting_columns": [pq.SortingColumn(3)]},
    ],
)
def test_pages_and_metadata_are_pyarrows(table, options):
    table = table.replace_schema_metadata({"unit": "kg"})
    ours, theirs = (each(table, row_group_size=35, **options) for each in (written, by_pyarrow))
    assert ours[: -footer.footer_size(ours)] == theirs[: -footer.footer_size(theirs)]
    got, expected = footer.read_footer(ours), footer.read_footer(theirs)
    for group in (*got[4][1][1], *expected[4][1][1]):
        group.pop(7, None)  # the group's number, which only encryption needs
    assert got == expected
    assert footer.footer_bytes(footer.read_footer(theirs)) == theirs[-footer.footer_size(theirs) :]


@pytest.mark.usefixtures("always_joined")
@pytest.mark.parametrize("reader", ["pyarrow", "duckdb", "polars"])
def test_other_libraries_filter_by_the_statistics(tmp_path, table, reader):
    library = pytest.importorskip(reader)
    table = table.drop_columns("view")  # pyarrow cannot filter these.
    (path := tmp_path / "out.parquet").write_bytes(written(table, 77, row_group_size=100))
    got = {
        "pyarrow": lambda: pq.read_table(
            path, filters=(pc.field("n") >= 199) & (pc.field("id") <= "0400")
        ),
        "duckdb": lambda: pa.table(
            library.read_parquet(str(path)).filter("n >= 199 and id <= '0400'")
        ),
        "polars": lambda: (
            library.scan_parquet(path)
            .filter(library.col("n") >= 199, library.col("id") <= "0400")
            .collect()
            .to_arrow()
        ),
    }[reader]()
    for name in "n", "id", "int64", "string", "decimal", "date", "list":
        assert got[name].to_pylist() == table[name][199:401].to_pylist()


def test_only_values_that_repeat_get_a_dictionary():
    rows = np.arange(200_000)
    table = pa.table({"distinct": rows, "runs": rows // 10, "cycles": rows % 30_000})
    ends = pa.array(rows % 45_000).cast(pa.string())
    table = table.append_column("long", pc.binary_join_element_wise("x" * 24, ends, "-" * 3))
    table = table.append_column("short", ends)
    ours = written(table, len(table))
    group = pq.read_metadata(pa.BufferReader(ours)).row_group(0)
    assert [group.column(at).has_dictionary_page for at in range(5)] == [0, 1, 1, 1, 1]
    assert pq.read_table(pa.BufferReader(ours)).equals(table)
    assert len(ours) <= len(by_pyarrow(table))


@pytest.mark.usefixtures("always_joined")
def test_a_slow_file_holds_the_source_back(monkeypatch):
    monkeypatch.setattr(writer, "_BYTES_PER_THREAD", 1)
    file, leads = io.BytesIO(), []

    def tables():
        for number in range(30):
            leads.append(number - file.tell() // 8000)
            yield pa.table({"x": np.random.default_rng(number).random(1000)})

    writer.write_parquet(tables(), file, row_group_size=1000, use_dictionary=False)
    assert max(leads) <= 2


@pytest.mark.usefixtures("always_joined")
def test_a_failure_on_any_thread_is_raised_and_ends_the_others(table):
    before = set(threading.enumerate())
    full = mock.Mock(
        writelines=mock.Mock(side_effect=[None, None, OSError("the disk is full")] * 100)
    )
    with pytest.raises(OSError, match="is full"):
        writer.write_parquet(iter([table]), full, row_group_size=10)
    with pytest.raises(pa.ArrowInvalid, match="lose data"):
        written(table, row_group_size=10, coerce_timestamps="ms")
    assert set(threading.enumerate()) <= before


def test_a_system_that_takes_only_some_bytes_at_a_time(tmp_path, monkeypatch):
    pieces = [b"", np.arange(200, dtype=np.uint8), pa.py_buffer(b"xyz"), *[b"ab"] * 3000]
    writev = os.writev
    monkeypatch.setattr(os, "writev", lambda file, some: writev(file, [b"".join(some)[:77]]))
    with Transaction() as transaction, transaction.create(str(tmp_path / "out")) as file:
        file.write(b"first")
        file.writelines(pieces)
        file.write(b"last")
    assert (tmp_path / "out").read_bytes() == b"".join([b"first", *pieces, b"last"])

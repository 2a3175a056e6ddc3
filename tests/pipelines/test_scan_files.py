"""Which files a scan reads, how their columns are joined, and where a scan can run."""

import io
import pickle
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

import gpuops
from gpuops.accessors import scan_parquet
from gpuops.accessors.pandas.scans.layout import frame_of
from gpuops.io.arrow_readers import reader_of
from gpuops.io.parquet.dataset import ParquetReader
from gpuops.io.parquet.file import ParquetFile

pytestmark = pytest.mark.host_only


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def printed(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=200)
    assert not done.returncode, done.stderr
    return done.stdout


@pytest.fixture
def sales(tmp_path):
    root = tmp_path / "_env=[1]" / "sales"
    put(root / "year=2025/shop=a%2Fb/0.parquet", cents=[1])
    put(root / "year=2026/shop=c/0.parquet/part.parquet", cents=[2])
    put(root / "year=2026/shop=d/0.parquet", cents=[4])
    for staged in (
        "_temporary/0/0.parquet",
        "year=2026/.staging/0.parquet",
        "year=2026/shop=d/_0.parquet",
    ):
        put(root / staged, cents=[100])
    return root


@pytest.mark.parametrize(
    "names",
    ["", "*", "**", "**/*", "**/*.parquet", "year=202[56]/*/?.parquet", ["year=2025", "*6/*"]],
    ids=str,
)
def test_folders_patterns_and_lists_find_the_same_rows(sales, names):
    source = [sales / name for name in names] if isinstance(names, list) else sales / names
    pd.testing.assert_frame_equal(scan_parquet(source).collect(), pd.read_parquet(sales))


def test_a_hidden_name_that_is_spelled_out_is_read(sales):
    for name in "_temporary", "_temp*", "**/_temporary/*/*.parquet":
        assert scan_parquet(sales / name).cents.collect().tolist() == [100]


def test_keys_above_what_is_named(sales):
    assert list(scan_parquet(sales / "year=2025").columns) == ["cents", "shop"]
    assert list(scan_parquet(sales / "year=2025/*").columns) == ["cents", "year", "shop"]


def test_a_null_key(tmp_path):
    put(tmp_path / "k=1/a", n=[1])
    put(tmp_path / "k=__HIVE_DEFAULT_PARTITION__/a", n=[2])
    put(tmp_path / "z", n=[3])
    assert scan_parquet(tmp_path).query("k != 1").n.collect().tolist() == [2, 3]


def test_each_path_of_a_list_must_exist(sales):
    with pytest.raises(FileNotFoundError, match="absent"):
        scan_parquet([sales, sales / "absent"])
    with pytest.raises(ValueError, match="empty"):
        scan_parquet([])


def test_other_file_systems(sales):
    expected, inner = (
        pd.read_parquet(sales),
        fs.SubTreeFileSystem(str(sales.parent), fs.LocalFileSystem()),
    )
    for path in "sales", "sales/", "*/*/*/*.parquet":
        pd.testing.assert_frame_equal(scan_parquet(path, filesystem=inner).collect(), expected)
    pd.testing.assert_frame_equal(scan_parquet(sales.as_uri()).collect(), expected)
    memory = pytest.importorskip("fsspec").filesystem("memory")
    expected.to_parquet("/scanned/a.parquet", filesystem=memory)
    for how in {}, {"filesystem": memory}, {"storage_options": {"skip_instance_cache": True}}:
        assert scan_parquet("memory://scanned/*", **how).cents.sum().collect() == 7
    with pytest.raises(ValueError, match="storage_options is for a URI"):
        scan_parquet(sales, storage_options={"anon": True})


def test_columns(tmp_path):
    pd.DataFrame({"a": [1], "b": [2.0], "c": "x"}, pd.Index(["r"], name="k")).to_parquet(
        tmp_path / "a"
    )
    for columns in ["c", "a"], ["k", "b"], []:
        result = scan_parquet(tmp_path, columns).collect()
        pd.testing.assert_frame_equal(result, pd.read_parquet(tmp_path, columns=columns))
    with pytest.raises(ValueError, match="no column 'z'"):
        scan_parquet(tmp_path, columns=["z"])


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (pa.array([1], pa.int32()), pa.array([2**40])),
        (pa.array([200], pa.uint8()), pa.array([-300], pa.int16())),
        (pa.array([2**24 + 1], pa.int32()), pa.array([0.5], pa.float32())),
        (pa.array([1000], pa.timestamp("ms")), pa.array([1], pa.timestamp("ns"))),
        (pa.array([0], pa.timestamp("ms", "UTC")), pa.array([1], pa.timestamp("us", "CET"))),
        (pa.array([Decimal("100.5")]), pa.array([Decimal("0.125")])),
        (pa.array([7]), pa.array([Decimal("0.125")])),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"])),
        (pa.array([[1]], pa.list_(pa.int8())), pa.array([[1000]])),
    ],
    ids=lambda values: str(values.type),
)
def test_a_column_that_was_added_and_widened_loses_nothing(tmp_path, narrow, wide):
    paths = [put(tmp_path / "0", n=[0]), put(tmp_path / "1", x=narrow), put(tmp_path / "2", x=wide)]
    first, last = narrow.to_pylist() + wide.to_pylist()
    for order in paths, paths[::-1]:
        source = scan_parquet(order)
        values = source.x.collect()
        assert (values.isna().sum(), values[1], values[order.index(paths[2])]) == (1, first, last)
        if not isinstance(last, list):
            with gpuops.options(fallback="allow"):
                kept = source[source.x == last].collect()
            assert kept.index.tolist() == [order.index(paths[2])]


def test_the_dtypes_that_pandas_noted_widen_too(tmp_path):
    pd.DataFrame({"a": pd.array([1], "Int8"), "b": pd.array([1], "int8[pyarrow]")}).to_parquet(
        tmp_path / "0"
    )
    big = 2**62 + 1
    pd.DataFrame({"a": big, "b": big, "c": pd.array([big])}, ["r"]).to_parquet(tmp_path / "1")
    expected = pd.DataFrame({"a": [1, big], "b": [1, big], "c": pd.array([None, big])})
    expected = expected.astype({"a": "Int64", "b": "int64[pyarrow]"})
    pd.testing.assert_frame_equal(scan_parquet(tmp_path).collect(), expected)


@pytest.mark.parametrize(("codec", "opener"), [("snappy", "descriptor"), ("lz4", "read")])
def test_a_small_file_is_opened_once_for_all_its_columns(codec, opener, tmp_path, monkeypatch):
    for at in range(3):
        table = pa.table({f"c{each}": [at] for each in range(50)})
        pq.write_table(table, tmp_path / str(at), compression=codec)
    calls, read = [], getattr(ParquetFile, opener)
    monkeypatch.setattr(ParquetFile, opener, lambda *args: calls.append(args) or read(*args))
    pd.testing.assert_frame_equal(scan_parquet(tmp_path).collect(), pd.read_parquet(tmp_path))
    assert len(calls) == 3


@pytest.mark.parametrize(
    "reader",
    [
        ParquetReader,
        lambda path: reader_of(ds.dataset(path)),
        lambda path: reader_of(pq.read_table(path)),
        lambda path: reader_of(pq.read_table(path).to_reader()),
    ],
    ids=["files", "dataset", "table", "stream"],
)
def test_a_scanned_frame_can_be_pickled(tmp_path, reader):
    put(tmp_path / "k=1/a", n=[1, None], b=[True, None], d=[Decimal(1), None], tags=[[1], []])
    frame = frame_of(reader(tmp_path))
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(frame)).collect(), frame.collect())


def test_a_scan_after_the_main_thread_has_ended(tmp_path):
    path = put(tmp_path / "a", n=range(1000), m=range(1000))  # enough for pyarrow to use threads
    code = f"""
import threading
import gpuops
from gpuops.accessors import scan_parquet
def late():
    threading.main_thread().join()
    print(scan_parquet({str(path)!r}).query("n > 1").to_arrow()["n"][0])
threading.Thread(target=late).start()"""
    assert printed(code) == "2\n"


def test_forked_children_share_a_stream_that_comes_from_a_file(tmp_path):
    table = pa.table({"n": range(10_000)})
    with pa.ipc.new_stream(str(tmp_path / "a"), table.schema) as writer:
        writer.write_table(table, 100)
    code = f"""
import multiprocessing, pyarrow as pa
import gpuops
from gpuops.accessors import scan
from gpuops.io import reader, streams
reader.PIECE_ROWS, streams._SPOOLED_IN_MEMORY = 200, 2000
source = scan(pa.ipc.open_stream(pa.OSFile({str(tmp_path / "a")!r})))
def total(_): return int(source.collect().n.sum())
source.head(500).collect()
with multiprocessing.get_context("fork").Pool(3) as pool:
    print({{*pool.map(total, range(6), 1), total(0)}})"""
    assert printed(code) == "{49995000}\n"


def test_a_file_object_is_no_path():
    with pytest.raises(TypeError, match="takes paths, not a BytesIO"):
        scan_parquet(io.BytesIO(b"PAR1"))


def test_lists_of_nothing_but_nulls(tmp_path):
    lists = [[None] * 3, [None]]
    for name in "ab":
        put(tmp_path / "in" / name, x=lists, k=[1, 1])
    scan_parquet(tmp_path / "in").to_parquet(tmp_path / "out", partition_cols=["k"])
    assert scan_parquet(tmp_path / "out").to_arrow()["x"].to_pylist() == lists * 2

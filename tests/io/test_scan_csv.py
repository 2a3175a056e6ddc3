"""`scan_csv` against `pandas.read_csv`."""

import csv
import gzip
import io
import os
import pickle
import threading
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import fs

import gpuops
from gpuops.accessors import scan_csv, scan_parquet
from gpuops.io.csv.reading import convert, reader
from gpuops.runtime.memory.spaces import HOST
from tests.io import csv_fuzz
from tests.io.csv_fuzz import assert_same, short_blocks

ROWS = 300


@pytest.fixture
def write(tmp_path):
    def write(text, name="a.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture(autouse=True)
def _many_blocks():
    with short_blocks(1500):
        yield


def orders(rows=ROWS):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "key": np.arange(rows) * 3,
            "price": rng.normal(size=rows) * 1e4,
            "gaps": np.where(rng.random(rows) < 0.2, np.nan, np.arange(rows)),
            "note": rng.choice(["", "plain", 'a "b", c', "two\r\nlines", "é€𝄞", "NA"], rows),
            "is_open": rng.random(rows) < 0.5,
            "day": pd.Timestamp("1969-06-01") + pd.to_timedelta(np.arange(rows) * 25, "h"),
        }
    )


def ending_in(last):
    return "n,late,word\n" + "".join(f"{n},{n},w{n % 3}\n" for n in range(ROWS)) + f"0,{last},w0\n"


@pytest.mark.parametrize(
    ("written", "options"),
    [
        pytest.param({}, {"parse_dates": ["day"]}, marks=pytest.mark.emulated),
        ({"lineterminator": "\r\n", "quoting": csv.QUOTE_ALL, "encoding": "utf-8-sig"}, {}),
        ({"sep": ";", "decimal": ","}, {"sep": ";", "decimal": ",", "thousands": "."}),
        ({"header": False}, {"header": None, "usecols": [3, 0], "dtype": {0: "int32"}}),
        ({"header": False}, {"names": ["k", "n"], "usecols": [0, 3]}),
        ({}, {"skiprows": 1, "names": list("abcdef"), "index_col": "f", "parse_dates": True}),
        ({}, {"usecols": ["note", "gaps"], "na_values": {"gaps": [7]}, "keep_default_na": False}),
        ({"float_format": "%.0f"}, {"dtype": {"gaps": "Int64", "key": str, "price": "float32"}}),
        ({"date_format": "%d.%m.%Y %H:%M"}, {"parse_dates": [5], "dayfirst": True}),
        ({"date_format": "%Y-%m-%dT%H:%M:%S.%f-05:30"}, {"parse_dates": ["day"]}),
        ({"date_format": "%Y-%m-%d %H:%M:%S-03"}, {"parse_dates": ["day"]}),
        ({}, {"usecols": lambda name: "e" in name}),
        pytest.param({}, {"dtype": {"note": "category"}}, marks=pytest.mark.emulated),
        ({}, {"dtype": str, "na_filter": False}),
        ({"index": True}, {"index_col": 0}),
    ],
)
def test_arguments(tmp_path, written, options):
    orders().to_csv(path := tmp_path / "a.csv", **{"index": False} | written)
    assert_same(scan_csv(path, **options).collect(), pd.read_csv(path, **options))


@pytest.mark.emulated
def test_blank_lines_short_rows_and_rows_longer_than_a_block(write):
    path = write('\n\na,b,c\n\n1,"' + "x,y" * 3000 + '\n",true\r\n\r\n2' + "\n" * 5000 + ",,false")
    assert_same(scan_csv(path).collect(), pd.read_csv(path))


@pytest.mark.parametrize("last", ["2.5", "", "none", "true"])
@pytest.mark.parametrize(
    "ask",
    [
        lambda df: df,
        lambda df: df.head(2),
        lambda df: df.dtypes,
        lambda df: df.groupby("word")["late"].count(),
        lambda df: df.select_dtypes("integer").columns.to_series(),
        lambda df: df.groupby("word").max(numeric_only=True).columns.to_series(),
    ],
)
def test_the_last_row_decides_a_dtype(write, last, ask):
    path = write(ending_in(last))
    with gpuops.options(fallback="allow"):
        found = ask(scan_csv(path))
        found = found if isinstance(found, pd.Series) else found.collect()
    assert_same(pd.DataFrame(found), pd.DataFrame(ask(pd.read_csv(path))))


def test_the_last_row_adds_a_category(write):
    path, options = write(ending_in("1") + "1,1,a\n"), {"dtype": {"word": "category"}}
    scan = scan_csv(path, **options)
    assert scan["n"].min().collect() == 0
    assert_same(scan.head(2).collect(), pd.read_csv(path, **options).head(2))
    assert len(scan_csv(path, **options)) == ROWS + 2


def test_steps_that_only_the_true_dtype_allows(write):
    path = write(ending_in("none"))
    with gpuops.options(fallback="allow"):
        assert scan_csv(path)["late"].str.upper().collect().iloc[-1] == "NONE"
        assert len(scan_csv(path).query("late == 'none'").collect()) == 1


def test_pipelines_made_before_a_dtype_was_corrected(write, tmp_path):
    scan = scan_csv(path := write(ending_in("0.5")))
    first, second, third = scan.head(3), scan.head(4), scan[scan.n < 5]
    assert scan["late"].sum().collect() == ROWS * (ROWS - 1) / 2 + 0.5
    assert_same(first.collect(), pd.read_csv(path).head(3))
    assert_same(pickle.loads(pickle.dumps(second)).collect(), pd.read_csv(path).head(4))
    assert pd.read_parquet(io.BytesIO(third.to_parquet()))["late"].dtype == np.float64


def test_a_query_takes_one_pass_and_keeps_only_its_columns(write):
    scan, requests = scan_csv(write(ending_in("7"))), []

    def noting(self, fields, asked):
        requests.append([(each.position, each.is_kept) for each in asked])
        return original(self, fields, asked)

    original = convert.Converter.convert
    with (
        mock.patch.object(convert.Converter, "convert", noting),
        mock.patch.object(reader.CsvTable, "survey", side_effect=AssertionError),
    ):
        assert scan["n"].max().collect() == ROWS - 1
        assert requests[-1] == [(0, True), (1, False)]
        assert scan["n"].min().collect() == 0
        assert requests[-1] == [(0, True)]


def test_no_array_grows_with_the_file(write):
    def largest_array(rows):
        path = write("a,b\n" + "1,x\n" * rows)
        with mock.patch.object(HOST, "empty", wraps=HOST.empty) as empty:
            assert scan_csv(path).query("a > 1")["a"].sum().collect() == 0
        return max(call.args[0] for call in empty.call_args_list)

    with mock.patch("gpuops.io.reader.PIECE_ROWS", 100):
        assert largest_array(30_000) <= largest_array(3000)


def test_folders_patterns_lists_and_file_systems(write, tmp_path):
    paths = [write("a,b\n1,x\n2,y", "0.csv"), write("a,b\r\n", "1.csv"), tmp_path / "2.csv.gz"]
    pd.DataFrame({"a": [2.5], "b": ["007"]}).to_csv(paths[2], index=False)
    write("notes", "_SUCCESS")
    expected = pd.DataFrame({"a": [1, 2, 2.5], "b": ["x", "y", "007"]})
    for source in tmp_path, tmp_path / "*.csv*", paths:
        assert_same(scan_csv(source).collect(), expected)
    remote = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    assert_same(scan_csv("*.csv*", filesystem=remote).collect(), expected)
    with gpuops.options(fallback="allow"):
        assert_same(scan_csv("*.csv*", filesystem=remote, comment="#").collect(), expected)
        both = scan_csv([paths[0], write("b,a\nz,3\n", "3.csv")]).collect()
    assert both.to_dict("list") == {"a": [1, 2, 3], "b": ["x", "y", "z"]}
    with pytest.raises(FileNotFoundError, match="no CSV file"):
        scan_csv(tmp_path / "*.tsv")


@pytest.mark.parametrize(
    ("header", "bodies", "options"),
    [
        ("a,b\n", ["x,1\ny,2\n", "z,3\n"], {"dtype": {"a": "category"}}),
        ("a,b\n", ["True,1\n", "", "1,3.5\n"], {}),
        ("a,b\n", [f"{2**64 - 1},1\n", "1,3\n"], {}),
        ("a,b\n", ["13/02/2020,1\n", "01/02/2020,3\n"], {"parse_dates": [0]}),
        ("a,b\n", ["2020-01-01,1\n", "x,3\n"], {"parse_dates": ["a"]}),
        ("a,b\n", ["2020-01-01 00:00Z,1\n", ",3\n"], {"parse_dates": True, "index_col": 0}),
        ("a,b\n", ["1,1\n2,2\n3,3\n", "x,3\n5,5\n", "6,6\n"], {"nrows": 4}),
        ("a,b\n", ["1,1\n2,2\n3,3\n", "x,3\n"], {"nrows": 2}),
        ("a,b\n", ["01,1\n", 'x,"3\n""4"\n'], {"dtype_backend": "pyarrow"}),
        ("a,b\n", [f"{2**64 - 1},1\n", "0.5,3\n"], {"dtype_backend": "pyarrow"}),
        ("a,b\n", ["x,1\n", "y,3\n"], {"nrows": 0}),
        ("a,a\n", ["01,1,2\n", "x,3,y\n"], {}),
        ("a,b\n", ["01,1,\n", "x,3,\n"], {"index_col": False}),
        ("a\n", ['01\n""\nNA\n', "x\n"], {"keep_default_na": False}),
        ("a;b;c\n", ["1,5;01;02\n", "2;x;03\n"], {"sep": ";", "decimal": ",", "index_col": 1}),
        ("a,b,c\n", ["1,01,02\n", "2,x,03\n"], {"usecols": [1, 2], "dtype": {2: str}}),
        ("", ["1,01,02\n", "2,x,03\n"], {"usecols": [1, 2], "header": None, "dtype": {1: str}}),
        ("", ["1,01,02\n", "2,x,03\n"], {"usecols": [0, 1], "names": ["p", "q"]}),
        ("a::b\n", ["01::1\n", "x::3\n"], {"sep": "::", "engine": "python"}),
        (",p,p\n,a,b\nk,,\n", ["1,01,1\n", "2,x,3\n"], {"header": [0, 1], "index_col": 0}),
        ("p,p\na,b\n", ["01,1\n", "x,3\n"], {"header": [0, 1]}),
        ("a,a,b\n", ["1,2,3\n", "4,5,x\n"], {"dtype": {"a": "float32"}}),
        ("a,a.1,b\n", ["1,2,3\n", "4,5,x\n"], {"dtype": {"a": "float32"}}),
        ("a,b\n", ["\ufeff1,1\n", "2,x\n"], {"engine": "python"}),
        ("a,b\n", [f'"x,\n",{2**64 - 1}\n', "2\n3,\n"], {"engine": "python"}),
        ("a,b\n", ["1,01\n", "2,x\n"], {"engine": "pyarrow"}),
        ("a,b,c\n", ["1,1,2\n", "2,x,3\n"], {"engine": "pyarrow", "usecols": ["c", "b"]}),
        ("a,b\n", ["1,2020-01-02\n", "2,12:00:00\n"], {"engine": "pyarrow"}),
    ],
)
@pytest.mark.filterwarnings("ignore:Parsing dates")
def test_files_that_pandas_reads_are_one_table(write, header, bodies, options):
    paths = [write(header + body, f"{at}.csv") for at, body in enumerate(bodies)]
    with gpuops.options(backend="auto", fallback="allow"):
        found = scan_csv(paths, **options).collect()
    assert_same(found, pd.read_csv(io.StringIO(header + "".join(bodies)), **options))


@pytest.mark.parametrize("options", [{}, {"storage_options": {"skip_instance_cache": True}}])
def test_a_uri_that_only_fsspec_knows(options):
    pytest.importorskip("fsspec")
    orders().gpu.to_csv(uri := "memory://orders/a.csv.gz", index=False, **options)
    assert_same(scan_csv("memory://orders/*", **options).collect(), pd.read_csv(uri))


def test_padding_after_compressed_text_is_left_to_pandas(write):
    path = write(gzip.compress(orders(5000).to_csv().encode()) + bytes(512), "a.csv.gz")
    with gpuops.options(fallback="allow"):
        assert_same(scan_csv(path).collect(), pd.read_csv(path))


def test_names_that_are_not_utf8(tmp_path):
    (folder := tmp_path / os.fsdecode(b"d\xe9")).mkdir()
    frame, name = orders()[["key", "price"]].round(2), os.fsdecode(b"caf\xe9")
    frame.gpu.to_csv(folder / f"{name}.csv.gz", index=False)
    scan_csv(folder).to_parquet(folder / f"{name}.parquet")
    for source in folder / f"{name}.parquet", tmp_path / "*" / "*.parquet":
        assert_same(scan_parquet(source).collect(), frame)
    folder.rename(tmp_path / f"k={name}")
    with pytest.raises(ValueError, match="names a partition, but not in UTF-8"):
        scan_parquet(tmp_path)


def test_pandas_reads_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_text, args=["a,b\n1,x\n"], daemon=True).start()
    with gpuops.options(fallback="allow"):
        assert scan_csv(path).collect().to_dict("list") == {"a": [1], "b": ["x"]}


@pytest.mark.host_only
def test_a_long_file_is_read_in_parts(write):
    path = write("a,b\n" + "".join(f"{n},{'x' * 100}\n" for n in range(60_000)))
    with short_blocks(5 << 19):
        assert_same(scan_csv(path).collect(), pd.read_csv(path))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (ending_in('5" disk'), {}, "a quote in the middle of a field"),
        (ending_in("1") + " \n", {}, "a line of spaces"),
        (ending_in("1") + "1,2,x\r3,4,y", {}, "carriage return"),
        (ending_in(2**63), {}, "no plain integer"),
        (ending_in("1,2"), {"on_bad_lines": "skip"}, "more fields"),
        ("a\n2020-01-02\nsoon\n", {"parse_dates": ["a"]}, "no plain time"),
        ("a\n2020-01-02-05\n", {"parse_dates": ["a"], "date_format": "ISO8601"}, "such as"),
        ("a,b\nx,1,2\n", {}, "different lengths"),
        ("a,b\n", {}, "first row"),
        ("a  b\n1 2\n", {"sep": r"\s+"}, "sep="),
        ("a::b\n1::2\n", {"sep": "::", "engine": "python"}, "engine="),
        (b"a\n\xe9\n", {"encoding": "latin-1"}, "encoding="),
    ],
    ids=range(12),
)
def test_pandas_reads_the_rest(write, capsys, text, options, cause):
    path = write(text)
    with pytest.raises(gpuops.UnsupportedError, match=cause):
        scan_csv(path, **options).collect()
    with gpuops.options(fallback="allow", backend="cpu"):
        scan = scan_csv(path, **options).head(1000)
        assert_same(scan.collect(), pd.read_csv(path, **options))
        scan.explain()
    assert cause in capsys.readouterr().out.partition("pandas has read the CSV")[2]


@pytest.mark.host_only
@pytest.mark.parametrize(
    "bad", [b"\x80", b"\xc3", b"\xc0\x80", b"\xe0\x9f\xbf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]
)
def test_text_that_is_not_utf8_is_refused_wherever_it_lies(write, bad):
    for before in range(2044, 2050):
        with short_blocks(5000), pytest.raises(gpuops.UnsupportedError, match="UTF-8"):
            scan_csv(write(b"a\nx\n" + b"x" * (before - 2) + bad + b"\n")).collect()


def test_files_that_change_or_are_damaged(write, tmp_path):
    scan = scan_csv(write(ending_in("1")))
    scan.collect()
    write(ending_in("none"))
    with pytest.raises(OSError, match=r"a\.csv: it has changed.*'late'"):
        scan.collect()
    write(ending_in("1").replace("n,late", "late,n"))
    with pytest.raises(OSError, match="it has changed, and now has another header"):
        scan.collect()
    packed = pa.compress(np.arange(50_000).astype(str).astype(object).sum().encode(), "gzip")
    with gpuops.options(fallback="allow"), pytest.raises(EOFError, match=r"is .*b\.csv\.gz"):
        scan_csv(write(packed.to_pybytes()[:-99], "b.csv.gz")).collect()


@pytest.mark.emulated
def test_mutated_files(tmp_path, backend):
    seeds = range(40 if backend == "emulator" else 200)
    assert sum(csv_fuzz.check(seed, tmp_path) for seed in seeds) > len(seeds) / 3

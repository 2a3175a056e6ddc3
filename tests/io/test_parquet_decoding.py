import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuops.accessors import scan_parquet
from gpuops.io import positional, reader
from gpuops.io.parquet import codecs, to_columns, zstd
from gpuops.io.parquet.file import ParquetFile
from gpuops.runtime.memory.spaces import to_host
from gpuops.table.columns.coded import CodedStrings
from tests.io.parquet_samples import decoded_arrays, decoded_columns, is_same, table_of_all_types

emulated = pytest.mark.emulated


@pytest.fixture(autouse=True)
def _short_stretches(monkeypatch):
    monkeypatch.setattr(positional, "STRETCH_BYTES", 5000)
    monkeypatch.setattr(codecs, "STRETCH_BYTES", 5000)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


def assert_decoded(path, space, but=()):
    expected, decoded = pq.read_table(path), decoded_arrays(path, space)
    assert set(expected.column_names) - set(decoded) == set(but)
    assert [name for name in decoded if not is_same(decoded[name], expected[name])] == []


LAYOUTS = [
    pytest.param({"data_page_version": "1.0"}, marks=emulated, id="v1"),
    pytest.param({"data_page_version": "2.0", "use_dictionary": False}, marks=emulated, id="v2"),
    pytest.param(
        {"dictionary_pagesize_limit": 600, "write_batch_size": 150, "data_page_size": 500},
        id="dictionary then plain",
    ),
    pytest.param({"row_group_size": 333, "write_page_checksum": True}, id="row groups"),
    pytest.param({"store_decimal_as_integer": True}, id="integer decimals"),
    pytest.param({"use_deprecated_int96_timestamps": True}, id="int96"),
    pytest.param({"compression": "none", "use_dictionary": False}, id="uncompressed"),
    pytest.param({"compression": "zstd", "data_page_version": "2.0"}, id="zstd"),
    pytest.param({"compression": "gzip", "data_page_version": "1.0"}, id="gzip"),
    pytest.param({"compression": {"text": "brotli", "i8": "snappy"}}, id="mixed codecs"),
]


@pytest.mark.parametrize("null_share", [None, 0.2])
@pytest.mark.parametrize("options", LAYOUTS)
def test_every_flat_type(options, null_share, path, space):
    pq.write_table(table_of_all_types(1100, null_share=null_share), path, **options)
    assert_decoded(path, space)


@pytest.mark.parametrize("rows", [1, 9, 300])
@pytest.mark.parametrize("null_share", [0, 1])
def test_no_nulls_or_nothing_else(rows, null_share, path, space):
    pq.write_table(table_of_all_types(rows, null_share=null_share), path)
    assert_decoded(path, space)
    masks = [column.validity for column in decoded_columns(path, space).values()]
    assert all((mask is None) == (null_share == 0) for mask in masks)


@pytest.mark.parametrize("module", ["zstandard.gone", "zstandard.backend_cffi", "_ctypes"])
def test_zstd_without_the_library_in_zstandard(module, path, space, monkeypatch):
    monkeypatch.setattr(zstd, "_MODULE", module)
    monkeypatch.setattr(zstd, "library", zstd.library.__wrapped__)
    pq.write_table(table_of_all_types(300, null_share=0.2), path, compression="zstd")
    assert_decoded(path, space)


@emulated
def test_a_short_piece_is_decoded_on_the_host_and_uploaded(path, space, monkeypatch):
    monkeypatch.setattr(to_columns, "_FEWEST_GPU_BYTES", 1 << 30)
    monkeypatch.delattr("gpuops.cuda.parquet.decode")
    pq.write_table(table_of_all_types(300, null_share=0.2), path)
    assert_decoded(path, space)
    assert {column.space for column in decoded_columns(path, space).values()} == {space}


@emulated
def test_codes_of_every_width(path, space):
    rows = 1 << (10 if space.on_gpu else 18)
    numbers = np.random.default_rng(0).permutation(rows).astype(np.int32)
    table = pa.table({str(bits): numbers % (1 << bits) for bits in range(rows.bit_length())})
    pq.write_table(table, path, dictionary_pagesize_limit=1 << 30)
    assert_decoded(path, space)


@emulated
def test_long_pages(path, space):
    table = table_of_all_types(4000, null_share=0).select(["text", "binary", "decimal38"])
    pq.write_table(table, path, use_dictionary=False)
    assert pq.read_metadata(path).row_group(0).column(0).total_uncompressed_size > 2 << 16
    assert_decoded(path, space)


@pytest.mark.parametrize("writer", ["duckdb", "polars"])
def test_other_writers(writer, path, space):
    library = pytest.importorskip(writer)
    table = table_of_all_types(5000).drop_columns(["f2", "duration"])
    if writer == "duckdb":
        library.from_arrow(table).write_parquet(str(path))
    else:
        library.from_arrow(table).write_parquet(path)
    assert_decoded(path, space)


def test_dictionary_strings_stay_codes_across_row_groups(path, space):
    words = ["b", "c", None, "b"] * 50 + ["c", "a", "a", ""] * 50
    pq.write_table(pa.table({"word": words}), path, row_group_size=200)
    column = decoded_columns(path, space)["word"]
    assert isinstance(column, CodedStrings)
    assert column.dictionary == (b"", b"a", b"b", b"c")
    assert_decoded(path, space)


@pytest.mark.parametrize("as_integers", [False, True])
def test_short_decimals_become_their_digits(as_integers, path, space):
    table = table_of_all_types(500, null_share=0).select(["decimal4", "decimal9", "decimal18"])
    pq.write_table(table, path, store_decimal_as_integer=as_integers)
    for name, column in decoded_columns(path, space, is_short=True).items():
        assert to_host(column.values).tolist() == [each.as_py() * 100 for each in table[name]]


def test_nan_and_nat_stand_for_nulls(path, space):
    table = table_of_all_types(500).select(["f2", "f4", "f8", "timestamp", "duration"])
    pq.write_table(table, path)
    for name, column in decoded_columns(path, space, sentinel=True).items():
        assert column.validity is None
        np.testing.assert_array_equal(to_host(column.values), table[name].to_numpy())


def test_pyarrow_decodes_the_rare_columns_and_explain_says_so(path, space, capsys):
    numbers = np.arange(500)
    table = pa.table({"usual": numbers, "delta": numbers, "lz4": numbers, "list": [[1]] * 500})
    options = {"column_encoding": {"delta": "DELTA_BINARY_PACKED"}, "compression": {"lz4": "lz4"}}
    pq.write_table(table, path, use_dictionary=False, **options)
    assert_decoded(path, space, but=["delta", "lz4", "list"])
    assert scan_parquet(path).to_arrow().to_pydict() == table.to_pydict()
    scan_parquet(path).explain()
    printed = capsys.readouterr().out
    assert "(pyarrow decodes delta, lz4)" in printed
    assert "pyarrow decodes list afterwards" in printed


def test_a_scan_leaves_no_usual_column_to_pyarrow(tmp_path, monkeypatch):
    table = table_of_all_types(400).drop_columns("f2")
    for at in range(40):
        pq.write_table(table.slice(10 * at, 10), tmp_path / f"{at:02}.parquet")
    expected = pq.read_table(tmp_path)
    monkeypatch.delattr("gpuops.io.parquet.file.ParquetFile.read")
    result = scan_parquet(tmp_path).collect()
    for name in ("f8", "timestamp", "word", "text", "i4"):
        pd.testing.assert_series_equal(result[name], expected.select([name]).to_pandas()[name])


@pytest.mark.parametrize("rare", [[], ["counting"]])
def test_a_long_row_group_is_decoded_a_part_at_a_time(rare, path, monkeypatch):
    table = table_of_all_types(9000).select(["i8", "f4", "bool", "word", "text", "counting"])
    pq.write_table(
        table,
        path,
        use_dictionary=["f4", "word"],
        column_encoding=dict.fromkeys(rare, "DELTA_BINARY_PACKED"),
        dictionary_pagesize_limit=5000,
        max_rows_per_page=7,
    )
    asked, stream = [], ParquetFile.stream
    monkeypatch.setattr(reader, "PIECE_ROWS", 500)
    monkeypatch.setattr(ParquetFile, "stream", lambda *args: asked.append(args[2]) or stream(*args))
    assert scan_parquet(path).to_arrow().equals(table)
    assert asked == [rare]


@pytest.mark.parametrize("categories", [0, 3, 300])
def test_categoricals_are_decoded_to_their_codes(categories, tmp_path, monkeypatch):
    codes = np.random.default_rng(0).integers(-1, categories, 1000)
    for name, step in ("a", 1), ("b", -1):
        words = pd.Index([f"word {at}" for at in range(categories)][::step], "str")
        frame = pd.DataFrame({"c": pd.Categorical.from_codes(codes, words)})
        frame.to_parquet(tmp_path / name, row_group_size=400, index=False)
    pipeline, expected = scan_parquet(tmp_path), pd.read_parquet(tmp_path)
    monkeypatch.delattr(ParquetFile, "read")
    pd.testing.assert_frame_equal(pipeline.collect(), expected, check_categorical=categories > 0)


def test_a_categorical_that_outgrows_its_dictionary(path):
    words = pa.chunked_array([pa.array([word] * 9).dictionary_encode() for word in "ab"])
    pq.write_table(pa.table({"c": words}), path)
    assert scan_parquet(path).collect().c.tolist() == words.to_pylist()

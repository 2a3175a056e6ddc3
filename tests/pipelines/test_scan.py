import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds
import pytest

import gpuops
from gpuops.accessors import scan
from gpuops.io import reader

ROWS = 900
TABLE = pa.table(
    {
        "n": np.arange(ROWS),
        "gaps": [*range(ROWS - 1), None],
        "x": np.arange(ROWS) / 8,
        "city": ["Oslo", "Rome", "Lima"] * (ROWS // 3),
    }
)


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 200)


def csv_folder(folder):
    pyarrow.csv.write_csv(TABLE.slice(0, 500), folder / "a.csv")
    pyarrow.csv.write_csv(TABLE.slice(500), folder / "b.csv")
    return ds.dataset(folder, format="csv")


def stream(batches):
    return pa.RecordBatchReader.from_batches(TABLE.schema, batches)


@pytest.mark.parametrize(
    "source",
    [
        lambda _: TABLE,
        lambda _: TABLE.to_batches()[0],
        lambda _: ds.dataset(TABLE),
        lambda _: stream(TABLE.to_batches(70)),
        csv_folder,
    ],
    ids=["table", "batch", "dataset", "stream", "csv"],
)
def test_each_kind_of_source_serves_any_number_of_queries(tmp_path, source):
    source = scan(source(tmp_path))
    for chain in (
        lambda f: f[["n"]].head(3),
        lambda f: f.groupby("city").agg(total=("gaps", "sum")),
        lambda f: f.query("x > 100 and city != 'Rome'"),
        lambda f: f,
    ):
        pd.testing.assert_frame_equal(chain(source).collect(), chain(TABLE.to_pandas()))
    assert len(source) == ROWS


def test_a_dataset_keeps_its_own_filter():
    result = scan(ds.dataset(TABLE).filter(ds.field("n") < 3))["n"].collect()
    assert result.tolist() == [0, 1, 2]


def test_an_empty_stream():
    pd.testing.assert_frame_equal(scan(stream([])).collect(), TABLE.slice(0, 0).to_pandas())


def test_a_stream_that_failed_never_passes_for_a_shorter_one():
    def batches():
        yield from TABLE.to_batches(300)
        raise ConnectionError("the line went dead")

    source = scan(stream(batches()))
    for _ in range(2):
        with pytest.raises(Exception, match="the line went dead"):
            source.collect()


def test_head_of_a_stream_has_floats_for_a_later_null():
    result = scan(stream(TABLE.to_batches(100))).head(2).collect()
    pd.testing.assert_frame_equal(result, TABLE.to_pandas().head(2))


def test_head_of_a_stream_that_has_ended_has_the_dtypes_of_the_whole():
    table = pa.concat_tables([TABLE.slice(0, ROWS - 1)] * 30 + [TABLE])
    source = scan(table.to_reader())
    assert len(source) == len(table)
    pd.testing.assert_frame_equal(source.head(2).collect(), table.to_pandas().head(2))


def test_head_reads_little_of_an_endless_stream_and_leaves_no_thread():
    endless = stream(iter(lambda: TABLE.to_batches()[0], None))
    assert (rows := scan(endless))["n"].head(2).collect().tolist() == [0, 1]
    assert rows.query("n > 0")["n"].head(2).collect().tolist() == [1, 2]
    assert not [each for each in threading.enumerate() if each.name.startswith("gpuops-scan")]


def test_chunks_with_different_dictionaries():
    chunks = [pa.array(each).dictionary_encode() for each in (["b", "a", None], ["c", "a"])]
    table = pa.table({"key": pa.chunked_array(chunks)})
    pd.testing.assert_frame_equal(scan(table).collect(), table.to_pandas())
    pd.testing.assert_frame_equal(
        scan(table.to_reader()).collect(), table.to_pandas().astype("str")
    )


def test_a_dataframe_keeps_its_categories():
    frame = pd.DataFrame({"size": pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True)})
    pd.testing.assert_frame_equal(scan(frame).collect(), frame)


def test_nested_values_ride_along():
    tags = pa.array([[{"tag": "a"}], None, []], pa.list_(pa.struct({"tag": pa.string_view()})))
    result = scan(pa.table({"n": [3, 1, 2], "tags": tags})).sort_values("n").to_arrow()
    assert result["tags"].to_pylist() == [None, [], [{"tag": "a"}]]


def test_writing_to_a_result_leaves_the_table_alone():
    table = pa.table(
        {"n": [1, 2], "x": [1.0, 2.0], "t": pa.array([1, 2], pa.timestamp("s", "UTC"))}
    )
    before = table.to_pydict()
    for result in scan(table).collect(), scan(table).persist().collect():
        result.iloc[0] = result.iloc[1]
    assert table.to_pydict() == before


@pytest.mark.emulated
def test_a_scan_keeps_within_the_device_memory_limit():
    table = pa.concat_tables([TABLE.drop_columns("gaps")] * 10)
    with gpuops.options(device_memory_limit=200_000):
        result = scan(table).groupby("city").sum().collect()
    pd.testing.assert_frame_equal(result, table.to_pandas().groupby("city").sum())


@pytest.mark.host_only
def test_a_damaged_csv_file_is_named(tmp_path):
    dataset = csv_folder(tmp_path)
    with (tmp_path / "b.csv").open("a") as file:
        file.write("1,2\n")
    with pytest.raises(OSError, match=r"b\.csv"):
        scan(dataset).collect()


@pytest.mark.host_only
def test_what_is_no_source_is_refused():
    with pytest.raises(TypeError, match="scan_parquet"):
        scan("data.parquet")
    with pytest.raises(ValueError, match="same name"):
        scan(pa.table([[1], [2]], ["a", "a"]))


def test_empty_chunks_in_a_table_or_a_stream():
    table = pa.Table.from_pandas(pd.DataFrame({"n": pd.array([1, None, 3], "Int64")}))
    table = table.append_column("m", pa.chunked_array([[1, 2], [], [3]], pa.int64()))
    for source in table, pa.table(table), table.to_reader():
        assert scan(source).collect().n.tolist() == [1, pd.NA, 3]


def test_table_without_rows_keeps_its_categories():
    table = pa.Table.from_pandas(pd.DataFrame({"c": pd.Categorical([], ["b", "a"])}))
    assert scan(table).collect().c.cat.categories.tolist() == ["b", "a"]


EXTENSION_CATEGORIES = {
    "overlapping": pd.Categorical(pd.IntervalIndex.from_tuples([(0, 5), (1, 3), None, (0, 5)])),
    "periods": pd.Categorical(pd.PeriodIndex(["2021", None, "2019", "2021"], freq="Y")),
    "bins": pd.cut([9, np.nan, 1, 3], [0, 4, 6, 10]),
}


@pytest.mark.parametrize("name", EXTENSION_CATEGORIES)
def test_categories_may_be_intervals_or_periods(name):
    df = pd.DataFrame({"c": EXTENSION_CATEGORIES[name][np.arange(ROWS) % 4], "n": range(ROWS)})
    pd.testing.assert_frame_equal(scan(df).query("n > 5").collect(), df.query("n > 5"))
    sums = scan(df).groupby("c").n.sum().collect()
    pd.testing.assert_series_equal(sums, df.groupby("c").n.sum())


def test_a_dataset_of_such_categories_may_have_no_rows():
    table = pa.table({"c": pa.array(EXTENSION_CATEGORIES["periods"]), "n": range(4)})
    result = scan(ds.dataset(table).filter(ds.field("n") > 5)).collect()
    assert (len(result), result.c.dtype) == (0, "category")


@pytest.mark.parametrize("name", EXTENSION_CATEGORIES)
def test_a_stream_of_such_categories_is_refused(name):
    table = pa.table({"c": pa.array(EXTENSION_CATEGORIES[name].as_unordered())})
    with pytest.raises(TypeError, match=r"'c' .* read it into a Table"):
        scan(table.to_reader())


GAP_MAKERS = {
    "join": lambda rows: rows.merge(pd.DataFrame({"k": [2, 4]}), how="right"),
    "join, filter": lambda rows: GAP_MAKERS["join"](rows).query("k < 4"),
    "shift": lambda rows: rows.assign(span=rows.groupby("k").span.shift()),
}


@pytest.mark.parametrize("start", [0, 0.5, pd.Timestamp("2020")])
@pytest.mark.parametrize("step", GAP_MAKERS)
def test_gaps_among_intervals(start, step, tmp_path):
    df = pd.DataFrame({"k": [1, 2, 2], "span": pd.interval_range(start, periods=3)})
    with gpuops.options(fallback="allow"):
        result, expected = map(GAP_MAKERS[step], (scan(df), df))
        pd.testing.assert_frame_equal(result.collect(), expected)
        result.to_parquet(tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), expected)


@pytest.mark.host_only
def test_short_batches_count_for_the_memory_that_they_take():
    batch = pa.record_batch({name: [1] for name in "abcdefgh"})
    tables = reader.joined_batches(iter(lambda: batch, None), rows=100_000)
    assert 1000 < len(next(tables)) < 10_000


def test_the_first_matches_in_an_endless_stream_can_be_persisted():
    endless = stream(iter(lambda: TABLE.to_batches()[0], None))
    assert scan(endless)[["x"]].query("x > 0").x.head(2).persist().collect().tolist() == [
        0.125,
        0.25,
    ]

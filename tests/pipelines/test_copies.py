"""A column that a pipeline only moves is written with the type and the values that it had."""

import datetime
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuops
from gpuops.accessors import scan, scan_parquet

NAN, BIG = float("nan"), 2**62 + 1
DAY, KEY = datetime.date(2020, 2, 29), uuid.UUID(int=7).bytes
FLAT = {
    "int64": pa.array([BIG, None, -BIG, 5]),
    "full": pa.array([BIG, 1, -BIG, 5]),
    "uint64": pa.array([2**64 - 1, 0, None, 5], pa.uint64()),
    "int8": pa.array([None, -128, 127, 5], pa.int8()),
    "bool": pa.array([True, None, False, True]),
    "full_bool": pa.array([True, False, False, True]),
    "double": pa.array([NAN, None, -0.0, 1.5]),
    "full_double": pa.array([NAN, 2.0, -0.0, NAN]),
    "float": pa.array([None, NAN, 0.1, np.inf], pa.float32()),
    "half": pa.array(np.array([1, NAN, 2, 3], np.float16), mask=np.array([0, 0, 1, 0], bool)),
    "string": pa.array(["a", None, "", "é"]),
    "large": pa.array(["a", None, "", "é"], pa.large_string()),
    "view": pa.array(["a" * 20, None, "", "é"], pa.string_view()),
    "binary": pa.array([b"\0", None, b"", b"\xff"]),
    "decimal": pa.array([Decimal("1.50"), None, Decimal("-2.25"), 0], pa.decimal128(9, 2)),
    "decimal64": pa.array([Decimal("1.50"), None, Decimal("-2.25"), 0], pa.decimal64(9, 2)),
    "date": pa.array([DAY, None, datetime.date.min, datetime.date.max]),
    "time": pa.array([1, None, 2, 3], pa.time32("ms")),
    "naive": pa.array([1, None, -2, 3], pa.timestamp("ms")),
    "zoned": pa.array([1, None, -2, BIG], pa.timestamp("ns", "Europe/Oslo")),
    "duration": pa.array([1, None, -2, 3], pa.duration("us")),
    "coded": pa.array(["z", None, "a", "z"]).dictionary_encode(),
}
OPAQUE = {
    "uuid": pa.array([KEY, None, bytes(16), KEY], pa.uuid()),
    "json": pa.array(['{"a": 1}', None, "[]", "1"], pa.json_()),
    "fixed": pa.array([b"abcd", None, b"\0\0\0\0", b"wxyz"], pa.binary(4)),
    "decimal256": pa.array([10**45, None, -1, 0], pa.decimal256(50, 0)),
    "null": pa.nulls(4),
    "list": pa.array([[BIG, None], None, [], [1]]),
    "struct": pa.array([{"x": NAN, "y": [1]}, None, {"x": None, "y": None}, {"x": 1.0, "y": []}]),
    "map": pa.array([[("k", 1)], None, [], [("a", None)]], pa.map_(pa.string(), pa.int64())),
}
KEYS = pd.DataFrame({"n": [3, 9, 1, 0]})
# Each pipeline, and the rows of the source that it gives.
MOVES = {
    "copy": (lambda q: q, [0, 1, 2, 3]),
    "filter": (lambda q: q.query("n != 1").assign(m=pd.col("n") * 2), [0, 2, 3]),
    "nothing": (lambda q: q.query("n < 0"), []),
    "sort": (lambda q: q.sort_values("n", ascending=False).head(3), [3, 2, 1]),
    "rename": (lambda q: q.rename(columns=str.upper).rename(columns=str.lower), [0, 1, 2, 3]),
    "alias": (
        lambda q: q.assign(**{k: q[k] for k in ("int64", "double", "string") if k in q}),
        [0, 1, 2, 3],
    ),
    "distinct": (lambda q: q.assign(m=pd.col("n") // 2).drop_duplicates("m"), [0, 2]),
    "group head": (lambda q: q.assign(m=pd.col("n") // 2).groupby("m").head(1), [0, 2]),
    "inner": (lambda q: q.merge(KEYS, on="n"), [0, 1, 3]),
    "left": (lambda q: KEYS.gpu.lazy().merge(q, on="n", how="left"), [3, None, 1, 0]),
    "outer": (lambda q: q.merge(KEYS, on="n", how="outer").query("n > 0"), [1, 2, 3, None]),
    "persist": (lambda q: q.query("n > 0").persist().head(2), [1, 2]),
}


def written(path, columns):
    pq.write_table(pa.table({"n": range(4)} | columns), path, row_group_size=2)
    return path


def assert_rows(got, source, rows):
    for name in source.column_names[1:]:
        values = source[name].to_pylist()
        assert got.schema.field(name).type == source.schema.field(name).type, name
        expected = [None if row is None else values[row] for row in rows]
        assert repr(got[name].to_pylist()) == repr(expected), name


@pytest.mark.parametrize("columns", [FLAT, OPAQUE], ids=["flat", "opaque"])
@pytest.mark.parametrize("move", MOVES)
def test_types_and_values_survive(tmp_path, columns, move):
    path, (steps, rows) = written(tmp_path / "in", columns), MOVES[move]
    source, pipeline = pq.read_table(path), steps(scan_parquet(path))
    assert_rows(pipeline.to_arrow(), source, rows)
    pipeline.to_parquet(tmp_path / "out")
    assert_rows(pq.read_table(tmp_path / "out"), source, rows)
    assert_rows(scan_parquet(tmp_path / "out").to_arrow(), source, rows)
    assert len(pd.read_parquet(tmp_path / "out")) == len(rows)


@pytest.mark.parametrize("move", ["copy", "sort", "left"])
@pytest.mark.parametrize("opened", [lambda table: table, lambda table: table.to_reader(2)])
def test_arrow_sources_keep_theirs_too(opened, move):
    source, (steps, rows) = pa.table({"n": range(4)} | FLAT | OPAQUE), MOVES[move]
    assert_rows(steps(scan(opened(source))).to_arrow(), source, rows)


@pytest.mark.parametrize(
    ("steps", "rows"),
    [
        (lambda q: q.tail(3).query("n < 3").persist(), [1, 2]),
        (lambda q: q.iloc[::-1].loc[[1, 0]], [1, 0]),
        (lambda q: q[np.array([True, True, False, True])], [0, 1, 3]),
        (lambda q: q.assign(m=lambda rows: rows.n.map(str)).set_index("m"), [0, 1, 2, 3]),
        (lambda q: q.sample(frac=1).sort_values("n", key=np.negative), [3, 2, 1, 0]),
        (lambda q: KEYS.gpu.lazy().merge(q, on="n", how="left").tail(3), [None, 1, 0]),
        (lambda q: KEYS.gpu.lazy().merge(q.copy(), on="n", how="left"), [3, None, 1, 0]),
    ],
)
def test_they_survive_steps_that_pandas_does(tmp_path, steps, rows):
    # A dictionary loses no value in pandas, but gets narrower codes.
    columns = {name: each for name, each in (FLAT | OPAQUE).items() if name != "coded"}
    path = written(tmp_path / "in", columns)
    with gpuops.options(fallback="allow"):
        assert_rows(steps(scan_parquet(path)).to_arrow(), pq.read_table(path), rows)


def test_what_pandas_has_changed_is_not_taken_for_the_source(tmp_path):
    def overwrite(rows):
        rows.loc[0, "v"] = 9
        return rows

    rows = scan_parquet(written(tmp_path / "in", {"v": FLAT["int8"]}))
    with gpuops.options(fallback="allow"):
        for pipeline in (
            rows.pipe(overwrite),
            rows.shift(),
            rows[rows > 0],
            rows.sort_values("n", key=np.negative, ignore_index=True),
            rows.set_axis(["v", "n"], axis=1),
        ):
            expected = pa.array(pipeline.collect().v).to_pylist()
            assert pipeline.to_arrow()["v"].to_pylist() == expected


def test_an_outer_merge_on_uuids(tmp_path):
    rows = scan_parquet(written(tmp_path / "in", {"k": OPAQUE["uuid"]})).query("n == 0")
    with gpuops.options(fallback="allow"):
        assert rows.merge(rows, on="k", how="outer").to_arrow()["k"][0] == OPAQUE["uuid"][0]


@pytest.mark.emulated
def test_a_filter_sees_nan_and_null_as_missing_while_the_copy_tells_them_apart(tmp_path):
    path = written(tmp_path / "in", {name: FLAT[name] for name in ("double", "int64")})
    pipeline = scan_parquet(path).query("double != double").sort_values("int64")
    assert_rows(pipeline.to_arrow(), pq.read_table(path), [0, 1])


@pytest.mark.parametrize("reader", ["pandas", "duckdb", "polars"])
def test_other_libraries_read_the_copy_as_they_read_the_source(tmp_path, reader):
    library = pytest.importorskip(reader)
    columns = {name: each for name, each in (FLAT | OPAQUE).items() if name != "decimal256"}
    scan_parquet(written(tmp_path / "in", columns)).to_parquet(tmp_path / "out")
    got, expected = (library.read_parquet(str(tmp_path / name)) for name in ("out", "in"))
    if reader == "pandas":
        pd.testing.assert_frame_equal(got, expected)
    elif reader == "duckdb":
        assert got.types == expected.types
        assert (
            got.project("columns(*)::text").fetchall()
            == expected.project("columns(*)::text").fetchall()
        )
    else:
        assert got.schema == expected.schema
        assert repr(got.to_dicts()) == repr(expected.to_dicts())


def test_a_copy_has_the_dtypes_labels_and_attrs_that_pandas_wrote(tmp_path):
    frame = pd.DataFrame(
        {
            "masked": pd.array([BIG, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "arrow": pd.array([1.5, None], "double[pyarrow]"),
            "text": pd.array(["a", None], "string"),
            "plain": ["a", None],
            "grade": pd.Categorical(["b", "a"], ["b", "a"], ordered=True),
            "month": pd.period_range("2020-01", periods=2, freq="M"),
            "span": pd.interval_range(0, 2),
            "zoned": pd.date_range("2020", periods=2, tz="Asia/Tokyo"),
        },
        pd.MultiIndex.from_arrays([[7, 3], ["x", "y"]], names=["id", None]),
    )
    frame.attrs = {"unit": "kg"}
    frame.to_parquet(tmp_path / "in")
    for pipeline in scan_parquet(tmp_path / "in"), frame.gpu.lazy():
        pipeline.to_parquet(tmp_path / "out")
        pd.testing.assert_frame_equal(got := pd.read_parquet(tmp_path / "out"), frame)
        assert got.attrs == pipeline.to_arrow().to_pandas().attrs == frame.attrs


def test_row_labels_keep_their_digits(tmp_path):
    labelled = pa.table(pd.DataFrame({"n": range(4)}, pd.Index([1, 5, 2, 0], name="id")))
    source = labelled.set_column(1, "id", FLAT["int64"])
    pq.write_table(source, tmp_path / "in")
    pipeline = scan_parquet(tmp_path / "in").query("n < 3")
    for each in pipeline, pipeline.reset_index(), pipeline.persist():
        assert_rows(each.to_arrow(), source, [0, 1, 2])


def test_a_required_column_stays_so_until_a_merge_may_leave_gaps():
    field = pa.field("v", pa.int32(), nullable=False, metadata={"unit": "kg"})
    rows = scan(pa.table({"n": [0, 1], "v": [5, 6]}, pa.schema([("n", pa.int64()), field])))
    assert rows.query("n > 0").to_arrow().field("v").equals(field, check_metadata=True)
    merged = KEYS.gpu.lazy().merge(rows, on="n", how="left").to_arrow()
    assert merged.field("v").equals(field.with_nullable(True), check_metadata=True)


def test_the_key_of_an_outer_merge_keeps_its_digits():
    left, right = (scan(pa.table({"k": keys})) for keys in ([BIG, None], [None, -BIG]))
    assert left.merge(right, on="k", how="outer").to_arrow()["k"].to_pylist() == [-BIG, BIG, None]


def test_a_computed_column_is_written_as_pandas_has_it(tmp_path):
    rows = scan_parquet(written(tmp_path / "in", {"v": FLAT["int8"]}))
    for pipeline in (
        rows.assign(v=pd.col("v") + 1),
        rows.fillna({"v": 0.5}),
        rows.groupby("n", as_index=False).v.mean(),
        rows.groupby("n").v.shift().to_frame(),
    ):
        assert pipeline.to_arrow()["v"] == pa.table(pipeline.collect())["v"]


def test_pandas_opens_nested_values_of_a_host_frame(tmp_path):
    frame = pd.DataFrame({"v": pd.arrays.ArrowExtensionArray(pa.array([[1, 2], []]))})
    frame.gpu.lazy().to_parquet(tmp_path / "out")
    assert [*map(list, pd.read_parquet(tmp_path / "out").v)] == [[1, 2], []]


@pytest.mark.parametrize("name", ["frame", "streamed", "nested"])
def test_files_of_version_0_1_open_whole(tmp_path, name):
    path = Path(__file__).parent / "files" / "format-1" / f"{name}.parquet"
    scan_parquet(path).to_parquet(tmp_path / "out")
    assert scan_parquet(path).to_arrow().equals(pq.read_table(path))
    assert len(pd.read_parquet(tmp_path / "out")) == pq.read_metadata(path).num_rows


def test_categories_and_nullable_numbers_keep_their_types_beside_an_assigned_array(tmp_path):
    rows = pd.DataFrame({"masked": pd.array([1, None], "UInt32"), "n": [1, 2]})
    table = pa.table(rows).append_column("blank", pa.nulls(2, pa.string()).dictionary_encode())
    pq.write_table(table, tmp_path / "a", version="1.0")  # which stores uint32 as int64
    copy = scan_parquet(tmp_path / "a").query("n > 0").assign(key=["x", "y"]).to_arrow(index=False)
    assert copy.schema.types[:3] == pq.read_schema(tmp_path / "a").types

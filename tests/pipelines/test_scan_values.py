"""A scan against `pandas.read_parquet`: values, labels, and the rows that filters keep."""

import datetime as dt
import operator
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import gpuops
from gpuops.accessors import scan, scan_parquet
from gpuops.io import reader
from gpuops.io.parquet import footer
from gpuops.io.parquet.bounds import as_arrays
from gpuops.io.parquet.chunk_table import ChunkTable, read_tail
from gpuops.io.parquet.file import ParquetFile

pytestmark = pytest.mark.host_only

DAYS = [dt.date(1969, 12, 31), dt.date(2020, 1, 2), dt.date(2026, 5, 6)]
MOMENTS = [pd.Timestamp(day) for day in DAYS]
PRICES = [Decimal("-1.50"), Decimal("1.28"), Decimal("2.56")]
# Three rising values of each type.
COLUMNS = {
    "int8": pa.array([-128, 0, 127], pa.int8()),
    "uint32": pa.array([1, 2**31, 2**32 - 1], pa.uint32()),
    "uint64": pa.array([1, 2**63, 2**64 - 2048], pa.uint64()),
    "float32": pa.array([-0.0, 0.5, np.inf], pa.float32()),
    "nan": pa.array([-1.0, 0.0, np.nan]),
    "bool": pa.array([False, True, True]),
    "text": pa.array(["", "z", "é" * 3000]),
    "binary": pa.array([b"", b"\x7f", b"\x80"]),
    "fixed": pa.array([b"aa", b"b\x7f", b"\x80c"], pa.binary(2)),
    "date": pa.array(DAYS),
    "date64": pa.array(DAYS, pa.date64()),
    "time": pa.array([dt.time(0), dt.time(1, 2, 3), dt.time(23)]),
    "nanoseconds": pa.array([1001, 1002, 1003], pa.timestamp("ns")),
    "zoned": pa.array(MOMENTS, pa.timestamp("s", "Asia/Tokyo")),
    "duration": pa.array([-5, 0, 5], pa.duration("ms")),
    "decimal": pa.array(PRICES, pa.decimal128(9, 2)),
    "long decimal": pa.array(PRICES, pa.decimal128(30, 2)),
    "decimal256": pa.array(PRICES, pa.decimal256(50, 2)),
    "uuid": pa.array([uuid.UUID(int=n << 126 | 1).bytes for n in range(3)], pa.uuid()),
    "json": pa.array(["1", "[2]", "{}"], pa.json_()),
}


@pytest.fixture(autouse=True)
def with_pandas_steps():
    """The rows must be the same whoever runs a step."""
    with gpuops.options(fallback="allow"):
        yield


def cells(values):
    """Python's values, with None for each kind of missing one."""
    lists = (each.tolist() if isinstance(each, np.ndarray) else each for each in values)
    return [None if pd.isna(each) is True else each for each in lists]


def assert_same_values(result, expected):
    pd.testing.assert_index_equal(result.columns, expected.columns)
    assert result.index.names == expected.index.names
    assert cells(result.index) == cells(expected.index)
    assert result.attrs == expected.attrs
    for (_, ours), (_, theirs) in zip(result.items(), expected.items(), strict=True):
        assert cells(ours) == cells(theirs)
        assert type(ours.array).__module__.startswith("pandas")
        assert theirs.dtype in (object, ours.dtype)


def write_with(writer, table, path):
    if writer == "pyarrow":
        pq.write_table(table, path, row_group_size=2)
    elif writer == "polars":
        pytest.importorskip("polars").from_arrow(table).write_parquet(path, row_group_size=2)
    else:
        pytest.importorskip("duckdb").from_arrow(table).write_parquet(str(path))


def conditions(value):
    for compare in operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge:
        yield lambda f, compare=compare: compare(f.x, value)
    yield lambda f: ~(f.x > value)
    yield lambda f: ~f.x.isin([value])
    yield lambda f: f.x.isin([value, None])
    yield lambda f: f.x.fillna(value) == value
    yield lambda f: f.x != f.x
    yield lambda f: f.x.isna()


@pytest.mark.parametrize(
    ("name", "writer"),
    [(name, "pyarrow") for name in COLUMNS]
    + [(n, w) for n in ("uint64", "nan", "text", "decimal", "uuid") for w in ("polars", "duckdb")],
)
def test_filters_keep_the_rows_that_pandas_keeps(tmp_path, name, writer):
    values = COLUMNS[name].take([0, 1, None, None, 1, 1, 1, None, 2, 0])
    write_with(writer, pa.table({"x": values, "n": range(10)}), path := tmp_path / "a")
    rows, source = pd.read_parquet(path), scan_parquet(path)
    assert_same_values(source.collect(), rows)
    value = rows.x.tolist()[1]
    for at, condition in enumerate(conditions(value)):
        assert source[condition].n.collect().tolist() == rows[condition].n.tolist(), at
    assert_same_values(source.query("x != @value").collect(), rows.query("x != @value"))


@pytest.mark.parametrize("name", ["date", "decimal", "bool"])
@pytest.mark.parametrize(
    "before",
    [
        lambda f: f.iloc[1:],
        lambda f: f.merge(pd.DataFrame({"n": [1, 2]})),
        lambda f: f.set_index("x").reset_index(),
        lambda f: getattr(f, "persist", f.copy)(),
    ],
)
def test_null_rows_are_still_unequal_after_other_steps(tmp_path, name, before):
    pq.write_table(pa.table({"x": COLUMNS[name].take([0, 1, None]), "n": range(3)}), tmp_path / "a")
    value = COLUMNS[name][1].as_py()  # noqa: F841
    result = before(scan_parquet(tmp_path)).query("x != @value and n > 0").set_index("x").collect()
    assert result.n.tolist() == [2]
    assert type(result.index.array).__module__.startswith("pandas")


@pytest.mark.parametrize("steps", [lambda f: f.fillna(0), lambda f: f.date.fillna("-").to_frame()])
def test_objects_are_filled_with_any_value(tmp_path, steps):
    columns = {name: COLUMNS[name].take([0, None]) for name in ("date", "bool", "decimal", "int8")}
    pq.write_table(pa.table(columns | {"nothing": pa.nulls(2)}), tmp_path / "a")
    assert_same_values(steps(scan_parquet(tmp_path)).collect(), steps(pd.read_parquet(tmp_path)))


@pytest.mark.parametrize(
    ("name", "value"),
    [("binary", ""), ("fixed", "ab"), ("date", "2020-01-01"), ("date", pd.Timestamp(5, unit="h"))],
)
@pytest.mark.parametrize(
    "steps",
    [
        lambda f, value: f.fillna(value),
        lambda f, value: f.assign(x=pd.col("x").fillna(value)),
        lambda f, value: f.x.where(f.n > 0, value).to_frame(),
        lambda f, value: f.x.mask(f.n > 0, value).to_frame(),
        lambda f, value: f.x.shift(1, fill_value=value).to_frame(),
    ],
)
def test_a_value_that_is_put_among_objects_is_not_converted(tmp_path, steps, name, value):
    pq.write_table(pa.table({"x": COLUMNS[name].take([1, None]), "n": range(2)}), tmp_path / "a")
    want = steps(pd.read_parquet(tmp_path), value)
    pd.testing.assert_frame_equal(steps(scan_parquet(tmp_path), value).collect(), want)


@pytest.mark.parametrize("rows", [0, 2])
def test_a_dictionary_without_values(tmp_path, rows):
    table = pa.table({"x": pa.nulls(rows, pa.string()).dictionary_encode()})
    pq.write_table(table, tmp_path / "a")
    pd.testing.assert_frame_equal(scan_parquet(tmp_path).collect(), pd.read_parquet(tmp_path))
    pd.testing.assert_frame_equal(scan(table).collect(), table.to_pandas())


def pandas_frames():
    numbers = pd.DataFrame(np.arange(6).reshape(3, 2))
    arrays = {
        "masked": pd.array([2**62 + 1, None, 3]),
        "flags": pd.array([True, None, False]),
        "floats": pd.array([1.5, None, 3], "Float32"),
        "half": np.array([1, np.nan, 3], np.float16),
        "string": pd.array(["a", None, "c"], "string"),
        "objects": pd.Series(["a", None, "c"], dtype=object),
        "boxed": pd.Series([1, None, 3], dtype=object),
        "nothing": [None] * 3,
        "ordered": pd.Categorical(["b", None, "a"], ["c", "b", "a"], ordered=True),
        "coded": pd.Categorical([3, None, 1]),
        "period": pd.period_range("2020", periods=3, freq="Q"),
        "interval": pd.interval_range(0, 3),
        "seconds": pd.to_datetime(MOMENTS).as_unit("s"),
        "zoned": pd.to_datetime(MOMENTS).tz_localize("Europe/Oslo").as_unit("s"),
        "span": pd.to_timedelta([1, None, 3], "s"),
        "days": DAYS,
        "arrow": pd.array([1, None, 3], "int16[pyarrow]"),
        "arrow seconds": pd.array(MOMENTS, "timestamp[s][pyarrow]"),
        "arrow time": pd.array([1, None, 3], "time32[s][pyarrow]"),
        "arrow date": pd.array(DAYS, "date64[pyarrow]"),
        "arrow text": pd.array(["a", None, "c"], pd.ArrowDtype(pa.string())),
    }
    yield "dtypes", pd.DataFrame(arrays)
    yield "no rows", pd.DataFrame(arrays).head(0)
    for name, values in arrays.items():
        if name != "half":
            yield f"{name} index", numbers.set_axis(pd.Index(values, name="key"))
    yield "levels", pd.DataFrame(arrays).set_index(["period", "zoned", "ordered"], append=True)
    yield "level and column", numbers.add_prefix("c").set_index("c0", drop=False)
    yield "range", numbers.set_axis(pd.RangeIndex(9, 0, -3, name="down"))
    yield "no columns", numbers[[]]
    yield "tuples", numbers.set_axis(pd.MultiIndex.from_tuples([("a", 1), ("b", 2)]), axis=1)
    yield "time labels", numbers.set_axis(pd.DatetimeIndex(MOMENTS[:2], name="when"), axis=1)
    yield "dots", pd.DataFrame({"a": [{"b": 1}], "a.b": [2]})
    numbers.attrs = {"unit": ["kg", 1]}
    yield "attrs", numbers


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("frame", [pytest.param(f, id=name) for name, f in pandas_frames()])
def test_what_pandas_wrote(tmp_path, frame):
    frame.to_parquet(path := tmp_path / "a")
    assert_same_values(scan_parquet(path).collect(), pd.read_parquet(path))
    assert_same_values(scan_parquet(path).head(2).collect(), pd.read_parquet(path).head(2))


@pytest.mark.parametrize(
    "options",
    [
        {"coerce_timestamps": "us"},
        {"version": "1.0"},
        {"use_deprecated_int96_timestamps": True},
        {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}},
        {"use_dictionary": False, "column_encoding": {"text": "DELTA_LENGTH_BYTE_ARRAY"}},
    ],
    ids=str,
)
def test_the_stored_type_decides_what_the_bytes_mean(tmp_path, options):
    frame = pd.DataFrame(
        {
            "when": pd.array(MOMENTS * 100, "timestamp[ns][pyarrow]"),
            "zoned": pd.DatetimeIndex(MOMENTS * 100, tz="Asia/Tokyo"),
            "count": pd.array([7, 2**32 - 1, None] * 100, "uint32[pyarrow]"),
            "masked": pd.array([7, 2**32 - 1, None] * 100, "UInt32"),
            "text": ["a", "b", ""] * 100,
        }
    )
    frame.to_parquet(path := tmp_path / "a", **options)
    for steps in lambda f: f, lambda f: f[f.when > MOMENTS[1]], lambda f: f.query("masked > 7"):
        pd.testing.assert_frame_equal(
            steps(scan_parquet(path)).collect(), steps(pd.read_parquet(path))
        )


@pytest.mark.parametrize("value", [Decimal("1.5"), "a", pa.scalar(1, pa.uint32())], ids=str)
def test_an_old_writers_signed_order_is_not_trusted(tmp_path, value):
    pq.write_table(table := pa.table({"x": [value]}), tmp_path / "a")
    sound = (tmp_path / "a").read_bytes()

    def bounds(writer, *lacking):
        fields = footer.read_footer(sound) | {6: (footer.BINARY, writer)}
        fields = {number: each for number, each in fields.items() if number not in lacking}
        pages = sound[: -footer.footer_size(sound)]
        (tmp_path / "a").write_bytes(pages + footer.footer_bytes(fields))
        return as_arrays([ParquetFile(str(tmp_path / "a")).bounds([0], "x")], table["x"].type)

    assert bounds(b"parquet-mr version 1.8.2 (build c6)")[0].null_count
    assert bounds(b"parquet-mr version 1.13.1", 7)[0].null_count  # without the columns' orders
    assert bounds(b"parquet-mr version 1.13.1") == [table["x"].chunk(0)] * 2


def test_an_encrypted_column_is_an_error_only_if_it_is_read(tmp_path):
    encryption = pytest.importorskip("pyarrow.parquet.encryption")

    class Keys(encryption.KmsClient):
        def wrap_key(self, key, _):
            return key.hex()

    properties = encryption.CryptoFactory(lambda _: Keys()).file_encryption_properties(
        encryption.KmsConnectionConfig(),
        encryption.EncryptionConfiguration("f", column_keys={"c": ["pay"]}, plaintext_footer=True),
    )
    table = pa.table({"n": [1, 2], "pay": [3, 4]})
    pq.write_table(table, tmp_path / "a", encryption_properties=properties)
    assert scan_parquet(tmp_path).query("n > 1").n.collect().tolist() == [2]
    assert scan(ds.dataset(tmp_path)).n.collect().tolist() == [1, 2]
    with pytest.raises(OSError, match="decrypt"):
        scan_parquet(tmp_path).collect()


@pytest.mark.parametrize(
    "values",
    [
        pa.array([[1], None], pa.list_view(pa.int8())),
        pa.ListArray.from_arrays([0, 1, 3], COLUMNS["uuid"]),
    ],
    ids=["views", "uuids"],
)
def test_unusual_lists(tmp_path, values):
    pq.write_table(pa.table({"x": values}), tmp_path / "a")
    assert (
        scan_parquet(tmp_path).x.collect().array.__arrow_array__().to_pylist() == values.to_pylist()
    )


def test_no_damage_to_a_footer_aborts_the_process(tmp_path):
    pq.write_table(pa.table({"n": [1, None], "s": ["a", "b"]}), tmp_path / "a", store_schema=False)
    sound = (tmp_path / "a").read_bytes()
    refused = 0
    for at in range(1, pq.read_metadata(tmp_path / "a").serialized_size):
        damaged = bytearray(sound)
        damaged[-8 - at] ^= 2
        (tmp_path / "a").write_bytes(damaged)
        try:
            scan_parquet(tmp_path / "a").query("n > 0").collect()
        except (OSError, ValueError, NameError):
            refused += 1
    assert refused


@pytest.mark.parametrize("source", [scan_parquet, lambda path: scan(ds.dataset(path))])
@pytest.mark.parametrize("name", ["int8", "uint64", "bool", "float32", "decimal", "fixed"])
@pytest.mark.parametrize("bound", [5, 6], ids=["max", "min"])
def test_a_bound_that_is_too_short_does_not_abort_the_process(tmp_path, source, name, bound):
    path, value = tmp_path / "a", COLUMNS[name][2].as_py()
    pq.write_table(pa.table({"n": range(3), "x": COLUMNS[name]}), path, row_group_size=1)
    rows, sound = pd.read_parquet(path), path.read_bytes()
    fields = footer.read_footer(sound)
    _, (_, groups) = fields[4]
    _, (_, chunks) = groups[2][1]
    statistics = chunks[1][3][1][12][1]
    statistics[bound] = footer.BINARY, statistics[bound][1][:-1]
    path.write_bytes(sound[: -footer.footer_size(sound)] + footer.footer_bytes(fields))
    assert source(path).query("n > 1").n.collect().tolist() == [2]
    try:
        kept = source(path)[lambda f: f.x == value].n.collect()
    except OSError as error:  # pyarrow refuses to read such numbers.
        assert str(path) in str(error)  # noqa: PT017
    else:
        assert kept.tolist() == rows.n[rows.x == value].tolist()


@pytest.mark.parametrize("writer", ["pyarrow", "polars", "duckdb"])
def test_the_statistics_of_sound_files_are_readable(tmp_path, writer):
    names = ["int8", "uint64", "bool", "nan", "decimal", "text", "date"]
    table = pa.table({name: COLUMNS[name].take([0, 1, None, None, 2]) for name in names})
    write_with(writer, table, tmp_path / "a")
    with pa.OSFile(str(tmp_path / "a")) as file:
        chunks = ChunkTable(read_tail(file))
    assert all(map(chunks.has_readable_statistics, range(len(names))))


@pytest.mark.parametrize("source", [scan_parquet, lambda path: scan(ds.dataset(path))])
@pytest.mark.parametrize("statistics", [True, False])
def test_head_has_the_dtypes_of_the_whole(tmp_path, monkeypatch, source, statistics):
    monkeypatch.setattr(reader, "PIECE_ROWS", 10)
    table = pa.table({"u": pa.array([20] * 99 + [None], pa.uint8()), "n": range(100)})
    pq.write_table(table, tmp_path / "a", row_group_size=10, write_statistics=statistics)
    result = source(tmp_path).assign(z=pd.col("u") * pd.col("u")).head(2).collect()
    assert (result.z.tolist(), result.n.dtype) == ([400, 400], np.int64)


@pytest.mark.parametrize(
    "reduce",
    [
        lambda x: x.x.mean(),
        lambda x: x[["x"]].prod(),
        lambda x: x.groupby("k").x.agg(["mean", "sum"]),
        lambda x: x.groupby("k").x.agg(["mean", "prod"]),
        lambda x: x.groupby("k").x.transform("mean"),
        lambda x: x.groupby("k").x.sum().mean(),
        lambda x: (x.x * x.x).mean(),
    ],
)
def test_decimals_are_not_rounded_to_their_scale(tmp_path, reduce):
    cents = [Decimal(each) / 100 for each in (1, 1, 2, 7)]
    pq.write_table(pa.table({"k": [0, 0, 0, 1], "x": cents}), path := tmp_path / "a")
    with gpuops.options(fallback="allow"):
        got = reduce(scan_parquet(path)).collect()
    np.testing.assert_allclose(*(np.array(x, float) for x in (got, reduce(pd.read_parquet(path)))))

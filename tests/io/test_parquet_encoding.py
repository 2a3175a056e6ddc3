"""The pages that our kernels encode are read back as pyarrow's own are."""

import io
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuops.accessors import scan_parquet
from gpuops.io.parquet import pages, writer
from tests.pipelines.test_copies import FLAT, OPAQUE

pytestmark = pytest.mark.host_only

ROWS = 3000
LEFT_TO_PYARROW = {
    "bool",
    "full_bool",
    "double",
    "full_double",
    "float",
    "half",
    "decimal64",
    "coded",
}


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    for name in "_FEWEST_JOINED_ROWS", "_FEWEST_JOINED_CELLS", "_FEWEST_KERNEL_ROWS":
        monkeypatch.setattr(writer, name, 1)
    monkeypatch.setattr(pages, "_PAGE_ROWS", 777)
    monkeypatch.setattr(pages, "_PAGE_BYTES", 3000)
    monkeypatch.setattr(pages, "_RUN_BYTES", 10_000)


def distinct_values(random):
    """Return `ROWS` values of every type that our kernels encode."""

    def numbers(name):
        info = np.iinfo(name)
        return random.integers(info.min, info.max, ROWS, name, endpoint=True)

    def decimals(digits):
        units = [
            10**digits - 1,
            1 - 10**digits,
            *random.integers(-(10**digits) + 1, 10**digits, ROWS - 2),
        ]
        return pa.array([Decimal(int(x)).scaleb(-1) for x in units], pa.decimal128(digits, 1))

    floats = np.append([np.inf, -0.0, 0.0], random.normal(size=ROWS - 3))
    words = [f"{'same start' * (n % 9)}{'é' * (n % 3)}{n}" if n else "" for n in range(ROWS)]
    ticks = numbers("int32").astype(np.int64)
    return {
        **{
            f"{u}int{n}": pa.array(numbers(f"{u}int{n}"))
            for u in ("", "u")
            for n in (8, 16, 32, 64)
        },
        **{f"decimal{digits}": decimals(digits) for digits in (1, 2, 3, 7, 9, 12, 15, 18)},
        "float32": pa.array(floats, pa.float32()),
        "float64": pa.array(floats),
        "at most zero": pa.array(-np.abs(floats)),
        **{str(k): pa.array(words, k) for k in (pa.string(), pa.large_string(), pa.string_view())},
        "binary": pa.array([random.bytes(n % 11) for n in range(ROWS)]),
        "date": pa.array(numbers("int16").astype(np.int32), pa.date32()),
        "time": pa.array(numbers("uint16").astype(np.int32), pa.time32("ms")),
        "fine time": pa.array(np.abs(ticks) * 1000, pa.time64("ns")),
        "zoned": pa.array(ticks, pa.timestamp("us", "UTC")),
        "naive": pa.array(ticks * 1000, pa.timestamp("ns")),
        "duration": pa.array(ticks, pa.duration("ms")),
    }


def sample(pattern, nulls):
    random = np.random.default_rng(0)
    rows = {
        "distinct": np.arange(ROWS),
        "few": random.integers(0, 5, ROWS),
        "many": random.integers(0, 600, ROWS),
        "runs": np.repeat(random.integers(0, 300, ROWS), random.integers(1, 40, ROWS))[:ROWS],
        "constant": np.full(ROWS, 1),
    }[pattern]
    is_null = {
        "required": np.zeros(ROWS, bool),
        "none": np.zeros(ROWS, bool),
        "some": random.random(ROWS) < 0.1,
        "whole pages": np.arange(ROWS) % 2000 > 100,
    }[nulls]
    picked = pa.array(rows, mask=is_null)
    columns = {
        name: each.cast(pa.string()).take(picked).cast(each.type)
        if each.type == pa.string_view()
        else each.take(picked)
        for name, each in distinct_values(random).items()
    }
    fields = [pa.field(name, each.type, nulls != "required") for name, each in columns.items()]
    return pa.table(columns, pa.schema(fields))[3:]


def both_files(tmp_path, table, **options):
    with open(tmp_path / "ours", "wb") as file:
        writer.write_parquet(iter([table[:501], table[501:]]), file, **options)
    pq.write_table(table, tmp_path / "theirs", **options)
    return str(tmp_path / "ours"), str(tmp_path / "theirs")


def statistics(path):
    file = pq.read_metadata(path)
    groups = map(file.row_group, range(file.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(file.num_columns)]
    return [
        (x.path_in_schema, x.physical_type, x.num_values, x.compression, x.statistics.null_count)
        + (
            (repr(x.statistics.min_raw), repr(x.statistics.max_raw))
            if x.statistics.has_min_max
            else ()
        )
        for x in chunks
    ]


@pytest.mark.parametrize("nulls", ["required", "none", "some", "whole pages"])
@pytest.mark.parametrize("pattern", ["distinct", "few", "many", "runs", "constant"])
def test_values_and_statistics_are_pyarrows(tmp_path, pattern, nulls):
    table = sample(pattern, nulls)
    assert all(pages.encode_chunk(x, table[x.name], "snappy") for x in table.schema)
    ours, theirs = both_files(tmp_path, table, row_group_size=2500)
    assert statistics(ours) == statistics(theirs)
    assert pq.read_table(ours).equals(table)
    assert np.array_equal(*(np.signbit(x["float64"]) for x in (pq.read_table(ours), table)))


@pytest.mark.parametrize(("pattern", "nulls"), [("distinct", "whole pages"), ("runs", "some")])
@pytest.mark.parametrize("reader", ["duckdb", "polars", "gpuops"])
def test_other_libraries_read_and_filter_alike(tmp_path, reader, pattern, nulls):
    library = pytest.importorskip(reader)

    def read(path, name=None):
        if reader == "gpuops":
            rows = scan_parquet(path)
            return (rows if name is None else rows[rows[name] > 0]).to_arrow()
        if reader == "duckdb":
            rows = library.read_parquet(path)
            return pa.table(rows if name is None else rows.filter(f"{name} > 0"))
        rows = library.scan_parquet(path)
        return (rows if name is None else rows.filter(library.col(name) > 0)).collect().to_arrow()

    ours, theirs = both_files(tmp_path, sample(pattern, nulls), row_group_size=1000)
    for name in None, "int64", "uint32", "float64":
        assert read(ours, name).equals(read(theirs, name))


@pytest.mark.parametrize("compression", [None, "NONE", "zstd", "GZIP", "brotli", "lz4"])
def test_codecs_and_columns_that_are_left_to_pyarrow(tmp_path, compression):
    others = {
        "seconds": pa.array([1, None, 2, 3], pa.timestamp("s")),
        "no values": pa.nulls(4, pa.int64()),
        "wide": pa.array([10**25, None, -1, 0], pa.decimal128(30, 0)),
        "long": pa.array(["x" * 5000, None, "y" * 5000, "x" * 5000]),
    }
    table = pa.concat_tables([pa.table(FLAT | OPAQUE | others)] * 150)
    left = {x.name for x in table.schema if not pages.encode_chunk(x, table[x.name], "none")}
    assert left == LEFT_TO_PYARROW | {*OPAQUE, *others} - {"long"}
    got, expected = map(pq.read_table, both_files(tmp_path, table, compression=compression))
    assert repr(got.to_pydict()) == repr(expected.to_pydict())


def test_a_null_in_a_required_column_is_refused():
    schema = pa.schema([pa.field("n", pa.int64(), nullable=False)])
    with pytest.raises(pa.ArrowInvalid, match="non-nullable"):
        writer.write_parquet(iter([pa.table({"n": [1, None]}, schema)]), io.BytesIO())

"""`to_csv` gives pandas' bytes."""

import csv
import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpuops
import gpuops.accessors
from gpuops.accessors.pandas.output import csv_text

ROWS = 120
WORDS = [
    "",
    " ",
    "a",
    "a,b",
    'say "hi"',
    "é€😀",
    "two\nlines",
    "\r",
    "tab\t",
    "a;b|c",
    "x" * 70,
    "'",
]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DIALECTS = [
    {},
    {"index": False, "header": False},
    {"sep": ";", "decimal": ",", "na_rep": "n;a"},
    {"sep": " ", "lineterminator": "\r\n", "na_rep": "NULL", "chunksize": 7},
    {"sep": "\t", "quotechar": "'", "chunksize": 1},
    {"decimal": ",", "float_format": "%.3f"},
    {"float_format": "%.0f", "date_format": "%d/%m/%Y, %H:%M:%S.%f"},
    {"quoting": csv.QUOTE_ALL, "na_rep": "-"},
    {"quoting": csv.QUOTE_NONNUMERIC},
    {"quoting": csv.QUOTE_NONNUMERIC, "float_format": "%.2f"},
]


def columns(random):
    """Return arrays of every dtype that is spelled natively under all of `DIALECTS`."""

    def gaps(values, dtype=None):
        return (
            pd.Series(values, dtype=dtype)
            .take(random.permutation(ROWS))
            .array.take(np.where(random.random(ROWS) < 0.2, -1, np.arange(ROWS)), allow_fill=True)
        )

    def integers(name):
        info = np.iinfo(name)
        values = random.integers(info.min, info.max, ROWS, name, endpoint=True)
        values >>= random.integers(0, info.bits, ROWS).astype(name)
        values[:3] = info.min, info.max, 0
        return values

    def times(unit):
        per_second = int(np.timedelta64(1, "s") / np.timedelta64(1, unit))
        ticks = random.integers(-(2 * 10**9) * per_second, 2 * 10**9 * per_second, ROWS)
        steps = [86_400 * per_second, per_second, per_second // 1000, per_second // 10**6, 1]
        step = np.repeat(steps, ROWS // 5).clip(1)
        values = pd.Series((ticks // step * step).view(f"M8[{unit}]"))
        return values.mask(random.random(ROWS) < 0.1).array

    floats = random.normal(size=ROWS) * 10.0 ** random.integers(-8, 18, ROWS)
    floats[:8] = 0, -0.0, np.inf, -np.inf, np.nan, 0.5, 2.5, 1e16
    words, flags = random.choice(WORDS, ROWS).astype(object), random.random(ROWS) < 0.5
    days = random.integers(-719_162, 2_932_897, ROWS).astype(np.int32)
    cents = [Decimal(int(each)).scaleb(-2) for each in integers("int32")]
    return {
        **{name: integers(name) for name in INTEGERS},
        **{unit: times(unit) for unit in ("s", "ms", "us", "ns")},
        "masked": gaps(integers("int64"), "Int64"),
        "arrow": gaps(integers("uint16"), "uint16[pyarrow]"),
        "bool": flags,
        "boolean": gaps(flags, "boolean"),
        "arrow bool": gaps(flags, "bool[pyarrow]"),
        "float": floats,
        "prices": random.integers(0, 10**6, ROWS) / 100,
        "masked float": gaps(floats, "Float64"),
        "arrow float": gaps(floats, "double[pyarrow]"),
        "str": gaps(words, "str"),
        "python": gaps(words, "string[python]"),
        "object": pd.Series(np.asarray(gaps(words, object)), dtype=object),
        "no values": pd.Series([None] * ROWS, dtype=object),
        "category": gaps(words, "category"),
        "coded floats": gaps(floats.round(1), "category"),
        "coded integers": pd.Categorical(integers("int8")),
        "zoned": times("us").tz_localize("UTC").tz_convert("Europe/Amsterdam"),
        "western": times("ns").tz_localize("UTC").tz_convert("-03:30"),
        "date": gaps(pd.arrays.ArrowExtensionArray(pa.array(days).cast(pa.date32()))),
        "decimal": gaps(cents, pd.ArrowDtype(pa.decimal128(15, 2))),
        "arrow time": pd.arrays.ArrowExtensionArray(pa.array(times("ns"))),
        "arrow zoned": pd.arrays.ArrowExtensionArray(
            pa.array(times("ms")).cast(pa.timestamp("ms", "Asia/Kolkata"))
        ),
    }


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(columns(np.random.default_rng(0)))


def assert_same(rows, **options):
    got, expected = rows.gpu.to_csv(**options), rows.to_csv(**options)
    if got != expected and rows.ndim == 2 and rows.shape[1] > 2:
        for at in range(rows.shape[1]):  # for a shorter report
            assert_same(rows.iloc[:, [at, at]], **options)
    assert got.splitlines(True) == expected.splitlines(True)


@pytest.mark.emulated
@pytest.mark.parametrize("options", DIALECTS, ids=str)
def test_every_dtype_in_every_dialect(frame, options):
    assert_same(frame, **options)


@pytest.mark.parametrize("options", DIALECTS[:6], ids=str)
def test_other_dtypes_in_plain_dialects(frame, options):
    single = frame.prices.astype("float32").where(frame["bool"], frame.float.astype("float32"))
    objects = [1, 2.5, None, Decimal("1.10"), datetime.date(2020, 2, 29), [1, 2], b"x", np.nan]
    rows = {
        **{name: single.astype(name) for name in ("float32", "Float32", "float[pyarrow]")},
        "coded": single.astype("category"),
        "coded with gaps": frame.int8.astype("category").where(frame["bool"]),
        "objects": pd.Series(objects * (ROWS // 8)),
        "bins": pd.cut(frame.int8, [-200, 0, 50]),
        "nan": pd.arrays.ArrowExtensionArray(pa.array(frame.float.to_numpy())),
    }
    assert_same(pd.DataFrame(rows), **options)


@pytest.mark.parametrize("options", DIALECTS[:7], ids=str)
@pytest.mark.parametrize(
    "labels",
    ["str", "float", "ms", "zoned", "category", ["ns", "str"], ["category", "float", "masked"]],
    ids=str,
)
def test_row_labels(frame, labels, options):
    assert_same(frame.set_index(labels)[["int8"]], **options)


def test_batches_end_where_pandas_chunks_do(frame, monkeypatch):
    monkeypatch.setattr(csv_text, "_batch_rows", lambda _: 20)
    assert_same(frame[["ns", "zoned"]].assign(coded=pd.Categorical(frame.ms)), chunksize=9)
    assert_same(frame.set_index(["ns", "int8"])[["us"]], chunksize=9)
    joined = pd.concat([frame.assign(text=frame.int8.astype(str))[["text", "float", "ns"]]] * 3)
    assert_same(joined, chunksize=9)
    assert_same(joined[["text", "float"]], chunksize=9)
    monkeypatch.setattr(csv_text, "_batch_rows", lambda _: 70_000)
    days = pd.Series(pd.Timestamp("2020-01-01"), range(120_000))
    days[60_000] += pd.Timedelta(seconds=1)
    assert_same(pd.DataFrame({"a": days, "b": 1}))


@pytest.mark.parametrize("options", [{}, {"na_rep": "?"}, {"quoting": csv.QUOTE_ALL}], ids=str)
@pytest.mark.parametrize("name", ["str", "float"])
def test_an_empty_field_alone_is_no_blank_line(frame, name, options):
    assert_same(frame[name], index=False, **options)


def test_headers_and_shapes(frame):
    rows = frame[["int8", "str", "float"]]
    assert_same(rows, columns=["float", "int8"], header=["a,", "b"], index_label="n")
    assert_same(rows.set_axis(pd.MultiIndex.from_tuples(["ab", "ac", "bb"]), axis=1))
    assert_same(rows.set_axis(["a", "a", 5], axis=1)[::-2], index_label=False)
    assert_same(rows[:0])
    assert_same(rows[[]])
    assert_same(rows.float.rename(None))
    assert_same(rows[["int8", "float"]], quoting=csv.QUOTE_NONE, sep="|")
    assert_same(rows[["int8", "float"]], sep="-")


@pytest.mark.parametrize("last", [b"b", None])
def test_bytes_in_a_level(last):
    rows = pd.DataFrame({"a": [b"a", last], "b": 1, "x": 0.5}).set_index(["a", "b"])
    with gpuops.options(fallback="allow"):
        assert rows.gpu.to_csv() == rows.to_csv()


@pytest.mark.parametrize("mark", [",", '"', "\n", "é"])
def test_a_mark_counts_wherever_it_is_in_its_own_string(mark):
    words = ["x" * before + mark + "y" * after for before in range(70) for after in (0, 1, 40)]
    assert_same(pd.Series([each for word in words for each in (word, "x" * len(word))]))


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_have_the_shortest_digits(backend, dtype):
    info, count = np.finfo(dtype), 100_000 if backend == "cpu" else 2000
    with np.errstate(all="ignore"):
        edges = np.concatenate([2.0 ** np.arange(-1074, 1024), 10.0 ** np.arange(-323, 309)])
        edges = edges.astype(dtype)
        near = [np.nextafter(edges, each, dtype=dtype) for each in (0, np.inf)]
    bits = np.random.default_rng(0).integers(0, 256, count * info.dtype.itemsize, np.uint8)
    tiny = np.arange(200, dtype=f"u{info.dtype.itemsize}").view(dtype)
    rng = np.random.default_rng(1)
    units = rng.integers(0, 10 ** rng.integers(1, 18, count))
    brief = (units / 10.0 ** rng.integers(0, 9, count)).astype(dtype)
    near += [np.nextafter(brief, each, dtype=dtype) for each in (0, np.inf)]
    assert_same(pd.Series(np.concatenate([edges, brief, *near, bits.view(dtype), tiny])))


@pytest.mark.parametrize("decimals", [0, 1, 2, 6, 17, 19])
def test_fixed_decimals_are_rounded_exactly(decimals):
    random = np.random.default_rng(decimals)
    halves = np.arange(-500, 500) / 2.0 ** random.integers(0, 22, 1000)
    spread = random.normal(size=5000) * 10.0 ** random.integers(-30, 18, 5000)
    values = np.concatenate([halves, spread, np.arange(2000) / 1000, [5e-324, 1 - 2**-53]])
    assert_same(pd.Series(values), float_format=f"%.{decimals}f")


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (pd.to_timedelta([1, 10**9]), {}, "timedelta"),
        (pd.period_range("2020", periods=2), {}, "period"),
        (np.float16([0.1, 2]), {}, "float16"),
        (np.array(["0800-01-01", "2000-01-01"], "M8[s]"), {}, "years 1000.*'v'"),
        (pd.array([Decimal(10**30)], pd.ArrowDtype(pa.decimal128(38, 0))), {}, "18 digits"),
        ([1e300], {"float_format": "%.2f"}, "fixed decimals"),
        ([0.5], {"float_format": "%e"}, "float_format"),
        (pd.to_datetime(["2020"]), {"date_format": "%b %Y"}, "date_format"),
        (["a,b"], {"quoting": csv.QUOTE_NONE, "escapechar": "\\"}, "escaped"),
        (['a"b'], {"doublequote": False, "escapechar": "\\"}, "escaped"),
        (["a|b"], {"lineterminator": "|"}, "line end"),
        (["a§b"], {"sep": "§"}, "ASCII"),
        (pd.Series(["\ud800"], dtype=object), {}, "objects"),
    ],
)
def test_the_rest_goes_to_pandas_and_says_why(values, options, cause):
    rows = pd.DataFrame({"v": values})
    with pytest.raises(gpuops.UnsupportedError, match=cause):
        rows.gpu.to_csv(**options)
    with gpuops.options(fallback="allow"):
        assert_same(rows, **options)

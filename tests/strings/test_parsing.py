import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuops
from gpuops import accessors
from tests.accessors.peer import assert_same

from .samples import DTYPES, SHORT, check

WHOLE = [str(number * 7919) for number in range(-300, 300)]
DAYS = pd.date_range("1969-12-01", periods=600, freq="1234567891ms", unit="us")


def check_twin(name, texts, dtype="str", **options):
    series = pd.Series(texts, dtype=dtype, name="text")
    ours, want = getattr(accessors, name), getattr(pd, name)(series, **options)
    assert_same(ours(series, **options), want)
    assert_same(ours(series.gpu.lazy(), **options).collect(), want)


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", ["str", "string", "category"])
def test_to_numeric(dtype):
    check_twin("to_numeric", WHOLE, dtype)
    check_twin("to_numeric", [*WHOLE, None, " +5 ", "n/a"], dtype, errors="coerce")
    floats = ["0.1", "", None, "-inf", "1e-7", "0.00012345678901234567891", *WHOLE]
    check_twin("to_numeric", floats, dtype)


@pytest.mark.parametrize("late", ["1.5", "18446744073709551615", "-0"])
def test_a_late_row_that_changes_the_dtype_is_left_to_pandas(late):
    with pytest.raises(gpuops.UnsupportedError):
        check_twin("to_numeric", [*WHOLE, late])
    with gpuops.options(fallback="allow"):
        check_twin("to_numeric", [*WHOLE, late])


def test_a_bad_text_raises_as_in_pandas():
    with gpuops.options(fallback="allow"):
        with pytest.raises(ValueError, match="at position 600"):
            accessors.to_numeric(pd.Series([*WHOLE, "x"]))
        with pytest.raises(ValueError, match="doesn't match format"):
            accessors.to_datetime(pd.Series([*DAYS.strftime("%Y-%m-%d"), "x"]))


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("written", "options"),
    [
        ("%Y-%m-%d %H:%M:%S", {}),
        ("%d/%m/%Y", {"format": "%d/%m/%Y", "utc": True}),
        ("%Y-%m-%dT%H:%M:%S.%f+01:00", {"format": "ISO8601"}),
    ],
)
def test_to_datetime(written, options):
    texts = [None, "", *DAYS.strftime(written)]
    check_twin("to_datetime", texts, **options)
    check_twin("to_datetime", [*texts, "soon", "NaT"], errors="coerce", **options)


def test_odd_times_get_the_value_that_pandas_gives():
    texts = [*DAYS.strftime("%Y-%m-%d %H:%M:%S"), "2020-01-02 03:04:60", "2020-1-2 3:4:5"]
    check_twin("to_datetime", texts)


@pytest.mark.emulated
def test_parsing_in_a_scan_of_few_distinct_strings(tmp_path):
    columns = {"sum": ["$1.5", None, "$20", "?"] * 500, "day": ["2024-02-29", "?", None, ""] * 500}
    pq.write_table(pa.table(columns), path := tmp_path / "rows.parquet")

    def job(rows, library):
        return rows.assign(
            sum=lambda rows: library.to_numeric(rows["sum"].str.lstrip("$"), errors="coerce"),
            day=library.to_datetime(rows.day, errors="coerce"),
            kind=rows.day.astype("category"),
        )

    got = job(accessors.scan_parquet(path), accessors).collect()
    assert_same(got, job(pd.read_parquet(path), pd))


def test_strings_as_numbers():
    for dtype in "float64", "int64", "int32", "Int64":
        check(lambda s: s.astype(dtype), WHOLE, DTYPES[:2])  # noqa: B023
    check(lambda s: s.astype("Int8"), ["-128", None])


@pytest.mark.emulated
def test_strings_as_categories_and_back():
    check(lambda s: s.astype("category"), SHORT, DTYPES)
    check(lambda s: s.astype(pd.CategoricalDtype(["z", "a"], ordered=True)), ["a", None, "z"])
    check(lambda s: s.astype("str"), SHORT, ["category"])


@pytest.mark.emulated
def test_numbers_as_strings():
    floats = [0.1, -0.0, np.nan, 1e16, 1e15, 5e-324, -np.inf, 1 / 3]
    check(lambda s: s.astype(str), floats, ["float64"])
    check(lambda s: s.astype(str), [0, -(2**63), 2**63 - 1], ["int64"])
    check(lambda s: s.astype("string"), [1, None, 0], ["UInt8", "boolean"])


@pytest.mark.emulated
def test_strftime():
    times = [*DAYS, None]
    check(lambda s: s.dt.strftime("%d.%m.%Y at %H:%M:%S.%f"), times, ["M8[us]", "M8[s]"])
    check(lambda s: s.dt.strftime("%Y%Y %H"), DAYS.tz_localize("UTC").tz_convert("CET"), [None])

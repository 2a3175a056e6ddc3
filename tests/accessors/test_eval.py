import numpy as np
import pandas as pd
import pytest

import gpuops

from .peer import assert_agrees, assert_same
from .samples import frame_of

FIELDS = "year quarter month day day_of_year day_of_week hour minute second microsecond nanosecond"


@pytest.mark.parametrize(
    "text",
    [
        "x * 2 - i",
        "abs(x)",
        "(m / m).isna()",
        "m / m",
        "m in [3, 7]",
        "x.notna() & ~t.isnull()",
        "x.between(0, i, inclusive='right')",
        "s.isin(['b', 'ab'])",
        "t.dt.month == 3",
        "t.dt.year",
        "y = x / i",
        "x = i > 0\n\nz = x & (m > 0)",
        "k = 2.5\nw = 'text'",
        "n = s.str.len()\nlong = n > 2",
    ],
)
def test_eval_gives_pandas_values_dtypes_and_names(text):
    frame = frame_of(40, x="float64", i="int64", m="Int64", s="str", t="datetime")
    assert_agrees(frame, lambda f: f.eval(text))


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_eval_in_place_with_a_variable():
    frame, factor = pd.DataFrame({"a": [1, 2]}), 3  # noqa: F841
    assert frame.gpu.eval("b = a * @factor", inplace=True) is None
    assert frame.to_dict("list") == {"a": [1, 2], "b": [3, 6]}
    with pytest.raises(ValueError, match="no assignment"):
        frame.gpu.eval("a + 1", inplace=True)


def test_an_assigned_column_shares_no_writes():
    frame = pd.DataFrame({"a": [1, 2]})
    result = frame.gpu.eval("b = a\nc = b")
    result.loc[0, "b"] = 9
    result.loc[1, "a"] = 8
    assert result.to_dict("list") == {"a": [1, 8], "b": [9, 2], "c": [1, 2]}
    assert frame["a"].tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["str", "string", "utf8[pyarrow]", "object"])
@pytest.mark.parametrize(
    "call",
    ["len()", "startswith('a')", "endswith('z', na=True)", "contains('aaaaaaaaz')", "contains('')"],
)
def test_string_methods(dtype, call):
    assert_agrees(frame_of(40, s=dtype), lambda f: f.eval(f"s.str.{call}"))


@pytest.mark.emulated
def test_a_match_never_spans_two_strings():
    frame = pd.DataFrame({"s": ["xa", "b", "ab", "a.b", "€𝄞é" * 4]})
    assert frame.gpu.query("s.str.contains('ab')").index.tolist() == [2]
    assert frame.gpu.query("s.str.contains('.', regex=False)").index.tolist() == [3]
    assert frame.gpu.eval("s.str.len()").tolist() == [2, 1, 2, 3, 12]
    with pytest.raises(gpuops.UnsupportedError, match="look-around"):
        frame.gpu.query("s.str.contains('a(?=b)')")


def test_string_methods_on_categories():
    assert_agrees(frame_of(30, s="category"), lambda f: f.query("s.str.startswith('m')"))


@pytest.mark.emulated
@pytest.mark.parametrize(("unit", "reach"), [("s", 2**36), ("ns", 2**62)])
def test_fields_of_datetimes_over_the_centuries(unit, reach):
    ticks = np.random.default_rng(0).integers(-reach // 2, reach, 3000)
    frame = pd.DataFrame({"t": ticks.view(f"M8[{unit}]")})
    for field in FIELDS.split():
        assert_agrees(frame, lambda f, field=field: f.eval(f"t.dt.{field}"))


@pytest.mark.parametrize("zone", ["UTC", "-03:30"])
def test_fields_follow_the_local_clock(zone):
    frame = pd.DataFrame({"t": pd.date_range("2000-02-28", periods=99, freq="37min", tz=zone)})
    assert_agrees(frame, lambda f: f.eval("t.dt.day * 100 + t.dt.hour"))


@pytest.mark.emulated
@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe"])
def test_fields_change_at_the_very_second_that_the_clocks_do(zone):
    halves = pd.date_range("2013-03-01", "2013-11-09", freq="30min", tz="UTC", unit="ms")
    times = halves.append(halves - pd.Timedelta("1ms")).insert(0, pd.NaT).tz_convert(zone)
    for rows in times, times[:1], times[:0]:
        for field in "hour", "minute":
            assert_agrees(pd.DataFrame({"t": rows}), lambda f, x=field: f.eval(f"t.dt.{x}"))


def test_arithmetic_on_fields_that_pandas_turns_into_floats_is_handed_over():
    frame = pd.DataFrame({"t": pd.to_datetime(["2020-01-01", None])})
    with pytest.raises(gpuops.UnsupportedError, match="missing"):
        frame.gpu.eval("t.dt.year + 1")
    with gpuops.options(fallback="allow"):
        assert_same(frame.gpu.eval("t.dt.year + 1"), pd.Series([2021.0, np.nan], name="t"))


@pytest.mark.parametrize(("divisor", "dtype"), [(0, "float64"), (2, "float32")])
def test_floor_division_of_float32_widens_at_a_zero(divisor, dtype):
    frame = pd.DataFrame({"a": [5], "b": [divisor]}, dtype="float32")
    with gpuops.options(fallback="allow"):
        assert frame.gpu.eval("a // b").dtype == dtype

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gpuops
from gpuops.accessors import compute
from tests.fuzz.equality import assert_same

from .checks import check, check_series

TICKS = np.random.default_rng(0).integers(-(2**61), 2**61, 1200)
TICKS[:40] = np.arange(-20, 20) * 1800 * 10**9  # which are ties
TICKS[45] = -(2**63)
TIMES, SPANS = pd.Series(TICKS.view("M8[ns]")), pd.Series(TICKS.view("m8[ns]"))
# Around both changes of the clocks in Oslo.
WALL = pd.Series(
    [
        *pd.date_range("2021-03-28", periods=12, freq="20min"),
        pd.NaT,
        *pd.date_range("2021-10-31", periods=12, freq="20min"),
    ]
)
ZONED = WALL.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo")


@pytest.mark.emulated
@pytest.mark.parametrize("name", ["floor", "ceil", "round"])
def test_rounding(name):
    for freq in "h", "7s", "7D":
        for values in TIMES, SPANS, TIMES.dt.as_unit("s"):
            check_series(lambda s: getattr(s.dt, name)(freq), values)  # noqa: B023
    check_series(lambda s: getattr(s.dt, name)("3ns"), TIMES)
    check_series(lambda s: getattr(s.dt, name)("h"), TIMES.astype("timestamp[ns][pyarrow]"))


def test_a_time_that_would_overflow_raises_as_in_pandas():
    first = pd.Series([pd.Timestamp.min])
    with pytest.raises(OverflowError), gpuops.options(fallback="allow"):
        first.gpu.dt.floor("D")


@pytest.mark.emulated
@pytest.mark.parametrize("ambiguous", [True, False, "NaT"])
def test_changes_of_the_clocks(ambiguous):
    check_series(lambda s: s.dt.tz_localize("Europe/Oslo", ambiguous, "NaT"), WALL)
    check_series(lambda s: s.dt.floor("h", ambiguous), ZONED)


def test_zones():
    check_series(lambda s: s.dt.normalize(), ZONED)
    check_series(lambda s: s.dt.tz_localize(None), ZONED)
    check(lambda rows: rows.t.dt.tz_convert("Asia/Kolkata").dt.minute, t=ZONED)


@pytest.mark.parametrize("rows", [slice(12), slice(12, None)])
def test_a_skipped_or_repeated_time_raises_whatever_is_filtered_later(rows):
    frame = WALL[rows].to_frame("t").assign(n=0)
    plan = frame.gpu.lazy().assign(t=lambda each: each.t.dt.tz_localize("Europe/Oslo"))
    with pytest.raises(ValueError, match=r"nonexistent|dst"), gpuops.options(fallback="allow"):
        plan.query("n > 0").collect()


@pytest.mark.emulated
def test_periods():
    for freq in "Y", "Y-JUN", "Q", "Q-FEB", "M", "W", "W-WED", "D", "2h", "ns":
        check_series(lambda s: s.dt.to_period(freq), TIMES)  # noqa: B023


@pytest.mark.emulated
@pytest.mark.parametrize("name", ["days", "seconds", "microseconds", "nanoseconds"])
def test_parts_of_timedeltas(name):
    for values in SPANS, SPANS.dropna().dt.as_unit("ms"):
        check_series(lambda s: getattr(s.dt, name), values)


@pytest.mark.emulated
def test_total_seconds():
    beside_whole = pd.Series(np.array([1, -1, 4 * 10**18 + 1, 1 - 4 * 10**18], "m8[ns]"))
    check_series(lambda s: s.dt.total_seconds(), pd.concat([SPANS, beside_whole]))


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: rows.t + rows.d,
        lambda rows: rows.z - pd.Timedelta(1),
        lambda rows: pd.Timestamp("2020-01-01", tz="UTC") - rows.z,
        lambda rows: datetime.datetime(2020, 1, 1) - rows.d,
        lambda rows: np.timedelta64(3, "h") + rows.t - pd.offsets.Day(2),
        lambda rows: (rows.t - rows.t.dt.normalize()) / pd.Timedelta("1h"),
        lambda rows: -rows.d / rows.d,
        lambda rows: rows.a - rows.a.dt.floor("h"),
    ],
)
def test_arithmetic(call):
    spans = (WALL - WALL[3]).dt.as_unit("s")
    check(call, t=WALL, z=ZONED, d=spans, a=WALL.astype("timestamp[us][pyarrow]"))


def test_in_a_query():
    frame = pd.DataFrame({"t": WALL, "u": WALL[::-1].to_numpy()})
    text = "t.dt.floor('h') == t and t < u"
    assert_same(frame.gpu.query(text), frame.query(text))


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_in_arrow(unit):
    times = pa.array(TIMES.dt.as_unit(unit))
    for values in times, pa.chunked_array([times[:7], times[7:]]):
        for name in "floor_temporal", "ceil_temporal", "round_temporal":
            for options in (), (1, "hour"), (15, "minute"), (7, "second"), (3, "day"):
                got, want = (getattr(each, name)(values, *options) for each in (compute, pc))
                assert got.equals(want), (name, options)
        for name in ["year", "quarter", "month", "day", "day_of_year", "hour", "minute", "second"]:
            assert getattr(compute, name)(values).equals(getattr(pc, name)(values)), name


def test_a_plan_knows_the_unit_of_a_difference():
    frame = pd.DataFrame({"t": WALL, "u": WALL.dt.as_unit("ms"), "n": 1})
    got, want = (
        each.assign(d=lambda rows: rows.t - rows.u).n.value_counts(sort=False)
        for each in (frame.gpu.lazy(), frame)
    )
    assert_same(got.collect(), want)

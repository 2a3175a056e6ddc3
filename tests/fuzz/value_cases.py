"""The functions of times and numbers, across changes of the clocks and at the ends of ranges."""

import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import gpuops.accessors
from gpuops.accessors import compute
from tests.fuzz import arrays, frames
from tests.fuzz.chains import Chain
from tests.fuzz.equality import assert_same
from tests.fuzz.outcomes import assert_same_outcome, outcome
from tests.fuzz.pandas_cases import source

_UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# Each with a second at which its clocks changed: by an hour, half of one, a day, or at midnight.
_ZONES = {
    "Europe/Oslo": [1_616_893_200, 1_635_642_000, 2_216_250_000, -2_366_757_780],
    "America/Sao_Paulo": [1_508_036_400, 1_518_919_200],
    "Australia/Lord_Howe": [1_617_462_000, 1_633_188_600],
    "Pacific/Apia": [1_325_239_200],
    "Asia/Kolkata": [-764_145_000],
    "UTC": [0],
    "+05:45": [0],
}
_STEPS = ["D", "D", "h", "h", "15min", "7s", "3D", "ms", "1500ms", "250us", "3ns", "W", "-1h"]
_PERIODS = ["D", "M", "Q", "Y", "W", "W-WED", "Q-FEB", "Y-JUN", "h", "2M", "5min", "s", "us", "B"]
_NUMBERS = [*frames.NUMBERS, "float64", "float64", "int64", pa.float64(), pa.int32()]
_CONSTANTS = ["0", "1", "-2", "3", "200", "0.0", "0.5", "-1.25", "0.1", "2.0", "np.nan", "2**40"]
_UFUNCS = "floor ceil trunc rint sqrt square fabs sign isnan isinf isfinite abs negative log"
_CHOOSING = ["fillna(t)", "combine_first(t)", "where(c, t)"]
_NAMES = {"pd": pd, "np": np, "pa": pa, "datetime": datetime, "Decimal": Decimal, "Zone": ZoneInfo}


def _ticks(dice, size, unit, around):
    step = dice.pick([1, 900, 1800, 3600, 43_200, 2_500_000]) * _UNITS[unit]
    count, limit = dice.variety(size), 2**63 - 1
    pool = dice.random.integers(-6, 7, count) * step + around * _UNITS[unit]
    pool += dice.random.integers(-1, 2, count) * dice.pick([0, 1, step // 2, step // 3])
    if dice.chance(0.15):
        far = dice.pick([limit, limit >> 1, limit >> 9, min(limit, 9 * 10**9 * _UNITS[unit])])
        pool = np.append(pool, dice.some([far, -far, far - 1, dice.between(-far, far)]))
    return dice.spread(pool, size)


def _time_column(dice, size, kind, zone, in_arrow):
    unit = dice.pick(_UNITS)
    ticks, gaps = _ticks(dice, size, unit, dice.pick(_ZONES[zone]) * (kind != "m")), dice.gaps(size)
    if in_arrow:
        ticks = np.where(gaps, 0, ticks)  # Arrow raises for an overflow even under a null.
        time = (
            pa.duration(unit) if kind == "m" else pa.timestamp(unit, zone if kind == "Z" else None)
        )
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(ticks, mask=gaps).view(time)))
    times = pd.Series(
        np.where(gaps, -(2**63), ticks).view(f"{'m' if kind == 'm' else 'M'}8[{unit}]")
    )
    return times.dt.tz_localize("UTC").dt.tz_convert(zone) if kind == "Z" else times


def _times(dice, size):
    zone, in_arrow, kind = dice.pick(_ZONES), dice.chance(0.2), dice.pick("MMZZm")
    kinds = kind, dice.pick([kind, kind, "m"])
    s, t = (_time_column(dice, size, each, zone, in_arrow) for each in kinds)
    rules = dice.options(
        ambiguous=["NaT", "NaT", True, False, "infer"],
        nonexistent=["NaT", "NaT", "shift_forward", "other"],
    )
    span = dice.pick(
        [
            *("pd.Timedelta('36h')", "pd.Timedelta(1)", "np.timedelta64(-3, 's')", "pd.NaT", "2"),
            *("datetime.timedelta(1, 2)", "pd.offsets.Day(2)", "pd.offsets.Milli(5)"),
        ]
    )
    moment = f"pd.Timestamp('2021-03-28 01:00', tz={zone if kind == 'Z' else None!r})"
    moment = dice.pick([moment, f"{moment}.as_unit('ns')", f"{moment}.to_pydatetime()"])
    alike = span if kind == "m" else moment
    rounding = (
        f".dt.{dice.pick(['floor', 'ceil', 'round'])}({dice.pick(_STEPS)!r}{_keywords(rules)})"
    )
    calls = [
        *[f"FIRST{rounding}"] * 4,
        f"(s {dice.pick('+-')} {dice.pick(['t', span])})",
        f"({dice.pick([span, moment, 't'])} {dice.pick('+-')} s)",
        f"(s - {dice.pick(['t', moment])}){dice.pick(['', '.dt.days', '.dt.total_seconds()'])}",
        f"FIRST.clip({alike}, {dice.pick([None, alike])})",
        f"FIRST.{dice.pick([*_CHOOSING * (kinds[1] == kind), 'mask(c, pd.NaT)'])}",
        f"FIRST.{_along_rows(dice)}",
    ]
    if kind == "m":
        calls += [f"FIRST.dt.{name}" for name in ("days", "seconds", "microseconds", "nanoseconds")]
        calls += ["FIRST.dt.total_seconds()", f"(s / {span})", f"({alike} / s)", "(s / t)", "(-s)"]
    else:
        other = dice.pick([zone, zone, zone, None, *_ZONES])
        calls += ["FIRST.dt.normalize()", f"FIRST.dt.tz_convert({other!r})"]
        calls += [f"FIRST.dt.to_period({dice.pick(_PERIODS)!r})"] * (1 if kind == "Z" else 3)
        localized = f"FIRST.dt.tz_localize({None if kind == 'Z' else other!r}{_keywords(rules)})"
        later = [".isna()"] + [".dt.hour"] * (not in_arrow)  # Arrow's hours of far times wrap.
        calls += [localized, localized + dice.pick(later)] * 2
    return s, t, dice.pick(calls)


def _along_rows(dice):
    periods = dice.pick([1, 1, -1, 0, 2, -3, 100])
    return dice.pick(
        [
            f"{dice.pick(['cummin', 'cummax'])}({_keywords(dice.options(skipna=[False]))[2:]})",
            f"shift({periods}{_keywords(dice.options(fill_value=[0, 1.5, 'a']))})",
            f"diff({periods})",
            f"{dice.pick(['ffill', 'bfill'])}({_keywords(dice.options(limit=[0, 1, 3]))[2:]})",
        ]
    )


def _numbers(dice, size):
    kind = dice.pick(_NUMBERS)
    s, t = (frames.column(dice, k, size) for k in (kind, dice.pick([kind, dice.pick(_NUMBERS)])))

    def value(*more):
        return dice.pick([*_CONSTANTS, *more * 5])

    def number():
        return dice.pick(
            [value("s", "t"), value("s", "t"), "np.float32(1.5)", "np.int8(3)", "True"]
        )

    cond = dice.pick(["c", "c", "(t > 0)", "(s * 2 > t)"])
    keys = [dice.pick(_CONSTANTS[:10]) for _ in range(dice.pick([1, 2, 3, 9]))]
    calls = [
        f"FIRST.{dice.pick(['where', 'mask'])}({cond}, {value('t', 'pd.NA')})",
        *[f"FIRST.clip({value('t', None)}, {value('t', None)})"] * 2,
        f"{dice.pick(['FIRST', '(s / t)'])}.round({dice.pick([0, 0, 1, 2, -1, 9, 22, 30])})",
        f"FIRST.{dice.pick(['fillna', 'combine_first'])}(t)",
        f"({cond} {dice.pick('+-*/%')} {value('s', 't', 'c')})",
        f"({value('s')} {dice.pick('+-*/')} {cond})",
        *[f"FIRST.{_table(dice, keys, 'map')}", f"FIRST.{_table(dice, keys, 'replace')}"] * 2,
        *[f"FIRST.{_along_rows(dice)}"] * 2,
        f"np.{dice.pick(_UFUNCS.split())}({dice.pick(['s', 's', '(s / t)', 'c'])})",
        f"np.{dice.pick(['minimum', 'maximum', 'logical_or', 'add', 'less'])}({number()}, t)",
        f"np.where({cond}, {number()}, {dice.pick([number(), f'np.where(s > 0, t, {number()})'])})",
        f"np.select([c, {cond}], [{number()}, {number()}]{dice.pick(['', f', {number()}'])})",
        *[_binning(dice)] * 3,
        *[f"FIRST.{dice.pick(['apply', 'map'])}(lambda x: {_function(dice)})"] * 3,
    ]
    floats = s.astype("Float64").to_numpy(float, na_value=0)
    if s.dtype.kind != "f" or ((floats % 0.25 == 0) & (abs(floats) < 99)).all():
        skipna = _keywords(dice.options(skipna=[False]))[2:]  # These totals are never rounded.
        calls += [f"FIRST.cumsum({skipna}).add(0)"] * 2
        calls += [f"FIRST.cumprod({skipna})"] * (s.dtype.kind != "f")
    return s, t, dice.pick(calls)


def _function(dice):
    def number(depth):
        if not depth:
            return dice.pick([*"x" * 12, *_CONSTANTS, "True"])
        a, b = number(depth - 1), number(dice.between(0, depth - 1))
        forms = [f"({a} {symbol} {b})" for symbol in ("+", "-", "*", "/", "//", "%", "or")]
        forms += [f"-{a}", f"abs({a})", f"min({a}, {b})", f"({a} if {test(depth - 1)} else {b})"]
        return dice.pick(forms)

    def test(depth):
        symbol = dice.pick(["<", "<=", "==", "!=", ">", "> 0 <"])
        return dice.pick([f"{number(depth)} {symbol} {number(0)}", "not x", "x in (1, 0.5)"])

    words = f"'a' if {test(1)} else 'é' if {test(0)} else {dice.pick([repr('a'), None])}"
    return dice.pick([number(1), number(2), number(2), number(3), test(2), words])


def _binning(dice):
    edges = sorted(dice.some([-100, -1, 0, 0.25, 1, 2, 2, 3, 50, np.inf], 7))
    bins = dice.pick([edges, edges, dice.between(0, 5)])
    count = bins if isinstance(bins, int) else len(bins) - 1
    options = dice.options(
        labels=[False, [*"abcdefg"][:count], [*"aabbccd"][:count]],
        precision=[1, 8],
        duplicates=["drop"],
        retbins=[False, True],
    )
    if dice.chance(0.4):
        shares = dice.pick([count, count, [0, 0.1, 0.5, 1], [0.25, 0.3]])
        return f"lib.qcut(s, {shares}{_keywords(options | dice.options(duplicates=['drop']))})"
    options |= dice.options(right=[False], include_lowest=[True], ordered=[False])
    return f"lib.cut(s, {bins}{_keywords(options)})".replace("inf", "np.inf")


def _table(dice, keys, name):
    pools = [["1", "2", "-7"], ["2**60 + 1", "5"], ["0.5", "2.0", "np.nan"], ["True", "False"]]
    pool = dice.pick([*pools, ["'a'", "'B'", "''", "'é'"], ["'x'", "np.nan", "None"], keys])
    news = [dice.pick(pool) for _ in keys]
    table = f"{{{', '.join(map(': '.join, zip(keys, news, strict=True)))}}}"
    if name == "map":
        action = _keywords(dice.options(na_action=["ignore"]))
        return f"map({dice.pick([table, table, f'pd.Series({table})'])}{action})"
    olds, all_new = f"[{', '.join(keys)}]", f"[{', '.join(news)}]"
    forms = [table, f"{keys[0]}, {news[0]}", f"{olds}, {news[0]}", f"{olds}, {all_new}"]
    return f"replace({dice.pick(forms)})"


def _texts(dice, size):
    kind = dice.pick(["str", "str", "str", "string[pyarrow]", "category", "object", pa.string()])
    s, t = (frames.column(dice, kind, size) for _ in range(2))
    known = [*s.dropna().head(30).unique().tolist(), "a", "other"]
    keys = [repr(each) for each in dice.some(known, 30)]
    word = dice.pick(["'a'", "''", "'日本'", "t", "t"])
    calls = [
        *[f"FIRST.{_table(dice, keys, 'map')}", f"FIRST.{_table(dice, keys, 'replace')}"] * 3,
        f"FIRST.{dice.pick([*_CHOOSING, f'where(c, {word})'])}",
        f"FIRST.{_along_rows(dice)}",
        f"np.where(c, {word}, {dice.pick(['s', repr('no')])})",
        f"np.select([c, s.isna()], ['yes', {word}], 'neither')",
        "lib.isna(s)",
    ]
    return s, t, dice.pick(calls)


def _decimals(dice, size):
    def column():
        precision = dice.pick([3, 12, 15, 18, 19, 25, 38])
        kind = pa.decimal128(precision, dice.pick([0, 2, 2, 3]))
        most = 10**precision - 1
        pool = [most, -most, 0, *(dice.between(-999, 999) for _ in range(9))]
        pool += [most // dice.between(1, 10**6) * dice.pick([1, -1]) for _ in range(5)]
        values = dice.spread(np.array([Decimal(f"{each}e-{kind.scale}") for each in pool]), size)
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, kind, dice.gaps(size))))

    other = dice.pick(["t", "t", "t", "1", "-7", "Decimal('0.05')", "Decimal('-1E+2')", "0.5"])
    left, right = dice.pick([("s", other), (other, "s")])
    calls = f"({left} {dice.pick(['+', '-', '*', '*', '<', '==', '>=', '!='])} {right})"
    t = column() if dice.chance(0.8) else frames.column(dice, pa.int32(), size)
    return column(), t, dice.pick([calls, calls, "(s * (1 - t))"])


def _keywords(options):
    return "".join(f", {key}={each!r}" for key, each in options.items())


def _assert_alike(got, want):
    if isinstance(want, np.ndarray):
        assert got.dtype == want.dtype, f"an array of {got.dtype} instead of {want.dtype}"
    assert_same(got, want)


def _is_near(column):
    """Whether any times are so close together that later steps can bin, add and print them."""
    if column.dtype.kind not in "mM":
        return True
    ticks = pa.array(column).cast(pa.int64()).drop_null().to_pylist()
    second = _UNITS[pa.array(column).type.unit]
    return not ticks or (
        max(ticks) - min(ticks) < 10**7 * second and abs(ticks[0]) < 2**31 * second
    )


def _filtered(case, size):
    """An Arrow table is filtered by an expression."""
    dice = case.dice
    kinds = dice.some([*arrays.NUMBERS, *arrays.TIMES, pa.bool_(), pa.string(), pa.large_string()])
    columns = [arrays.column(dice, kind, size) for kind in (*kinds, kinds[0])]
    table = pa.table(columns, [*"abcd"][: len(columns)])

    def constant(name):
        own = table[name][dice.between(0, size - 1)] if size else pa.scalar(None)
        others = [0, -1, 300, 2**53 + 1, 0.1, 0.5, np.nan, "a", datetime.datetime(1970, 1, 2)]
        return dice.pick([own, own, pa.scalar(dice.pick(others))])

    def condition(depth):
        if depth and dice.chance(0.6):
            a, b = condition(depth - 1), condition(depth - 1)
            return dice.pick([a & b, a | b, ~a])
        field = pc.field(name := dice.pick(table.column_names))
        other = dice.pick([*[pc.scalar(constant(name))] * 3, pc.field(table.column_names[-1])])
        compared = [field == other, field != other, field < other, other <= field, field > other]
        tests = [field.is_null(dice.chance(0.2)), field.is_valid()]
        return dice.pick([*compared, *tests, field.isin(pa.repeat(constant(name), 2))])

    def assert_equal(got, want):
        assert got["row"].equals(want["row"])

    expression, table = condition(2), table.append_column("row", [np.arange(size)])
    case.tell(f"{size} rows of {table.schema.types} filtered by {expression}")
    want = outcome(table.filter, expression)
    assert_same_outcome(outcome(compute.filter, table, expression), want, assert_equal)


def values(case):
    dice, size = case.dice, min(case.dice.height(), 20_000)
    if dice.chance(0.1):
        return _filtered(case, size)
    s, t, text = dice.pick([*[_times] * 4, *[_numbers] * 5, _texts, _texts, _decimals])(dice, size)
    frame = pd.DataFrame({"s": s, "t": t, "c": dice.flags(size), "row": np.arange(size)})
    frame.attrs = {"from": "fuzz"} if dice.chance(0.1) else {}
    frame = frame.iloc[dice.pick([0, 0, 0, 1]) :]
    ways = ["series", "series", "assigned", *["eager"] * 2 * ("FIRST" in text or "lib" in text)]
    is_query = not any(
        word in text for word in ("lambda", "pd.", "np.", "lib", "{", "datetime", "Decimal")
    )
    way = dice.pick(ways + ["eval"] * is_query)
    case.tell(f"{size} rows of {s.dtype} and {t.dtype}, {way}: {text.replace('FIRST', 's'):.400}")

    def made(rows, lib=gpuops.accessors, first="s"):
        names = _NAMES | {name: rows[name] for name in "stc"} | {"lib": lib}
        return eval(text.replace("FIRST", first), names)  # noqa: S307

    if way == "eager":
        got, want = outcome(made, frame, gpuops.accessors, "s.gpu"), outcome(made, frame, pd)
    elif way == "eval":
        got, want = (outcome(each.eval, text.replace("FIRST", "s")) for each in (frame.gpu, frame))
    else:
        plan, rows = source(case, frame, dice.pick(["frame", "frame", "frame", "table"]))
        got, want = outcome(lambda: made(plan).collect()), outcome(made, rows, pd)
        if way == "assigned" and isinstance(want, pd.Series | np.ndarray):
            chain = Chain(rows.assign(made=want)[["made", "row"]])
            chain = chain.grow(dice, dice.between(0, 2)) if _is_near(want) else chain
            case.tell(" as made, then ", chain)
            chain.check(outcome(lambda: chain(plan.assign(made=made)[["made", "row"]]).collect()))
    return assert_same_outcome(got, want, _assert_alike)

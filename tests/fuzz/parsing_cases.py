"""Strings as numbers, times and categories, and those as strings."""

import numpy as np
import pandas as pd

from tests.fuzz import frames
from tests.fuzz.string_cases import check_calls, frame_of

_ODD_NUMBERS = [
    *("", " ", "x", "nan", "NaN", "inf", "-Infinity", " inf", "-0", "-0.0", "+5", " 7 ", "\t8\n"),
    *("1.", ".5", ".", "1e3", "1e", "1e+ 2", "1e400", "1e-400", "1_0", "٣", "1\0", "0x1F", "1,5"),
    *("007", "0" * 30 + "1", "9" * 25, "1 2", "--1", "True", "1" + "0" * 2000, "0." + "3" * 40),
    *(str(2**bits + step) for bits in (7, 31, 53, 63, 64) for step in (-1, 1)),
    *(str(step - 2**63) for step in (-1, 0, 1)),
]
_FORMATS = [
    *("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f", "%Y%m%d", "%d/%m/%Y", "%Y-%m"),
    *("%m/%d/%Y %H:%M", "%d.%m.%Y %H:%M:%S", "%Y%m%d%H%M%S", "%Y/%m/%d", "%d %b %Y", "%H:%M"),
]
_ODD_TIMES = [
    *("", "NaT", "nan", "x", "2021-02-30", "2021-13-01", "2021-1-2", " 2021-01-02", "2/1/2021"),
    *("2021-01-02 03:04:60", "2021-01-02T03:04:05.123456789", "2021-01-02 03:04:05+02:00"),
    *("0001-01-01", "0000-01-01", "9999-12-31 23:59:59", "٢٠٢١-01-02", "2021-01-02", "20210102"),
]


def _mixed(dice, usual, odd):
    """Some rows, often only late ones, get odd values or none."""
    values, size = np.array(usual, object), len(usual)
    first = dice.pick([0, size * 9 // 10]) if size else 0
    for each in dice.some([*odd, *[None] * 8], 3) if size and dice.chance(0.7) else ():
        values[dice.random.integers(first, size, dice.pick([1, 1, 5]))] = each
    return values


def _numbers(dice, size):
    if dice.chance():
        return [*map(str, dice.integers(dice.pick(["int8", "int32", "int64"]), size))]
    style = dice.pick(["{!r}", "{:.2f}", "{:.17e}", "{:.25f}", "{:g}"])
    values = dice.random.normal(size=size) * 10.0 ** dice.pick([0, 4, dice.between(-300, 300)])
    return [*map(style.format, values.tolist())]


def parsing(case):
    dice, size = case.dice, min(case.dice.height(), 20_000)
    errors = dice.pick([{}, {"errors": "coerce"}, {"errors": "coerce"}])
    work = dice.pick(["numbers", "numbers", "times", "times", "categories", "printing"])
    if work == "numbers":
        frame = frame_of(dice, *[_mixed(dice, _numbers(dice, size), _ODD_NUMBERS)] * 2)
        if dice.chance(0.6):
            return check_calls(case, frame, function="to_numeric", **errors)
        dtype = dice.pick(["float64", "float64", "int64", "int8", "Int64", "Int32", "Float64"])
        return check_calls(case, frame, f".astype({dtype!r})")
    if work == "times":
        pattern, zone = dice.pick(_FORMATS), dice.pick(["", "", "", "Z", "+01:00", "-0330"])
        times = pd.to_datetime(dice.seconds(size) * 10**6 + dice.between(0, 10**6), unit="us")
        frame = frame_of(dice, *[_mixed(dice, times.strftime(pattern + zone), _ODD_TIMES)] * 2)
        named = [pattern + "%z" * bool(zone)] * 4 + ["ISO8601", "mixed", dice.pick(_FORMATS)]
        options = dice.options(format=named, dayfirst=[True], utc=[True])
        return check_calls(case, frame, function="to_datetime", **errors, **options)
    if work == "categories":
        frame = frame_of(dice, *[_mixed(dice, dice.words(size), ["", "é"])] * 2)
        return check_calls(case, frame, f".astype({dice.pick(['category', 'str', 'string'])!r})")
    values = frames.column(dice, dice.pick(frames.KEYS), size)
    frame = pd.DataFrame({"s": values, "t": 0, "row": np.arange(size)})
    if values.dtype.kind == "M":
        return check_calls(case, frame, f".dt.strftime({dice.pick(_FORMATS)!r})")
    return check_calls(case, frame, f".astype({dice.pick(['str', 'string'])!r})")

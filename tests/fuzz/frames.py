"""Random pandas frames: every dtype of key, under every kind of index."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.fuzz import arrays

_PLAIN = ["int8", "uint16", "int32", "int64", "int64", "uint64", "float32", "float64", "float64"]
NUMBERS = [*_PLAIN, "bool", "Int8", "Int64", "UInt32", "Float64", "boolean"]
_TIMES = ["M8[s]", "M8[ns]", "m8[us]", "zoned", "period"]
_TEXTS = ["str", "str", "string[pyarrow]", "string[python]", "object", "category", "ordered"]
_ARROW = [pa.int32(), pa.float64(), pa.bool_(), pa.string(), *arrays.TIMES[::3], arrays.DECIMALS[0]]
KEYS = [*NUMBERS, *_TIMES, *_TEXTS, *_ARROW]


def frame(dice, size):
    """A frame of keys and numbers, whose column `row` tells the rows apart."""
    skipped, step = dice.pick([(0, 1)] * 4 + [(3, 1), (1, 2)])
    total = skipped + size * step
    kinds = [*dice.some(KEYS, 3), *dice.some(NUMBERS, 2)]
    if dice.chance(0.2):  # pandas treats columns of one dtype together
        kinds[-1] = kinds[0]
    columns = {name: column(dice, kind, total) for name, kind in zip("abcde", kinds, strict=False)}
    result = pd.DataFrame(columns | {"row": np.arange(total)}, copy=dice.chance())
    result = result.iloc[skipped::step].set_axis(_index(dice, size))
    result = result.copy() if dice.chance(0.3) else result
    result.attrs = {"from": "fuzz"} if dice.chance(0.1) else {}
    return result


def column(dice, kind, size):
    """A Series of one of KEYS."""
    if isinstance(kind, pa.DataType):
        return pd.Series(pd.arrays.ArrowExtensionArray(arrays.column(dice, kind, size)))
    gaps = dice.gaps(size)
    if kind in NUMBERS:
        return pd.Series(_numbers(dice, pd.api.types.pandas_dtype(kind), gaps))
    if kind in _TIMES:
        return _times(dice, kind, size).mask(gaps)
    if kind in ("category", "ordered"):
        values = dice.words(size) if dice.chance() else dice.integers(np.int64, size)
        codes, seen = pd.factorize(np.append(values, values[:1] * 2))
        categories = pd.Index(seen).take(dice.random.permutation(len(seen)))
        codes = np.where(gaps, -1, codes[:size])
        return pd.Series(pd.Categorical.from_codes(codes, categories, kind == "ordered"))
    if kind == "str" and dice.chance():
        return pd.Series(arrays.column(dice, pa.large_string(), size), dtype="str")
    return pd.Series(np.where(gaps, None, dice.words(size)), dtype=kind)


def _numbers(dice, dtype, gaps):
    plain, size = getattr(dtype, "numpy_dtype", dtype), len(gaps)
    if plain.kind == "b":
        values = dice.flags(size)
    else:
        values = (dice.floats if plain.kind == "f" else dice.integers)(plain, size)
    if plain is not dtype:
        return dtype.construct_array_type()(values, gaps | (values != values))
    return np.where(gaps, np.nan, values) if plain.kind == "f" else values


def _times(dice, kind, size):
    seconds = dice.seconds(size)
    if kind == "m8[us]":
        return pd.Series((seconds % 10**7 - 10**6).view("m8[s]")).astype(kind)
    times = pd.Series(seconds.view("M8[s]"))
    if kind == "zoned":
        return times.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo")
    return times.dt.to_period("D") if kind == "period" else times.astype(kind)


def _index(dice, size):
    def level():
        return column(dice, dice.pick(["int64", "float64", "str", "M8[s]", "category"]), size)

    makers = [
        lambda: pd.RangeIndex(7, 7 - 2 * size, -2, name="i"),
        lambda: pd.Index(dice.random.permutation(size)),
        lambda: pd.Index(level(), name=dice.pick(["i", None])),
        lambda: pd.date_range("2021-03-27", periods=size, freq="h", tz="Europe/Oslo"),
        lambda: pd.MultiIndex.from_arrays([level(), level()], names=["i", "j"]),
    ]
    return dice.pick(makers)() if dice.chance() else pd.RangeIndex(size)

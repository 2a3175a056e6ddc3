"""Resampling, joins by nearness, reshaping and summaries: eagerly, and inside pipelines.

Values are whole quarters, so that sums are exact in any order. Only spreads may differ by rounding.
"""

import math

import numpy as np
import pandas as pd
import pyarrow as pa

import gpuops.accessors
from tests.fuzz import frames, steps
from tests.fuzz.equality import EXACT, Leeway, assert_same
from tests.fuzz.outcomes import NoOracleError, assert_same_outcome, outcome
from tests.fuzz.pandas_cases import source

# Each with a second at which its clocks changed.
_ZONES = {
    None: [0, 1_614_556_799],
    "Europe/Oslo": [1_616_893_200, 1_635_642_000],
    "America/Sao_Paulo": [1_508_036_400, 1_518_919_200],
    "Australia/Lord_Howe": [1_617_462_000, 1_633_188_600],
    "Asia/Kolkata": [1_614_556_799],
}
# For each distance between times, in seconds, the rules that make a modest number of bins.
_RULES = {
    1: ["s", "7s", "min", "1500ms", "h"],
    900: ["15min", "h", "h", "7min", "5h", "2h", "D", "24h"],
    21_600: ["6h", "D", "D", "3D", "W", "W-WED", "B", "2W", "MS", "ME"],
    864_000: ["W", "ME", "MS", "QE", "QS", "YE", "YS", "2ME", "SMS", "BME", "7D"],
}
_VALUES = [*["float64"] * 4, "int64", "int64", "int8", "uint16", "float32", "Int64", "Float64"]
_PAYLOADS = [*_VALUES, "bool", "str", "M8[s]", "m8[us]", "zoned", "category", "object", pa.int32()]
_KEYS = [*["int64", "str"] * 4, "int8", "category", "ordered", "M8[s]", "Int64", "object", "bool"]
_KEYS += ["float64", "zoned", "string[pyarrow]", pa.int32()]
_REDUCTIONS = "sum sum mean mean min max first last count size median std var sem nunique prod"
_ROUNDING = ("std", "var", "sem", "describe", "corr", "cov", "prod", "skew", "mean", "quantile")
_CRASHES = (AssertionError, IndexError, AttributeError)


def _column(dice, kind, size, gaps=True):
    if kind not in _VALUES:
        return frames.column(dice, kind, size)
    numbers = dice.random.integers(0 if kind[0] == "u" else -40, 100, size)
    series = pd.Series(numbers / 4 if "loat" in kind else numbers).astype(kind)
    return series.mask(dice.gaps(size)) if gaps and kind[0] in "fFI" else series


def _key(dice, kind, size, count):
    pool = frames.column(dice, kind, count)
    pool = pool.dropna() if dice.chance(0.8) and pool.notna().any() else pool
    return pool.take(dice.random.integers(len(pool), size=size)).reset_index(drop=True)


def _frame(dice, size, kinds, **more):
    values = {name: _column(dice, dice.pick(kinds), size) for name in "xy"}
    frame = pd.DataFrame(more | values | {"row": np.arange(size)})
    frame.attrs = {"from": "fuzz"} if dice.chance(0.05) else {}
    return frame.set_axis(frame.index + 3) if dice.chance(0.1) else frame


def _times(dice, size, step):
    zone, reach = dice.pick([None, *_ZONES]), dice.pick([2, 10, 60])
    seconds = dice.random.integers(-reach, reach + 1, size) * step + dice.pick(_ZONES[zone])
    seconds += dice.random.integers(-1, 2, size) * dice.pick([0, 1, step // 3])
    times = pd.Series((np.sort(seconds) if dice.chance() else seconds).view("M8[s]"))
    times = times.dt.as_unit(dice.pick(["s", "us", "ns"]))
    return times if zone is None else times.dt.tz_localize("UTC").dt.tz_convert(zone)


def _spelled(**options):
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def _resampling(dice, size):
    step = dice.pick(_RULES)
    times = _times(dice, size, step).mask(dice.gaps(size) & dice.chance(0.15))
    keys = {name: _key(dice, dice.pick(_KEYS), size, dice.pick([1, 2, 5])) for name in "kj"}
    frame = _frame(dice, size, _VALUES if dice.chance(0.8) else _PAYLOADS, t=times, **keys)
    options = {"rule": dice.pick(_RULES[step])}
    if dice.chance(0.5):
        sides, origins = ["left", "right"], ["epoch", "start", "end", "end_day"]
        options |= dice.options(closed=sides, label=sides, origin=origins, offset=["10min"])
    by, on = dice.pick([[], [], ["k"], ["k"], ["k", "j"]]), dice.chance()
    text = f"[{['t', *by, 'x', 'y']}]" + ("" if on else ".set_index('t')")
    chosen = dice.pick(["", "['x']", "[['y', 'x']]"])
    early = chosen if not on and dice.chance(0.3) else ""
    text += f"GPU.groupby({by}){early}" if by else f"{early}GPU"
    text += f".resample({_spelled(**options, **({'on': 't'} if on else {}))})"
    name, other = dice.pick(_REDUCTIONS.split()), dice.pick(["max", "count", "mean"])
    calls = [f"{name}()"] * 5 + ["ohlc()", "ohlc()", "quantile(0.25)", "sum(min_count=2)"]
    calls += [f"agg('{name}')", f"agg(['{name}', '{other}'])", "first(skipna=False)"]
    calls += [dice.pick(["agg(lambda s: s.count() + 1)", "transform('max')", "agg('ohlc')"])]
    if chosen != "['x']":
        calls += [f"agg({{'y': '{name}', 'x': ['{other}']}})", f"agg(a=('x', '{name}'))"]
    text += f"{'' if early else chosen}.{dice.pick(calls)}"
    return (
        frame,
        None,
        f"rows{text}" + dice.pick(["", "", ".reset_index()", ".unstack(0)" * len(by[:1])]),
    )


def _as_of(dice, size):
    kind, others = (
        dice.pick(["time"] * 3 + ["int64", "float64", "int8", "uint64", "Int64"]),
        dice.size(),
    )
    total, step = size + others, dice.pick([1, 900])
    pool = _times(dice, total, step) if kind == "time" else frames.column(dice, kind, total)
    pool = pool.fillna(pool.dropna().iloc[0]) if pool.notna().any() and dice.chance(0.95) else pool
    keys = {n: _key(dice, dice.pick(_KEYS), total, dice.pick([1, 3, 40, total + 1])) for n in "kj"}
    both = _frame(dice, total, _PAYLOADS, t=pool, **keys)
    left, right = (
        side.sort_values("t", kind="stable") if dice.chance(0.97) else side
        for side in (both.iloc[:size], both.iloc[size:])
    )
    spans = (
        [pd.Timedelta(seconds=step * n) for n in (0, 1, 2.5)] if kind == "time" else [0, 1, 7, 0.5]
    )
    options = {"direction": dice.pick(["backward", "forward", "nearest"])}
    options |= dice.options(tolerance=spans, allow_exact_matches=[False], suffixes=[("", "_r")])
    options |= dice.pick([{}, {"by": "k"}, {"by": ["k", "j"]}, {"left_by": "k", "right_by": "k"}])
    sides = dice.pick(
        [
            *["rowsGPU, other, on='t'"] * 3,
            "rowsGPU, other.rename(columns={'t': 'u'}), left_on='t', right_on='u'",
            "rowsGPU, other.set_index('t'), left_on='t', right_index=True",
            "rows.set_index('t')GPU, other.set_index('t'), left_index=True, right_index=True",
        ]
    )
    after = dice.pick(
        ["", "", ".iloc[:, -1]", ".head(7)", ".pipe(lambda d: d[d[d.columns[-1]] > 3])"]
    )
    return left, right, f"lib.merge_asof({sides.replace('GPU', '')}, {_spelled(**options)}){after}"


def _joining(dice, size):
    total = size + min(dice.size(), 300)
    both = _frame(dice, total, _PAYLOADS, k=_key(dice, dice.pick(_KEYS), total, total + 1))
    options = dice.options(how=["inner", "right", "outer"], sort=[True], validate=["m:1"])
    left, on = dice.pick([("rows", {"on": "k"}), ("rows.set_index('k')", {}), ("rows", {})])
    right = "other.set_index('k')" if on or left != "rows" else "other"
    right += dice.pick([".add_suffix('2')", "['x'].rename('z')", ""])
    options |= {"rsuffix": "_r"} if dice.chance(0.7) else {}
    text = f"{left}GPU.join({right}, {_spelled(**on, **options)})"
    return both.iloc[:size].head(3000), both.iloc[size:], text


def _concatenating(dice, size):
    frame = _frame(dice, size, _PAYLOADS, k=_key(dice, dice.pick(_KEYS), size, 5))
    other = frame.iloc[::-2] if dice.chance(0.7) else _frame(dice, dice.size(), _VALUES, k=0)
    if dice.chance(0.3):
        parts = [
            "rows",
            "rows[['y', 'k']]",
            "rows.x",
            "(rows.row * 2)",
            "other",
            "rows.row.rename(None)",
        ]
        options = {"axis": 1}
    else:
        parts = [
            "rows",
            "other",
            "rows.head(2)",
            "other[other.row > 2]",
            "rows[['row', 'y', 'x', 'k']]",
        ]
        parts = ["rows.x", "other.x", "rows.y", "rows.row"] if dice.chance(0.25) else parts
        options = dice.options(join=["inner"], sort=[False])
    options |= {"ignore_index": True} if dice.chance() else {}
    listed = ", ".join(dice.pick(parts) for _ in range(dice.between(1, 5)))
    after = dice.pick(["", "", ".head(9)", ".count()", ".reset_index(drop=True)"])
    return frame, other, f"lib.concat([{listed}], {_spelled(**options)}){after}"


def _pivoting(dice, size):
    size, counts = (
        min(size, 30_000),
        {"k": dice.pick([1, 4, 300]), "j": dice.pick([1, 3, 20]), "i": 3},
    )
    keys = {name: _key(dice, dice.pick(_KEYS), size, count) for name, count in counts.items()}
    frame = _frame(dice, size, _VALUES if dice.chance(0.7) else _PAYLOADS, **keys)
    index, columns = dice.pick([("k", "j"), ("k", "j"), (["k", "i"], "j"), ("k", ["j", "i"])])
    every, name = [*np.append(index, columns).tolist()], dice.pick(_REDUCTIONS.split())
    values = dice.pick([{"values": "x"}, {"values": "x"}, {"values": ["y", "x"]}, {}])
    fill = dice.options(fill_value=[0, 0, -1, 0.5])
    rows = f"rows[{[*every, 'x', 'y']}]"
    distinct = rows + f".drop_duplicates({every})" * dice.chance(0.95)
    functions = [name, name, name, [name, "count"], {"x": name}, {"x": [name, "max"]}]
    table = _spelled(index=index, aggfunc=dice.pick(functions), **values, **fill)
    table += dice.pick([f", columns={columns!r}"] * 5 + [""]) + dice.pick(
        ["", "", ", observed=False"]
    )
    level = _spelled(level=dice.pick([-1, 0, columns, "j"]), **fill)
    crossed = dice.options(normalize=[True, "index", "columns"])
    texts = [
        *[f"{rows}GPU.pivot_table({table})"] * 2,
        f"lib.pivot_table({rows}, {table})",
        f"{distinct}GPU.pivot({_spelled(index=index, columns=columns, **values)})",
        f"lib.pivot({distinct}, {_spelled(index=index, columns=columns, **values)})",
        f"{distinct}.set_index({every}){dice.pick(['', '.x', '.iloc[1::2]'])}GPU.unstack({level})",
        f"{rows}.groupby({every}){dice.pick(['', '.x'])}.{name}()GPU.unstack({level})",
        f"lib.crosstab(rows.k, rows.j, {_spelled(**crossed)})",
        f"lib.crosstab(rows.k, rows.j.rename(None), rows.x, aggfunc='{name}')",
    ]
    return frame, None, dice.pick(texts)


def _melting(dice, size):
    frame = _frame(
        dice, size, dice.pick([_VALUES, _PAYLOADS]), k=_key(dice, dice.pick(_KEYS), size, 5)
    )
    frame["z"] = frame.x.iloc[::-1].array
    options = {"id_vars": dice.pick(["k", ["row", "k"], ["k", "y"], None])}
    options |= {"value_vars": dice.pick([["x", "z"], ["z", "x"], ["x", "y", "row"], "x", None])}
    options |= dice.options(
        var_name=["what", "k"], value_name=["amount", "x"], ignore_index=[False]
    )
    call = dice.pick(["rowsGPU.melt(", "lib.melt(rows, "]) + _spelled(**options) + ")"
    return frame, None, call + dice.pick(["", "", ".dropna()", ".iloc[:, -2].value_counts()"])


def _encoding(dice, size):
    size = min(size, 30_000)
    keys = {name: _key(dice, dice.pick(_KEYS), size, dice.pick([1, 3, 150])) for name in "kj"}
    options = dice.options(prefix=["p"], prefix_sep=["="], dummy_na=[True], drop_first=[True])
    options |= dice.options(dtype=["int8", "float64", "Int64"])
    data = dice.pick(
        ["rows.k", "rows", "rows, columns=['j']", "rows[['k', 'j']], columns=['j', 'k']"]
    )
    return (
        _frame(dice, size, _VALUES, **keys),
        None,
        f"lib.get_dummies({data}, {_spelled(**options)})",
    )


def _summing_up(dice, size):
    frame = _frame(dice, size, _VALUES if dice.chance(0.7) else _PAYLOADS)
    ways = ["linear", "lower", "higher", "nearest", "midpoint"]
    quantile = _spelled(**dice.options(q=[0, 0.3, 1, [0.9, 0.5], [0.25]], interpolation=ways))
    percentiles = _spelled(**dice.options(percentiles=[[0.9, 0.1], [0.5], []]))
    whole = dice.pick(["sum", "mean", "min", "max", "count", "median", "std", "var", "any", "all"])
    some, pairwise = dice.pick(["rows", "rows.x"]), dice.pick(["corr", "cov"])
    least = _spelled(**dice.options(min_periods=[3, 50]))
    texts = [
        *[f"{some}GPU.describe({percentiles})"] * 2,
        *[f"{some}GPU.quantile({quantile})"] * 2,
        f"{some}GPU.{whole}()",
        f"rowsGPU.{pairwise}(numeric_only={dice.chance()}, {least})",
        f"rows.xGPU.{pairwise}(rows.y, {least})",
    ]
    return frame, None, dice.pick(texts)


def _leeway(frame, text):
    if not any(name in text for name in _ROUNDING):
        return EXACT
    is_narrow = any(dtype == np.float32 for dtype in frame.dtypes)
    error = 2e-5 if is_narrow else 1e-11

    def judge(row, column, got, want):
        # A product of many values may leave the range of floats on the way.
        if "prod" not in text or all(1e-30 < abs(each) < 1e30 for each in (got, want)):
            assert math.isclose(got, want, rel_tol=error, abs_tol=error), f"{got} is not {want}"

    return Leeway(judge, signed=False, times_round=True)


def _write(result):
    """Change each column, which must not reach the source."""
    for at in range(min(result.shape[1], 8)) if result.ndim == 2 else [None]:
        first, last = (0, -1) if at is None else ((0, at), (-1, at))
        result.iloc[first] = result.iloc[last]


def reshapes(case):
    dice = case.dice
    makers = [*[_resampling] * 4, *[_as_of, _pivoting] * 3, *[_summing_up, _concatenating] * 2]
    frame, other, text = dice.pick([*makers, _joining, _melting, _encoding])(dice, dice.height())
    case.tell(steps.brief(frame), f" and {steps.brief(other)}" * (other is not None), ": ", text)
    before = frame.copy()

    def made(rows, other, lib, gpu=""):
        names = {"rows": rows, "other": other, "lib": lib, "Timedelta": pd.Timedelta}
        result = eval(text.replace("GPU", gpu), names)  # noqa: S307
        return result.collect() if isinstance(result, gpuops.accessors.LazyFrame) else result

    if dice.chance(0.4):
        got, rows = outcome(made, frame, other, gpuops.accessors, ".gpu"), frame
    else:
        case.tell(", where rows is the frame")
        plan, rows = source(case, frame, dice.pick(["frame", "frame", "frame", "table", "file"]))
        if dice.chance(0.3):
            case.tell(" and filtered")
            plan, rows = (each[each.row % 5 != 1] for each in (plan, rows))
        plan = plan.persist() if dice.chance(0.1) else plan
        right = other.gpu.lazy() if other is not None and dice.chance() else other
        got = outcome(made, plan, right, gpuops.accessors)
    want = outcome(made, rows, other, pd)
    if isinstance(want, _CRASHES) and not isinstance(got, Exception):
        raise NoOracleError
    if isinstance(want, pd.DataFrame) and isinstance(outcome(lambda: want.dtypes), KeyError):
        raise NoOracleError  # pandas has filled nullable integers with a float.
    assert_same_outcome(got, want, lambda *both: assert_same(*both, _leeway(frame, text)))
    if isinstance(got, pd.DataFrame | pd.Series) and not isinstance(
        outcome(_write, want), Exception
    ):
        _write(got)
    assert_same(frame, before)

"""Random functions of a group, in `agg`, `transform`, `apply` and `filter`.

The numbers are small multiples of a quarter, whose sums are exact in any order. What does round
differently, such as a variance, only goes on through steps that cannot magnify the difference.
"""

import math

import numpy as np
import pandas as pd

from tests.fuzz import crashes, frames, steps
from tests.fuzz.equality import Leeway, assert_same
from tests.fuzz.outcomes import NoOracleError, assert_same_outcome, outcome
from tests.fuzz.pandas_cases import source

_MOST_CALLS = 600  # of a function by pandas
_KINDS = [*["float64"] * 8, *["int64"] * 4, "float32", "int8", "int32", "uint8", "uint64", "bool"]
_KINDS += ["Int64", "Float64", "M8[s]", "m8[us]", "zoned", "str", "object", "category"]
# In these, {r} is rows that sum exactly, {m} a mask, {v} a single value and {c} a constant.
_EXACT_ROWS = [
    *["{r} + {r}", "{r} - {c}", "{c} * {r}", "-{r}", "abs({r})", "{r} - {r}.min()", "{r} % 3"],
    *["{r}.shift()", "{r}.shift(-2, fill_value=0)", "{r}.diff()", "{r}.cumsum()", "{r}.cummax()"],
    *["{r}.ffill()", "{r}.bfill(limit=1)", "{r}.fillna({r}.median())", "{r}.fillna(0)"],
    *["{r}.where({m})", "{r}.mask({m}, {r}.max())", "{r}.clip({r}.median(), {c})", "{m}.cumsum()"],
    *["{r}.rank()", "{r}.rank(method='dense', ascending=False)", "{m}.astype(int)", "{r}.round()"],
    *["{r}.astype(float)", "np.maximum({r}, {r}.median())", "{r} - {r}.iloc[0]", "{r} + len({s})"],
    *["{r}.rolling(3).sum()", "{r}.rolling(4, min_periods=1, closed='left').max()"],
    *["{r}.expanding().median()", "({r} - {r}.min()).dt.days", "{r}.sub({r}.count())"],
]
_MASKS = [
    *["{r} > {c}", "{r} >= {v}", "{r} != {r}.shift()", "{r}.isna()", "{r} == {r}.max()"],
    *["({r} < {c}) | {r}.notna()", "~{r}.between(0, {v})", "{r}.isin([1, 2])"],
    "{r}.str.startswith('k')",
]
_REDUCTIONS = ["sum()", "mean()", "min()", "max()", "median()", "count()", "nunique()", "size"]
_REDUCTIONS += ["sum(min_count=2)", "max(skipna=False)", "iloc[0]", "iloc[-1]", "shape[0]"]
_VALUES = [
    *["{r}.{reduction}"] * 8,
    *["{s}[{m}].{reduction}", "{m}.{reduction}", "{r}.dropna().{reduction}", "len({s}[{m}])"],
    *["{r}.tail(2).{reduction}", "{v} - {v}", "{v} / {v}", "{v} * {c}", "{c} // {v}", "abs({v})"],
    *["len({s})", "np.mean({r})", "np.median({r})", "float({v})", "round({v}, 1)", "np.sqrt({v})"],
    *["({r} * {r}).sum() / {r}.sum()", "np.average({r}, weights={r})", "{r}.max() - {r}.min()"],
]
_VALUES += ["{r}.nlargest(2).{reduction}", "{r}.sort_values(kind='stable').{reduction}"]
_VALUES += ["({r}.max() - {r}.min()).total_seconds()", "({r}.iloc[-1] - {r}.iloc[0]).days"]
_SOME_ROWS = ["[{m}]", ".head(2)", ".tail(1)", ".loc[{m}]"]
_OF_SERIES = [*_SOME_ROWS, ".dropna()", ".nsmallest(2)", ".sort_values(kind='stable').tail(2)"]
_OF_FRAMES = [
    *[*_SOME_ROWS, "[['y']]", ".nlargest(2, 'x')", ".sort_values('y', kind='stable')", "[{m}].x"],
    ".sort_values('x', ascending=False, kind='stable').head(3)[['y', 'x']]",
    *[".assign(z={r}, x={v})", ".assign(z={m}).tail(2)", ".assign(z={r})[['z', 'x']]"],
]
_TESTS = ["{v} > {c}", "len({s}) > 2", "{m}.any()", "{m}.all()", "({v} > 0) & ({v} != {v})"]
_ROWS = [
    *["{r}", "{r}", "{m}", "{r} - {v}", "{r} / {v}", "{v} - {r}", "{r}.pct_change()"],
    *["{r}.shift().rolling(3, min_periods=1).mean()", "np.where({m}, {r}, {v})"],
    *["{r}.fillna({v})", "{r}.rank(pct=True)"],
]
_EARLIER = ["", "", "head(700).", "dropna(subset='x').", "assign(y=lambda d: d.y.shift())."]
_CLOSE_VALUES = ["{r}.std()", "{r}.var(ddof=0)", "{r}.sem()", "np.std({r})", "{r}.std() / {v}"]
_CLOSE_VALUES += ["abs({r}).quantile(0.3)", "abs({r} - {r}.mean()).mean()", "{r}.corr({r}) + 3"]
_CLOSE_ROWS = ["({r} - {r}.mean()) / {r}.std()", "abs({r}).ewm(span=4).mean()"]


class _Writer:
    """Spells the body of a function of `g`, given how to spell each of its columns."""

    def __init__(self, dice, columns):
        self.dice, self.columns, self.is_close = dice, columns, False

    def value(self):
        return self._either(["{v}"], _CLOSE_VALUES)

    def rows(self):
        return self._either(_ROWS, _CLOSE_ROWS)

    def some_rows(self):
        return self._spell(
            [f"g{form}" for form in (_OF_FRAMES if self.columns[1:] else _OF_SERIES)], 1
        )

    def test(self):
        return self._spell(_TESTS, 2)

    def _either(self, exact, close):
        is_close = self.dice.chance(0.2)
        self.is_close |= is_close
        return self._spell(close if is_close else exact, 2)

    def _spell(self, forms, depth):
        dice, text = self.dice, self.dice.pick(forms)

        def nests():
            return depth > 0 and dice.chance(0.25)

        parts = {
            "{s}": lambda: dice.pick(self.columns),
            "{r}": lambda: self._spell(_EXACT_ROWS if nests() else ["{s}"], depth - 1),
            "{m}": lambda: self._spell(_MASKS, depth - 1),
            "{v}": lambda: self._spell(_VALUES if depth > 0 else _VALUES[:1], depth - 1),
            "{c}": lambda: dice.pick(["0", "1", "2", "3", "0.5", "LIMIT"]),
            "{reduction}": lambda: dice.pick(_REDUCTIONS),
        }
        for hole, fill in parts.items():
            while hole in text:
                text = text.replace(hole, fill(), 1)
        return text if text in self.columns else f"({text})"


def numbers(dice, kind, size):
    """A Series of small multiples of a quarter, or for other kinds any values."""
    if kind in ("bool", "M8[s]", "m8[us]", "zoned", "str", "object", "category"):
        return frames.column(dice, kind, size)
    lowest = 0 if kind.startswith("u") else -dice.pick([0, 3, 30])
    values = pd.Series(dice.spread(dice.random.integers(lowest, 40, dice.variety(size)), size))
    values = (values / 4 if "loat" in kind else values).astype(kind)
    return values.mask(dice.gaps(size)) if kind[0] in "fIF" else values


def keyed_frame(dice, size, make):
    """A frame with the keys `k` and `l`, the columns that `make` gives, and any index."""
    keys = {
        name: frames.column(dice, dice.pick(["int64", dice.pick(frames.KEYS)]), size)
        for name in "kl"
    }
    frame = pd.DataFrame(keys | make())
    return frame.set_axis(frames.frame(dice, size).index) if dice.chance(0.4) else frame


def grouping(dice):
    """The text of a `groupby` of such a frame."""
    options = dice.options(sort=[False], dropna=[False])
    options |= (
        dice.options(as_index=[False], observed=[False], group_keys=[False])
        if dice.chance(0.4)
        else {}
    )
    keywords = "".join(f", {name}={value}" for name, value in options.items())
    return f"groupby({dice.pick(['k', 'k', ['k'], ['k', 'l']])!r}{keywords})"


def functions(case):
    dice, size = case.dice, case.dice.height()
    kinds = {name: dice.pick(_KINDS) for name in "xy"}
    frame = keyed_frame(dice, size, lambda: {n: numbers(dice, k, size) for n, k in kinds.items()})
    is_narrow, groups = (
        "float32" in kinds.values(),
        (frame.k.nunique() + 1) * (frame.l.nunique() + 1),
    )
    if groups > _MOST_CALLS or (is_narrow and size > _MOST_CALLS):  # whose sums would round
        frame = frame.iloc[:_MOST_CALLS]
    frame.attrs = {"from": "fuzz"} if dice.chance(0.03) else {}
    of_series, of_frames = _Writer(dice, ["g"]), _Writer(dice, ["g.x", "g['y']"])
    text = grouping(dice) + _call(dice, of_series, of_frames)

    def judge(row, column, got, want):
        assert math.isclose(got, want, rel_tol=1e-5 if is_narrow else 1e-11), f"{got}, not {want}"

    is_close = of_series.is_close or of_frames.is_close
    check(case, frame, text, Leeway(judge if is_close else None, signed=False))


def evaluated(text, frame):
    scope = {"np": np, "pd": pd, "frame": frame, "LIMIT": np.float64(1.5)}
    return eval(f"frame.{text}", scope)  # noqa: S307 (the text is the fuzzer's own)


def check(case, frame, text, leeway):
    """Hold the calls that `text` spells against pandas: eagerly, or among a pipeline's steps."""
    dice, before = case.dice, frame.copy()
    case.tell(steps.brief(frame))
    if dice.chance(0.4):
        case.tell(f".gpu.{text}")
        got, want = (outcome(evaluated, text, each) for each in (frame.gpu, frame))
    else:
        kind = dice.pick(["frame", "frame", "table", "file"])
        plan, rows = source(case, frame, kind) if frame.ndim == 2 else (frame.gpu.lazy(), frame)
        earlier = dice.pick(_EARLIER) if frame.ndim == 2 and not leeway.judge else ""
        text = earlier + text + dice.pick(["", "", ".head(900)", ".reset_index(drop=True)"])
        case.tell(f".{text}")
        got, want = outcome(evaluated, f"{text}.collect()", plan), outcome(evaluated, text, rows)
    crashes.skip_if_both_crash(got, want)
    if crashes.is_crash(want) and not isinstance(got, Exception):
        raise NoOracleError
    assert_same_outcome(got, want, lambda *both: assert_same(*both, leeway))
    assert_same(frame, before)


def _call(dice, series, table):
    def reducing():
        return dice.pick([f"lambda g: {series.value()}"] * 8 + ["len", "np.max", "'count'"])

    def record():
        return f"pd.Series({{'a': {table.value()}, 'b': {table.value()}}})"

    def any_of(writer):
        return dice.pick([writer.rows, writer.rows, writer.value])()

    calls = [
        lambda: f".x.agg({reducing()})",
        lambda: f"[['x', 'y']].agg({reducing()})",
        lambda: f".x.agg([{reducing()}, {reducing()}])",
        lambda: f".agg({{'y': [{reducing()}, 'size'], 'x': {reducing()}}})",
        lambda: f".agg(a=('x', {reducing()}), b=pd.NamedAgg('y', {reducing()}))",
        *[lambda: f".x.transform(lambda g: {any_of(series)})"] * 4,
        lambda: f"[['x', 'y']].transform(lambda g: {any_of(series)})",
        lambda: f".x.apply(lambda g: {any_of(series)})",
        *[lambda: f".apply(lambda g: {any_of(table)})"] * 2,
        lambda: f"[['y', 'x']].apply(lambda g: {record()})",
        lambda: f".x.apply(lambda g: {series.some_rows()})",
        *[lambda: f".apply(lambda g: {table.some_rows()})"] * 2,
        lambda: f".x.filter(lambda g: {series.test()})",
        lambda: f"{dice.pick(['', [['x', 'y']]])}.filter(lambda g: {table.test()})",
    ]
    return dice.pick(calls)()

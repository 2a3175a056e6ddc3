"""Random calls that suit a frame, a Series or a groupby."""

import dataclasses
import reprlib

import numpy as np
import pandas as pd

from tests.fuzz import frames, queries
from tests.fuzz.outcomes import outcome

BOTH = [True, False]
_KEEP = ["first", "last", False]
_RANKS = {
    "method": ["average", "min", "max", "first", "dense"],
    "ascending": BOTH,
    "na_option": ["keep", "top", "bottom"],
    "pct": BOTH,
}
_SORTS = {"na_position": ["first", "last"], "ignore_index": BOTH}
_LENIENCY = {"min_count": [1, 3], "skipna": [False]}
_INTERPOLATIONS = ["linear", "lower", "higher", "nearest", "midpoint"]
_REDUCTIONS = {
    **{name: {} for name in ["count", "size"]},
    **dict.fromkeys(["first", "last", "min", "max", "sum", "prod"], _LENIENCY),
    **{name: {"skipna": [False]} for name in ["idxmin", "idxmax", "mean", "median", "any", "all"]},
    **{name: {"ddof": [0, 2], "skipna": [False]} for name in ["var", "std", "sem"]},
    "nunique": {"dropna": [False]},
    "quantile": {"q": [0, 0.3, 1, [0.75, 0.5]], "interpolation": _INTERPOLATIONS},
}
_WINDOWS = {
    **{name: {"skipna": [False]} for name in ["cumsum", "cumprod", "cummin", "cummax"]},
    **{name: {"ascending": [False]} for name in ["cumcount", "ngroup"]},
    **{name: {"periods": [0, 2, -1, -40]} for name in ["shift", "diff"]},
    **{name: {"limit": [1, 3]} for name in ["ffill", "bfill"]},
    **{name: {"n": [0, 1, -2]} for name in ["head", "tail"]},
    "rank": _RANKS,
}
_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxother = 300, 200


@dataclasses.dataclass(frozen=True)
class Step:
    """Methods called one after another, such as `groupby`, `__getitem__` and `sum`.

    Attributes:
        calls: Each method's name, arguments and keywords.
        computes: The functions by which it makes new values.
        inputs: The Series that they are applied to.
    """

    calls: tuple = ()
    computes: tuple = ()
    inputs: tuple = ()

    def then(self, name, /, *args, **kwargs):
        return dataclasses.replace(self, calls=(*self.calls, (name, args, kwargs)))

    def computing(self, names, obj):
        inputs = [obj] if obj.ndim == 1 else [values for _, values in obj.items()]
        return dataclasses.replace(self, computes=tuple(names), inputs=tuple(inputs))

    def __call__(self, obj):
        for name, args, kwargs in self.calls:
            obj = getattr(obj, name)(*args, **kwargs)
        return obj

    def in_pandas(self, obj):
        """Apply it to a plain pandas object, whose `filter` takes no mask."""
        name, args, _ = self.calls[0]
        return obj[args[0]] if name == "filter" else self(obj)

    def __str__(self):
        def spelled(name, args, kwargs):
            words = [*map(brief, args), *(f"{key}={brief(each)}" for key, each in kwargs.items())]
            return f"[{words[0]}]" if name == "__getitem__" else f".{name}({', '.join(words)})"

        return "".join(spelled(*each) for each in self.calls)


def brief(value):
    """Describe an argument within one line."""
    if isinstance(value, pd.DataFrame):
        dtypes = " ".join(f"{label}:{dtype}" for label, dtype in value.dtypes.items())
        return f"<{len(value)} rows, {type(value.index).__name__}, {dtypes}>"
    if isinstance(value, pd.Series | np.ndarray | pd.api.extensions.ExtensionArray):
        return f"<{len(value)} of {value.dtype}>"
    return " ".join(_SHORT.repr(value).split())


call = Step().then


def draw(dice, obj, is_lazy):
    """A step for a DataFrame or a Series."""
    makers = [_sort, _sort_index, _top, _mask, _distinct, _counts, _whole, _grouped, _grouped]
    if obj.ndim == 2:
        makers += [_sort, _query, _query, _eval, _dropna, _merge, _merge, _columns]
        makers += [_grouped] * 4
    if is_lazy:
        makers += [_head, _reset_index, _total] + [_assign, _fill, _cast] * (obj.ndim == 2)
    return dice.pick(makers)(dice, obj)


def _sort(dice, obj):
    options = dice.options(**_SORTS, ascending=[False]) | {"kind": "stable"}
    if obj.ndim == 1:
        return call("sort_values", **options)
    by = dice.some(_keys(obj))
    if dice.chance():
        options["ascending"] = [dice.chance() for _ in by]
    return call("sort_values", by, **options)


def _keys(obj):
    levels = [name for name in obj.index.names if name is not None]
    return [*obj.columns, *levels] if obj.ndim == 2 else levels


def _sort_index(dice, obj):
    levels = {"level": [0, 1, [1, 0]], "sort_remaining": BOTH} if obj.index.nlevels > 1 else {}
    return call("sort_index", kind="stable", **dice.options(**_SORTS, **levels, ascending=[False]))


def _top(dice, obj):
    columns = [dice.some(obj.columns, 2)] if obj.ndim == 2 else []
    name, count = dice.pick(["nlargest", "nsmallest"]), dice.pick([0, 1, 3, 50, len(obj)])
    return call(name, count, *columns, **dice.options(keep=["last", "all"]))


def _mask(dice, obj):
    mask = frames.column(dice, dice.pick(["bool", "boolean"]), len(obj)).set_axis(obj.index)
    return call("filter", mask.to_numpy(bool, na_value=False) if dice.chance() else mask)


def _distinct(dice, obj):
    subset = {"subset": dice.some(obj.columns)} if obj.ndim == 2 and dice.chance(0.9) else {}
    if dice.chance(0.3):
        return call("duplicated", **subset, **dice.options(keep=_KEEP))
    return call("drop_duplicates", **subset, **dice.options(keep=_KEEP, ignore_index=BOTH))


def _counts(dice, obj):
    subset = {"subset": dice.some(obj.columns, 2)} if obj.ndim == 2 else {}
    options = dice.options(normalize=BOTH, sort=[False], ascending=BOTH, dropna=[False])
    return call("value_counts", **subset, **options)


def _whole(dice, obj):
    first = obj.head(3) if obj.ndim == 1 else obj.iloc[:3, 0]
    # Among objects, a NumPy NaN matches only itself, and each run makes one of its own.
    members = [np.nan if isinstance(x, np.floating) and np.isnan(x) else x for x in first.tolist()]
    steps = [
        call("rank", **dice.options(**_RANKS)),
        call("nunique", **dice.options(dropna=[False])),
        call("isin", members),
        call("dropna"),
    ]
    if obj.ndim == 1:
        steps += [call("unique"), call("argsort", kind="stable")]
        steps += [call("factorize", **dice.options(sort=[True], use_na_sentinel=[False]))]
    return dice.pick(steps)


def _query(dice, frame):
    variables = {}
    return call("query", queries.condition(dice, frame, variables), local_dict=variables)


def _eval(dice, frame):
    variables = {}
    text = queries.number(dice, frame)
    text = queries.condition(dice, frame, variables) if dice.chance(0.3) else text
    text = dice.pick(["", "x = ", "x = ", "a = "]) + text
    return call("eval", text, local_dict=variables).computing(["eval"], frame)


def _dropna(dice, frame):
    rule = dice.pick([{}, {"how": "all"}, {"thresh": 2}])
    return call("dropna", **rule, **dice.options(subset=[dice.some(frame)], ignore_index=BOTH))


def _columns(dice, frame):
    return call("__getitem__", dice.pick(frame) if dice.chance(0.8) else dice.some(frame, 4))


def _merge(dice, frame):
    on = dice.some(frame.columns, 2)
    rows = dice.random.integers(len(frame) or 1, size=min(dice.size(), 2 * len(frame)))
    right = frame[on].take(rows).reset_index(drop=True)
    if dice.chance(0.3):
        kind = dice.pick(frames.NUMBERS) if right[on[0]].dtype.kind in "iuf" else "str"
        right[on[0]] = frames.column(dice, kind, len(right))
    right[dice.pick(["a", "r"])] = frames.column(dice, dice.pick(frames.KEYS), len(right))
    if len(frame) * len(right) > 200_000:
        right = right.drop_duplicates(on)
    how = dice.pick(["inner", "inner", "left", "left", "right", "outer", "left_anti", "right_anti"])
    options = dice.options(sort=[True], indicator=[True])
    # pandas 3.0 overflows where it tries two huge integers as a range.
    if dice.chance(0.2) and isinstance(indexed := outcome(right.set_index, on), pd.DataFrame):
        return call("merge", indexed, how, left_on=on, right_index=True, **options)
    if dice.chance(0.15):
        renamed = {label: f"{label}2" for label in on}
        keys = {"left_on": on, "right_on": [*renamed.values()]}
        return call("merge", right.rename(columns=renamed), how, **keys, **options)
    if dice.chance(0.1) and len(frame) < 500:
        right = right.set_axis(frame.index.take(rows[: len(right)]))
        return call("merge", right, how, left_index=True, right_index=True, **options)
    return call("merge", right, how, on=on, **options)


def _grouped(dice, obj):
    options = dice.options(sort=[False], dropna=[False])
    if len(obj) < 100:
        options |= dice.options(observed=[False])
    if obj.ndim == 1:
        by = frames.column(dice, dice.pick(frames.KEYS), len(obj)).set_axis(obj.index)
        keys = {"level": 0} if dice.chance(0.3) else {"by": by}
        return _of_groups(dice, call("groupby", **keys, **options), obj)
    by = dice.some(_keys(obj), dice.pick([1, 2, 3]))
    rest = [label for label in obj if label not in by] or list(obj)
    if by[0] in queries.names(obj, "M") and dice.chance():
        by[0] = pd.Grouper(key=by[0], freq=dice.pick(["MS", "YE", "W", "30D"]))
    grouped = call("groupby", by, **options, **dice.options(as_index=[False]))
    if dice.chance(0.25):
        pairs = [(dice.pick(rest), name) for name in dice.some(_REDUCTIONS, 4)]
        step = grouped.then("agg", **{f"{name}_": (label, name) for label, name in pairs})
        return step.computing([name for _, name in pairs], obj[[label for label, _ in pairs]])
    if dice.chance(0.15):
        return _of_groups(dice, grouped, obj[rest])
    chosen = dice.pick(rest) if dice.chance(0.6) else dice.some(rest)
    return _of_groups(dice, grouped.then("__getitem__", chosen), obj[chosen])


def _of_groups(dice, grouped, values):
    table = dice.pick([_REDUCTIONS, _REDUCTIONS, _WINDOWS])
    name = dice.pick(table)
    step = grouped.then(name, **dice.options(**table[name]))
    if dice.chance(0.1) and name not in ("head", "tail"):
        step = grouped.then("transform", name)
    elif dice.chance(0.06):
        names = dice.some(_REDUCTIONS)
        return grouped.then("agg", names).computing(names, values)
    elif dice.chance(0.06):
        name, options = dice.pick(["sum", "mean", "min", "max", "count"]), {"min_periods": [0, 1]}
        window = dice.pick([1, 2, 3, 12])
        step = grouped.then("rolling", window, **dice.options(**options, center=BOTH)).then(name)
    elif dice.chance(0.04):
        return grouped.then("nth", dice.pick([0, 1, -1, [0, -2], slice(1, None)]))
    elif dice.chance(0.08) and values.ndim == 1 and len(values) < 500:
        return grouped.then(dice.pick(["nlargest", "nsmallest"]), 2, **dice.options(keep=["last"]))
    elif dice.chance(0.08) and values.ndim == 2 and len(values) < 500:
        name = "cov"
        step = grouped.then(name)
    return step.computing([name], values)


def _head(dice, obj):
    return call("head", dice.pick([0, 1, 5, 700, -3]))


def _reset_index(dice, obj):
    return call("reset_index", drop=dice.chance())


def _total(dice, obj):
    name = dice.pick(["sum", "mean", "min", "max", "count", "std", "median", "any", "all"])
    chosen = dice.pick(obj) if dice.chance(0.7) and obj.ndim == 2 else None
    step, values = (Step(), obj) if chosen is None else (call("__getitem__", chosen), obj[chosen])
    options = {} if name == "count" else dice.options(skipna=[False])
    return step.then(name, **options).computing([name], values)


def _assign(dice, frame):
    left, right = (pd.col(dice.pick(queries.names(frame, "iufb") or ["a"])) for _ in range(2))
    value = dice.pick([left + right, left * 2.5, 1 - left, left / right, left > right, left, 7])
    return call("assign", **{dice.pick("abx"): value}).computing(["eval"], frame)


def _fill(dice, frame):
    label = dice.pick(frame)
    return call("fillna", {label: dice.pick([*frame[label].dropna().head(1), 0])})


def _cast(dice, frame):
    label = dice.pick(queries.names(frame, "iufb") or frame)
    return call("astype", {label: dice.pick(["float64", "float32", "int64", "Int64", "bool"])})

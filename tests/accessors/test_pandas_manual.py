"""The tables of docs/pandas.md and docs/native.md list what runs natively: no more and no less."""

import inspect
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors.pandas import methods  # noqa: F401 (registers them)
from gpuops.accessors.pandas.expressions.functions import FUNCTIONS, PROPERTIES
from gpuops.accessors.pandas.frames import quirks
from gpuops.accessors.pandas.registry import (
    EXPONENTIAL,
    FRAMES,
    GROUPS,
    METHODS,
    ROLLING,
    WINDOWS,
    window_method,
)
from tests import native_tables

from .samples import PAYLOADS

pytestmark = [pytest.mark.host_only, pytest.mark.filterwarnings("ignore:The inplace keyword")]

MANUAL = (Path(__file__).parents[2] / "docs" / "pandas.md").read_text()
OWNERS = {
    "DataFrame and Series": FRAMES,
    "After `groupby`": GROUPS,
    "After `resample`": ("Resampler",),
    "After `rolling` and `expanding`": ROLLING,
    "After `ewm`": EXPONENTIAL,
}
ROWS = 10
# Ours, and what pandas raises for values that it does not take either.
REFUSALS = gpuops.UnsupportedError, TypeError, ValueError, NotImplementedError, pd.errors.DataError
REFUSALS += (ZeroDivisionError,)
POOLS = {
    "bool": PAYLOADS["bool"],
    "integers": PAYLOADS["int64"],
    "floats": PAYLOADS["float64"],
    "datetimes": PAYLOADS["datetime"],
    "timedeltas": PAYLOADS["timedelta"],
    "periods": PAYLOADS["period"],
    "categories": PAYLOADS["category"],
    "ordered categories": PAYLOADS["ordered"],
    "strings": PAYLOADS["str"],
    "decimals": PAYLOADS["decimal"],
    "objects": pd.Series([Fraction(1, 2), Fraction(1, 3)]),
}
# A value other than the default for each argument, and those that a method cannot do without.
ARGUMENTS = {
    **dict.fromkeys(["ascending", "dropna", "skipna", "sort_remaining", "as_index"], False),
    **dict.fromkeys(["observed", "use_na_sentinel"], False),
    **dict.fromkeys(["ignore_index", "inplace", "numeric_only", "pct", "normalize", "sort"], True),
    **dict.fromkeys(["center", "indicator", "left_index", "right_index"], True),
    **dict.fromkeys(["by", "columns", "subset", "on", "left_on", "right_on"], "v"),
    **dict.fromkeys(["n", "min_count", "min_periods", "periods", "window", "ddof"], 2),
    **dict.fromkeys(["limit", "thresh", "fill_value"], 1),
    **dict.fromkeys(["com", "span", "halflife", "alpha"], 1),
    "closed": "left",
    "adjust": False,
    "ignore_na": True,
    "bias": True,
    "local_dict": {"unused": 1},
    "global_dict": {"unused": 1},
    "na_position": "first",
    "kind": "mergesort",
    "key": abs,
    "level": 0,
    "keep": "last",
    "method": "min",
    "na_option": "top",
    "q": 0.3,
    "percentiles": [0.3],
    "interpolation": "lower",
    "func": "count",
    "items": np.arange(ROWS) > 2,
    "expr": "v.notna()",
    "how": "all",
    "suffixes": ("_a", "_b"),
    "validate": "m:m",
}
_PIVOT = {"index": "a", "columns": "b", "values": "v", "aggfunc": "max"}
# What some methods need instead. Their frames also have the columns that are named here.
RESHAPING = {
    "pivot": _PIVOT,
    "pivot_table": _PIVOT,
    "unstack": {},
    "melt": {"id_vars": ["a", "b"], "value_vars": "v", "var_name": "what", "value_name": "x"},
    "join": {"other": pd.DataFrame({"w": [1, 2]}), "on": "b", "how": "inner"},
    "resample": {"rule": "6h", "closed": "right", "label": "right", "origin": "epoch", "on": "t"}
    | {"offset": "1h"},
}
DAYS = pd.to_datetime(np.arange(ROWS) // 4, unit="D")
ASSIGNMENT = {"expr": "w = v.notna()"}
NEEDED = {"by", "columns", "n", "window", "func", "items", "expr", "values", "right", "other"}
NEEDED |= {"rule", "index", "id_vars"}


def cells(heading):
    """The rows of the first table under a heading."""
    table = re.search(rf"# {heading}\n.*?\|---[-|]*\n(.*?)\n\n", MANUAL, re.DOTALL)[1]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]


def quoted(text):
    return re.findall(r"`(.+?)`", text)


def kinds(words):
    meanings = {word: meaning.split(":")[0] for word, meaning in cells("What runs natively")}
    return {
        kind
        for word in words.split(", ")
        for kind in (kinds(meanings[word]) if word in meanings else [word])
    }


LISTED = [
    pytest.param(owners, name, quoted(arguments), kinds(values), notes, id=f"{owners[0]}.{name}")
    for heading, owners in OWNERS.items()
    for names, arguments, values, notes in cells(heading)
    for name in quoted(names)
]


def receiver(owner, frame, wrap):
    """What has the methods of `owner`, made from `wrap` of the frame or of its one column."""
    if owner == "Resampler":
        return wrap(frame["v"].set_axis(DAYS)).resample("D")
    obj = wrap(frame.copy() if owner.startswith("DataFrame") else frame["v"].copy())
    groups = obj.groupby(np.arange(ROWS) % 2) if owner.endswith("GroupBy") else obj
    return getattr(groups, window_method(owner))(2) if owner in WINDOWS else groups


def run(owner, name, values, listed, argument=None):
    """Make a call natively, with what it needs and `argument`. False if pandas has no such call."""
    frame = values.to_frame("v")
    if name in RESHAPING:
        frame = frame.assign(a=np.arange(ROWS) // 2, b=np.arange(ROWS) % 2)
        frame = frame.set_index(["a", "b"]) if name == "unstack" else frame
    if name == "resample":
        frame = frame.assign(t=DAYS) if argument == "on" else frame.set_axis(DAYS)
        frame = frame.drop(columns=["a", "b"])
    if name == "sort_index":
        frame.index = [values, values] if argument == "level" else values
    parameters = inspect.signature(getattr(receiver(owner, frame, lambda x: x), name)).parameters
    is_open = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if argument not in (None, *parameters) and not is_open:
        return False
    chosen = {each for each in listed if each in NEEDED and (each in parameters or name == "nth")}
    if argument is not None:
        chosen |= {re.sub("^(left|right)_", side, argument) for side in ("left_", "right_")}
    if argument == "level":
        chosen.discard("by")
    given = ARGUMENTS | {"values": list(values[:2]), "right": frame, "other": values}
    given |= {"merge": {"how": "outer"}, "groupby": {"by": values}, "eval": ASSIGNMENT}.get(
        name, {}
    )
    given |= RESHAPING.get(name, {})
    if name in ("apply", "filter"):
        given["func"] = lambda group: len(group) > 1
    if name == "ewm" and chosen.isdisjoint(["span", "halflife", "alpha"]):
        chosen.add("com")
    if (name, argument) == ("rolling", "on"):
        frame["t"] = pd.date_range("2020", periods=ROWS)
        given |= {"on": "t", "window": "2D"}
    method = getattr(receiver(owner, frame, lambda obj: obj.gpu), name)
    result = method(**{each: given[each] for each in chosen})
    if name in ("groupby", "rolling", "expanding", "ewm", "resample"):
        (result.mean if name == "ewm" else result.count)()
    return True


def test_every_native_method_is_listed_and_no_other():
    listed = [(row.values[0], row.values[1]) for row in LISTED]
    native = {
        (next(owners for owners in OWNERS.values() if owner in owners), name)
        for owner, name in METHODS
        if not name.startswith(("__getitem__", "pd."))
        and (owner not in FRAMES or name not in {*FUNCTIONS, *PROPERTIES} - {"isin"})
    }
    assert sorted(listed) == sorted(native)


@pytest.mark.parametrize(("owners", "name", "arguments", "values", "notes"), LISTED)
def test_listed_arguments_run_natively(owners, name, arguments, values, notes):
    numbers = pd.Series(np.arange(ROWS) ** 2)
    owners = [owner for owner in owners if (owner, name) in METHODS]
    for argument in arguments:
        if argument == "skipna" and name.startswith("idx") and quirks.idxmin_needs_skipna():
            continue  # as its note says
        assert any(run(owner, name, numbers, arguments, argument) for owner in owners), argument


@pytest.mark.parametrize(("owners", "name", "arguments", "values", "notes"), LISTED)
def test_listed_values_run_natively_and_no_others(owners, name, arguments, values, notes):
    owner = [owner for owner in owners if (owner, name) in METHODS][-1]
    for kind, pool in POOLS.items():
        sample = pool.dropna().sample(ROWS, replace=True, random_state=0, ignore_index=True)
        if kind in values:
            assert run(owner, name, sample, arguments), kind
        elif f"Also {kind}" not in notes:
            with pytest.raises(REFUSALS):
                run(owner, name, sample, arguments)


def test_the_lists_of_native_names_are_current():
    page = native_tables.PAGE.read_text(encoding="utf-8")
    assert page == native_tables.page(), "run `python -m tests.native_tables`"


def test_the_pages_on_columns_name_only_native_functions():
    for name in "strings.md", "values.md":
        page = native_tables.PAGE.with_name(name).read_text(encoding="utf-8")
        named = {*re.findall(r"`\.((?:str\.|dt\.)?\w+)[(`]", page)}
        assert named
        assert named <= {*FUNCTIONS, *PROPERTIES}

"""Calls that are in order but on which pandas fails, judged by a call that means the same."""

import dataclasses

import numpy as np
import pandas as pd

from tests.fuzz import rounding
from tests.fuzz.equality import assert_same_items
from tests.fuzz.outcomes import NoOracleError, outcome

_MESSAGES = (
    "boolean value of NA is ambiguous",
    "occurs multiple times, use a level number",
    "Index -1 out of bounds",
    "Categorical categories must be unique",
    "Cannot yet unify dictionaries with nulls",
    "not 'datetime.date'",
    "decimal.InvalidOperation",
    "truth value of an array with more than one element",
    "'Series' object has no attribute 'columns'",
    "cannot do a non-empty take from an empty axes",
)


def is_crash(result):
    """Whether pandas tripped over its own labels, where there is a plain answer."""
    return isinstance(result, Exception) and any(text in str(result) for text in _MESSAGES)


def assert_right(got, step, obj):
    """Check the values of `got` against the same step on NumPy's dtypes and plain labels."""
    calls = [
        (name, tuple(map(_plain, args)), {key: _plain(each) for key, each in options.items()})
        for name, args, options in step.calls
    ]
    twin, obj = dataclasses.replace(step, calls=tuple(calls)), _plain(obj)
    want = outcome(twin.in_pandas, obj)
    if is_crash(want):
        want = outcome(_another_way, twin, obj)
    if not isinstance(want, pd.DataFrame | pd.Series):
        raise NoOracleError
    got, want = pd.DataFrame(_plain(got)), pd.DataFrame(_plain(want))
    assert got.shape == want.shape, f"shape {got.shape} instead of {want.shape}"
    for (label, ours), (_, theirs) in zip(got.items(), want.items(), strict=True):
        if any(map(rounding.rounds, step.computes)) and theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours.astype(float), theirs, rtol=1e-5)
        else:
            assert_same_items(f"column {label}", ours, theirs)


def _another_way(step, obj):
    name, args, options = step.calls[0]
    if name == "merge" and "left_on" in options and options.get("right_index"):
        rest = {key: options[key] for key in options.keys() - {"left_on", "right_index"}}
        return obj.merge(args[0].reset_index(), args[1], options["left_on"], **rest)
    if step.calls[-1][0] == "transform" and not obj.groupby(*args, **options).size().any():
        return pd.DataFrame(np.nan, obj.index, range(len(step.inputs)))  # no row has a group
    return None


def _plain(obj):
    if not isinstance(obj, pd.DataFrame | pd.Series):
        return obj
    index, names = obj.index, obj.index.names
    levels = [_plain_values(pd.Series(index.get_level_values(at))) for at in range(len(names))]
    names = [name if names.count(name) == 1 else None for name in names]
    index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0])
    if obj.ndim == 1:
        return _plain_values(obj).set_axis(index.set_names(names))
    obj = obj.set_axis(index.set_names(names))
    for at in range(obj.shape[1]):
        obj.isetitem(at, _plain_values(obj.iloc[:, at]).array)
    return obj


def _plain_values(values):
    dtype = values.dtype
    if isinstance(dtype, np.dtype) or not hasattr(dtype, "numpy_dtype"):
        return values.astype("str") if isinstance(dtype, pd.StringDtype) else values
    if dtype.kind in "mM":
        return values.astype(f"{dtype.kind}8[us]")
    if dtype.kind == "U":
        return values.astype("str")
    floats = values.astype("float64")
    if dtype.kind in "iu" and floats.abs().max() >= 2**53:
        return values.astype(object).where(values.notna(), np.nan)
    return floats

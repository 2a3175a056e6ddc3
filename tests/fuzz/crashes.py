"""Calls that are in order but on which pandas fails, judged by a call that means the same."""

import dataclasses

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.fuzz import rounding
from tests.fuzz.equality import assert_same_items, levels_of
from tests.fuzz.outcomes import NoOracleError, outcome
from tests.fuzz.steps import Step

_MESSAGES = (
    "boolean value of NA is ambiguous",
    "occurs multiple times, use a level number",
    "Index -1 out of bounds",
    "Categorical categories must be unique",
    "Level values not unique",
    "Level values must be unique",
    "Cannot yet unify dictionaries with nulls",
    "not 'datetime.date'",
    "decimal.InvalidOperation",
    "truth value of an array with more than one element",
    "'Series' object has no attribute 'columns'",
    "cannot construct ChunkedArray from empty vector",
    "cannot do a non-empty take from an empty axes",
    "Values not found in passed level",
)


def is_crash(result):
    """Whether pandas tripped over its own labels, where there is a plain answer."""
    return isinstance(result, Exception) and any(text in str(result) for text in _MESSAGES)


def skip_if_both_crash(got, want):
    """The call was handed over, and where pandas trips depends on the chunks."""
    if is_crash(want) and is_crash(got) and type(got) is not type(want):
        raise NoOracleError


def assert_right(got, step, obj):
    """Check the values of `got` against the same step on one chunk, or else on NumPy's dtypes."""
    want = outcome(Step.in_pandas, *_converted(step, obj, _in_one_chunk))
    if is_crash(want) and not _needs_arrow(step, obj):
        twin = _converted(step, obj, _plain)
        want = outcome(Step.in_pandas, *twin)
        want = outcome(_another_way, *twin) if is_crash(want) else want
    if not isinstance(want, pd.DataFrame | pd.Series):
        raise NoOracleError
    got, want = pd.DataFrame(_plain(got)), pd.DataFrame(_plain(want))
    assert got.shape == want.shape, f"shape {got.shape} instead of {want.shape}"
    for (label, ours), (_, theirs) in zip(got.items(), want.items(), strict=True):
        are_floats = theirs.dtype.kind == "f" and ours.dtype.kind not in "mM"
        if are_floats and any(map(rounding.rounds, step.computes)):
            np.testing.assert_allclose(ours.astype(float), theirs, rtol=1e-5)
        else:
            assert_same_items(f"column {label}", ours, theirs)


def _converted(step, obj, convert):
    def each(value):
        return convert(value) if isinstance(value, pd.DataFrame | pd.Series) else value

    calls = [
        (name, tuple(map(each, args)), {key: each(value) for key, value in options.items()})
        for name, args, options in step.calls
    ]
    return dataclasses.replace(step, calls=tuple(calls)), convert(obj)


def _in_one_chunk(obj):
    def joined(values):
        if not isinstance(values.dtype, pd.ArrowDtype):
            return values
        array = pa.array(pa.array(values).to_pylist(), values.dtype.pyarrow_dtype)
        return pd.Series(array, values.index, values.dtype, values.name)

    return _by_column(obj, joined)


def _by_column(obj, convert):
    if obj.ndim == 1:
        return convert(obj)
    obj = obj.copy()
    for at in range(obj.shape[1]):
        obj.isetitem(at, convert(obj.iloc[:, at]).array)
    return obj


def _needs_arrow(step, obj):
    """Unlike NumPy's floats, Arrow's tell NaN from a gap, and in groups one zero from the other."""
    name, _, options = step.calls[0]
    columns = [x for _, x in pd.DataFrame(obj).items()] + list(options.values())
    columns += levels_of(obj.index)
    floats = [x.dropna() for x in columns if str(getattr(x, "dtype", "")) == "double[pyarrow]"]
    floats = np.concatenate([[], *(x.to_numpy(float) for x in floats)])
    return np.isnan(floats).any() or (name == "groupby" and np.signbit(floats[floats == 0]).any())


def _another_way(step, obj):
    name, args, options = step.calls[0]
    if name == "merge" and "left_on" in options and options.get("right_index"):
        rest = {key: options[key] for key in options.keys() - {"left_on", "right_index"}}
        return obj.merge(args[0].reset_index(), args[1], options["left_on"], **rest)
    if step.calls[-1][0] == "transform" and not obj.groupby(*args, **options).size().any():
        is_chosen = len(step.calls) > 2 or obj.ndim == 1
        width = len(step.inputs) if is_chosen else sum(label not in args[0] for label in obj)
        return pd.DataFrame(np.nan, obj.index, range(width))  # no row has a group
    return None


def _plain(obj):
    index, names = obj.index, obj.index.names
    levels = [_plain_values(pd.Series(level)) for level in levels_of(index)]
    names = [name if names.count(name) == 1 else None for name in names]
    index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0])
    return _by_column(obj.set_axis(index.set_names(names)), _plain_values)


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

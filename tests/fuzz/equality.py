"""Comparing two pandas results. Unlike `pd.testing`, it sees the sign of a zero and Arrow's NaN."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from tests.fuzz import rounding


@dataclasses.dataclass(frozen=True)
class Leeway:
    """How values may differ. Labels never may.

    Attributes:
        judge: Checks a float that differs, given its row, its column from the end, and both values.
        signed: Whether the sign of a zero counts.
        times_round: Whether times were computed in float64, then cut to whole ticks.
    """

    judge: Callable | None = None
    signed: bool = True
    times_round: bool = False


EXACT = Leeway()


def assert_same(got, want, leeway=EXACT):
    """Check types, labels and values."""
    # pandas spells the NaN of a reduction now as a float, now as NumPy's.
    if all(_is_float(x) and np.isnan(x) for x in (got, want)):
        return
    assert type(got) is type(want), f"{type(got)} instead of {type(want)}"
    if isinstance(want, tuple):
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs)
        return
    if not isinstance(want, pd.DataFrame | pd.Series):
        got, want = (pd.Series(x if np.ndim(x) else [x]) for x in (got, want))
    assert got.attrs == want.attrs, f"attrs {got.attrs} instead of {want.attrs}"
    _assert_same_labels(got.index, want.index)
    if want.ndim == 1:
        assert got.name == want.name, f"named {got.name!r} instead of {want.name!r}"
        got, want = got.to_frame(0), want.to_frame(0)
    pd.testing.assert_index_equal(got.columns, want.columns, obj="columns")
    for at, label in enumerate(want.columns, -want.shape[1]):
        ours, theirs = (x.iloc[:, at].reset_index(drop=True) for x in (got, want))
        _assert_same_values(f"column {label}", ours, theirs, leeway, at)


def assert_same_items(what, got, want):
    """Check that two sequences hold equal items, whatever their types and their kinds of gap."""
    assert len(got) == len(want), f"{what} has {len(got)} rows instead of {len(want)}"
    for row, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        assert _is_same_item(ours, theirs), f"{what} has {ours!r} in row {row}, not {theirs!r}"


def levels_of(index):
    """The labels of each level. pandas would take a position for a name, if a level has it."""
    unnamed = index.set_names([None] * index.nlevels)
    return [unnamed.get_level_values(at) for at in range(index.nlevels)]


def _is_same_item(got, want):
    if isinstance(want, dict):
        return isinstance(got, dict) and _is_same_item([*got.items()], [*want.items()])
    if pd.api.types.is_list_like(want):
        is_as_long = pd.api.types.is_list_like(got) and len(got) == len(want)
        return is_as_long and all(map(_is_same_item, got, want))
    if pd.api.types.is_list_like(got):
        return False
    if pd.isna(got) or pd.isna(want):
        return pd.isna(got) and pd.isna(want)
    # Integers beside a gap are floats in pandas, inside lists too.
    return want == (float(got) if _is_float(want) and isinstance(got, int) else got)


def _is_float(value):
    return isinstance(value, float | np.floating)


def _assert_same_labels(got, want):
    def traits(index):
        kind = pd.Index if isinstance(index, pd.RangeIndex) else type(index)
        return kind.__name__, len(index), index.names, getattr(index, "freq", None)

    assert traits(got) == traits(want), f"index {traits(got)} instead of {traits(want)}"
    if has_stray_codes(want):  # as after pandas' `rolling` by missing and unobserved categories
        np.testing.assert_array_equal(got.codes, want.codes, "codes")
        for ours, theirs in zip(got.levels, want.levels, strict=True):
            _assert_same_labels(ours, theirs)
        return
    for at, both in enumerate(zip(levels_of(got), levels_of(want), strict=True)):
        _assert_same_values(f"level {at}", *map(pd.Series, both))
    if want.nlevels > 1:
        # A missing label may be the code -1 or a value of the level, and the two do not align.
        gaps = (np.array(x.codes) < 0 for x in (got, want))
        np.testing.assert_array_equal(*gaps, "codes of missing labels")


def has_stray_codes(index):
    pairs = zip(index.codes, index.levels, strict=True) if index.nlevels > 1 else ()
    return any((codes >= len(level)).any() for codes, level in pairs)


def _assert_same_values(what, got, want, leeway=EXACT, column=None):
    assert got.dtype == want.dtype, f"{what} is {got.dtype!r} instead of {want.dtype!r}"
    if want.dtype.kind == "f":
        _assert_same_floats(what, got, want, leeway, column)
        return
    np.testing.assert_array_equal(got.isna(), want.isna(), f"gaps of {what}")
    if want.dtype.kind in "mM" and leeway.times_round and not got.equals(want):
        _assert_close_times(what, got, want)
    elif isinstance(want.dtype, pd.CategoricalDtype):
        pd.testing.assert_index_equal(got.cat.categories, want.cat.categories, obj=what)
        np.testing.assert_array_equal(got.cat.codes, want.cat.codes, what)
    elif want.dtype == object:
        _assert_same_objects(what, got, want, leeway, column)
    elif not got.equals(want):
        pd.testing.assert_series_equal(got, want, check_exact=True, obj=what)


def _assert_same_floats(what, got, want, leeway, column):
    ours, theirs = (x.to_numpy(float, na_value=np.nan) for x in (got, want))
    if leeway.judge:
        for row in rounding.suspects(ours, theirs):
            leeway.judge(row, column, float(ours[row]), float(theirs[row]))
    else:
        np.testing.assert_array_equal(ours, theirs, what)
    is_same = ~rounding.differing(ours, theirs)
    np.testing.assert_array_equal(got.isna()[is_same], want.isna()[is_same], f"gaps of {what}")
    if leeway.signed:
        signs = (np.signbit(x[theirs == 0]) for x in (ours, theirs))
        np.testing.assert_array_equal(*signs, f"signs of the zeros of {what}")


def _assert_close_times(what, got, want):
    ours, theirs = (x.dropna().astype("int64").to_numpy() for x in (got, want))
    np.testing.assert_allclose(ours, theirs, rtol=1e-13, atol=1, err_msg=what)


def _assert_same_objects(what, got, want, leeway, column):
    for row, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        # As text, None differs from NaN, and a NaN inside a tuple equals another.
        if ours is theirs or repr(ours) == repr(theirs):
            continue
        if leeway.times_round and isinstance(theirs, pd.Timestamp | pd.Timedelta):
            _assert_close_times(what, pd.Series([ours]), pd.Series([theirs]))
        elif leeway != EXACT and _is_float(ours) and _is_float(theirs) and not math.isnan(theirs):
            _assert_same_floats(what, *map(pd.Series, (ours, theirs)), _at(row, leeway), column)
        else:
            raise AssertionError(f"{what} has {ours!r} in row {row}, not {theirs!r}")


def _at(row, leeway):
    """The leeway of one row, once it stands alone."""
    judge = leeway.judge and (lambda _, *cell: leeway.judge(row, *cell))
    return dataclasses.replace(leeway, judge=judge)

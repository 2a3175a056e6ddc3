"""The accidents that only some versions of pandas have, each found by trying it once.

A small call runs in pandas and a large one here, so both have to give the accident's answer.
"""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa


@cache
def ties_nan_with_infinity() -> bool:
    """Whether among several sort keys a NaN that goes first is the first infinity, as in 3.1."""
    rows = pd.DataFrame({"a": [-np.inf, np.nan], "b": 0})
    return rows.sort_values(["a", "b"], na_position="first").index[0] == 0


@cache
def widens_mean_of_sorted_groups() -> bool:
    """Whether the mean of float32 is float64 if the groups come one after another, as in 3.1."""
    return pd.Series([1], dtype=np.float32).groupby([0]).mean().dtype == np.float64


@cache
def sorted_series_keeps_index() -> bool:
    """Whether `ignore_index` is lost on a Series that is in order already, as in 3.0."""
    return pd.Series([0], [1]).sort_values(ignore_index=True).index[0] == 1


@cache
def duplicated_loses_empty_index() -> bool:
    """Whether `duplicated` gives a default index to a frame without rows, as in 3.0."""
    return pd.DataFrame({"a": []}).rename_axis("name").duplicated().index.name is None


@cache
def idxmin_needs_skipna() -> bool:
    """Whether without `skipna` every group's idxmin of integers is NaN, as in 3.0."""
    return pd.Series([1]).groupby([0]).idxmin(skipna=False).hasnans


@cache
def shuffles_inner_merges() -> bool:
    """Whether an inner merge with as many rows as its left side may be out of order, as in 3.0."""
    left, right = pd.DataFrame({"k": [0, 1, 2]}), pd.DataFrame({"k": [1, 1, 0]})
    return left.merge(right).k.tolist() != [0, 1, 1]


@cache
def counts_rows_with_missing_keys() -> bool:
    """Whether rows that lack a key bear on the groups of unobserved categories, as in 3.0."""
    rows = pd.DataFrame({"a": pd.Categorical([0, None, 0], [0, 1]), "b": [0, 1, 1]})
    sizes = rows.groupby(["a", "b"], sort=False, observed=False).size()
    return sizes.tolist() != [1, 1, 0, 0]


@cache
def widens_nullable_integers() -> bool:
    """Whether a row without a group may make nullable integers floats, as in 3.0."""
    groups = pd.Series([1, 1], dtype="Int64").groupby(np.array([0, np.nan]))
    return groups.cummax().dtype.kind == "f"


@cache
def queries_take_slices() -> bool:
    """Whether `s.str[:1]` can be written in a query, which it cannot in 3.0."""
    try:
        pd.DataFrame({"s": ["a"]}).eval("s.str[:1]", engine="python")
    except ValueError:
        return False
    return True


@cache
def patterns_keep_their_meaning() -> bool:
    """Whether `\\w` means the same on strings in Arrow as in Python, which it does not in 3.0."""
    return bool(pd.Series(["é"], dtype="string[pyarrow]").str.contains(r"\w").iloc[0])


@cache
def infers_type_of_mapped_strings() -> bool:
    """Whether a `.str` method that Arrow lacks takes its dtype from its results, as in 3.0."""
    missing = pd.Series([None], dtype=pd.ArrowDtype(pa.string()))
    return missing.str.casefold().dtype != missing.dtype


@cache
def hashes_strings_up_to_nul() -> bool:
    """Whether Python strings that only differ from a NUL on are one key, as in 3.0."""
    return len(pd.unique(np.array(["a", "a\0"], object))) == 1

"""The accidents that only some versions of pandas have, each found by trying it once.

A small call runs in pandas and a large one here, so both have to give the accident's answer.
"""

from functools import cache
from typing import Any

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


@cache
def index_with_gaps_keeps_its_name() -> bool:
    """Whether an index with gaps keeps its name and its object dtype, as from pandas 3.1 on."""
    left = pd.DataFrame({"key": [1]}).rename_axis("name")
    return left.merge(left, "right", left_on="key", right_index=True).index.name is not None


@cache
def sort_infers_dtype() -> bool:
    """Whether sorting a Series of Python strings makes it `str`, as in pandas 3.0."""
    return pd.Series(["b", "a"], dtype=object).sort_values().dtype != np.dtype(object)


@cache
def ewm_has_rule_for_one_half() -> bool:
    """Whether a value gets all the weight that the missing rows before it have taken."""
    return pd.Series([0, np.nan, 4]).ewm(1, adjust=False).mean().iloc[-1] == 3


@cache
def isin_rounds_mixed_signs() -> bool:
    """Whether `isin` compares uint64 with int64 as floats, as in pandas 3.0."""
    return bool(pd.Series([2**62 + 1]).isin(np.array([2**62], np.uint64)).any())


@cache
def total_seconds_divides_once() -> bool:
    """Whether `total_seconds` is the ticks over those of a second, as in 3.0."""
    return pd.Series(np.array([-1], "m8[ns]")).dt.total_seconds()[0] == -1e-9


@cache
def zoned_times_share_precision() -> bool:
    """From 3.1 on, pandas gives times with a zone one precision, as it does those without."""
    return pd.Series(pd.to_datetime([0, 1], utc=True)).to_csv().count(".") == 2


@cache
def blank_of_shifted_objects() -> Any:
    """Return what this pandas shifts into a column of objects: None or NaN."""
    return pd.Series([()]).groupby([0]).shift().iloc[0]

"""`value_counts` and `factorize`."""

from typing import Any

import numpy as np
import pandas as pd

from ....execute.batch import Batch
from ....execute.collect import Table, collect, run
from ....plan.dag import Node
from ....plan.expressions import Reference, Window
from ....plan.interning import Name
from ....plan.nodes import Aggregate, Extend, Sort
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST, to_host
from ....table.columns.gather import gather
from ....table.columns.loading import load
from ....table.columns.operands import INT64
from ....table.groupby import aggregate
from ....table.specs import Equality, Grouping, Ordering, Reduction
from ....table.window.positions import group_numbers
from ...dispatch.refusals import require_among
from ..frames.columns import Storage, storage_of, with_numbers
from ..frames.fields import Field, arrays_of
from ..frames.frame import Frame
from ..frames.key_rules import key_equality
from ..frames.outcome import Outcome
from ..frames.row_labels import as_index
from ..registry import METHODS, method
from .deduplicating import check_alone
from .grouping import groupby
from .sorting import sort_values


@method("Series", name="value_counts")
def value_counts_of_series(
    frame: Frame,
    normalize: Any = False,
    sort: Any = True,
    ascending: Any = False,
    bins: Any = None,
    dropna: Any = True,
) -> Outcome:
    """Count the rows that have each distinct value."""
    require_among((None,), bins=bins)
    (key,) = frame.fields
    check_alone(key, counts_missing=not dropna)
    storage = storage_of(key.dtype)
    counts = Field(frame.symbol("count", key.name), _count_dtype(key.dtype))
    grouping = Grouping(storage is Storage.CATEGORY, bool(dropna), key_equality([key]))
    plan = _groups(frame, key, grouping, {counts.name: (key.name, Reduction("size"))})
    # The plan can sort, unless unused categories have yet to be added or a masked value moved.
    is_final = storage is not Storage.CATEGORY and (storage is not Storage.MASKED or dropna)
    if sort and is_final and isinstance(ascending, bool):
        plan, sort = Sort(plan, ((counts.name, Ordering(descending=not ascending)),)), False

    def count() -> pd.Series:
        values, sizes = arrays_of([key, counts], collect(plan))
        if storage is Storage.CATEGORY:
            values, sizes = _with_unused(values, sizes)
        result = pd.Series(sizes, as_index(values, frame.name), copy=False)
        return by_frequency(masked_last(result), normalize, sort, ascending)

    return Outcome(count)


@method("DataFrame")
def value_counts(
    frame: Frame,
    subset: Any = None,
    normalize: Any = False,
    sort: Any = True,
    ascending: Any = False,
    dropna: Any = True,
) -> Outcome:
    """Count the rows that have each combination of values."""
    assert frame.columns is not None
    labels = frame.columns.tolist() if subset is None else subset
    for label in labels if isinstance(labels, list) else [labels]:
        frame.key(label)  # anything else would be taken for an array of keys
    groups = groupby(frame, labels, sort=False, dropna=dropna, observed=False)
    sizes = METHODS[groups.owner, "size"].build(groups)

    def count() -> pd.Series:
        found = sizes.collect()
        index = found.index
        if pd.api.types.is_list_like(labels) and len(labels) == 1:
            index = pd.MultiIndex.from_arrays([index])
        result = pd.Series(found.to_numpy(INT64, copy=True), index, copy=False)
        return by_frequency(result, normalize, sort, ascending)

    return Outcome(count)


@method("Series")
def factorize(frame: Frame, sort: Any = False, use_na_sentinel: Any = True) -> Outcome:
    """Return each row's position among the distinct values, and those values."""
    (key,) = frame.fields
    check_alone(key, counts_missing=False)
    grouping = Grouping(bool(sort), bool(use_na_sentinel), key_equality([key]))
    if sort and grouping.equality is Equality.BITS:
        raise UnsupportedError("sorting floats in Arrow")
    if not use_na_sentinel and (key.dtype == np.dtype(object) or sort):
        raise UnsupportedError("a code for missing values that are sorted, or Python objects")

    def number(rows: Batch, _: object) -> tuple[np.ndarray, pd.Index]:
        codes, first_rows = aggregate.factorize([rows.read(key.name)], grouping)
        firsts = load(gather(rows.release(key.carrier), first_rows), HOST)
        (values,) = arrays_of([key], Table({key.carrier: firsts}, len(firsts)))
        return to_host(codes), as_index(values, None)

    # It is placed like the window that numbers groups, which has the same work and result.
    numbers = Window(group_numbers, (Reference(key.name),), 1, grouping)
    plan = Extend(frame.plan, {"codes": numbers})
    return Outcome(lambda: run(plan, ["codes", key.name, key.carrier], number))


def _groups(
    frame: Frame, key: Field, grouping: Grouping, reductions: dict[Name, tuple[Name, Reduction]]
) -> Node:
    """Return the step that groups by one key. Python objects are shown by their first row."""
    if key.on_host:
        reductions = reductions | {key.carrier: (key.carrier, Reduction("min"))}
    return Aggregate(frame.plan, (key.name,), reductions, grouping)


def _count_dtype(dtype: Any) -> Any:
    if isinstance(dtype, pd.StringDtype):
        return pd.Series([], dtype=dtype).value_counts().dtype
    return with_numbers(dtype, INT64)


def _with_unused(seen: pd.Categorical, sizes: np.ndarray) -> tuple[pd.Categorical, np.ndarray]:
    """Return every category in order, then the missing value if it was seen, with their counts."""
    codes = np.concatenate([np.arange(len(seen.categories)), seen.codes[seen.codes < 0]])
    counts = np.zeros(len(codes), INT64)
    counts[seen.codes] = sizes
    return pd.Categorical.from_codes(codes, dtype=seen.dtype, validate=False), counts


def masked_last(counts: pd.Series) -> pd.Series:
    """Move the count of a masked missing value to the end, as pandas does for a Series."""
    if storage_of(counts.index.dtype) is not Storage.MASKED or not counts.index.hasnans:
        return counts
    is_missing = np.asarray(counts.index.isna())
    return pd.concat([counts[~is_missing], counts[is_missing]])


def by_frequency(counts: pd.Series, normalize: Any, sort: Any, ascending: Any) -> pd.Series:
    """Name, order and scale counts as `value_counts` does."""
    counts.name = "proportion" if normalize else "count"
    if sort:
        counts = sort_values(Frame.of(counts), ascending=ascending).collect()
    return counts / counts.sum() if normalize else counts

"""The dtype of a mean of float32 after a shuffle.

pandas 3.1 leaves it as float64 only if the rows are sorted by group. The few groups of one
partition may be so, though those of the whole frame are not.
"""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from ..pandas.groups.float32_means import may_widen
from .stages import Rows


def positions(call: Callable[[Rows], Rows], sample: Rows, keys: Sequence[Hashable]) -> list[int]:
    """Return which columns of the result are such means: those that a NaN makes narrow."""
    floats = [
        at
        for at, (label, dtype) in enumerate(sample.dtypes.items())
        if may_widen("mean", dtype) and label not in keys
    ]
    if not floats:
        return []
    with_nan = sample.take([0, 0])
    with_nan.iloc[1, floats] = np.nan
    try:
        wide, narrow = (pd.DataFrame(call(rows)).dtypes for rows in (sample, with_nan))
    except ValueError:  # from `idxmin(skipna=False)`, or a function that takes no NaN
        return []
    pairs = enumerate(zip(wide, narrow, strict=True))
    return [at for at, pair in pairs if pair == (np.float64, np.float32)]


def narrowed(result: Rows, parts: Sequence[Rows], means: list[int], are_sorted: bool) -> Rows:
    """Give the means among the joined `parts` the dtype that the whole frame gives them."""
    dtypes = [pd.DataFrame(part).dtypes for part in parts if len(part)]
    result = result.copy(deep=False)
    for at in means:
        if are_sorted and all(each.iloc[at] == np.float64 for each in dtypes):
            continue
        if result.ndim == 1:
            return result.astype(np.float32)
        result.isetitem(at, result.iloc[:, at].astype(np.float32))
    return result

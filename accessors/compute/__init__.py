"""pyarrow.compute on gpuops' kernels: the same names, options, results and errors.

Any name that is not defined here is pyarrow's own.
"""

from typing import Any

import pyarrow.compute as _pc

from .aggregation import STATISTICS as _STATISTICS
from .aggregation import count, count_distinct, min_max, quantile
from .aggregation import highest as max
from .aggregation import lowest as min
from .cumulative import cumulative_max, cumulative_min, cumulative_sum
from .elementwise import ELEMENTWISE as _ELEMENTWISE
from .encoding import dictionary_encode, run_end_decode, run_end_encode, unique, value_counts
from .extras import histogram, list_sort
from .grouping import group_by
from .joining import join
from .lookup import index_in, is_in
from .patterns import PATTERNS as _PATTERNS
from .selection import drop_null, filter, indices_nonzero, take
from .sorting import (
    array_sort_indices,
    bottom_k_unstable,
    rank,
    select_k_unstable,
    sort_by,
    sort_indices,
    top_k_unstable,
)
from .values import VALUES as _VALUES

__all__ = [
    "array_sort_indices", "bottom_k_unstable", "count", "count_distinct", "cumulative_max",
    "cumulative_min", "cumulative_sum", "dictionary_encode", "drop_null", "filter", "group_by",
    "histogram", "index_in", "indices_nonzero", "is_in", "join", "list_sort", "max", "min",
    "min_max", "quantile", "rank", "run_end_decode", "run_end_encode", "select_k_unstable",
    "sort_by", "sort_indices", "take", "top_k_unstable", "unique", "value_counts",
]  # fmt: skip
globals().update(_STATISTICS | _ELEMENTWISE | _PATTERNS | _VALUES)
__all__ += [name for name in dir(_pc) if not name.startswith("_") and name not in __all__]


def __getattr__(name: str) -> Any:
    if name.startswith("__") or not hasattr(_pc, name):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_pc, name)


def __dir__() -> list[str]:
    return __all__

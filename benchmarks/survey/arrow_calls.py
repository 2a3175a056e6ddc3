"""One call of each Arrow function, given `gpuops.accessors.compute` or `PYARROW`."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .inputs import Data


def _sorted_lists(lists: pa.Array) -> pa.Array:
    items = pa.table({"list": lists.value_parent_indices(), "item": lists.values})
    ordered = items.sort_by([("list", "ascending"), ("item", "ascending")])["item"]
    return pa.LargeListArray.from_arrays(lists.offsets, ordered.combine_chunks())


def _histogram(values: pa.ChunkedArray, bins: int) -> tuple[pa.Array, ...]:
    numbers = values.drop_null().to_numpy().astype(float, casting="safe", copy=False)
    return tuple(map(pa.array, np.histogram(numbers, bins)))


PYARROW = SimpleNamespace(
    **vars(pc),
    **{name: getattr(pa.Table, name) for name in ("sort_by", "group_by", "join")},
    list_sort=_sorted_lists,
    histogram=_histogram,
)
_UP = [("key", "ascending")]
FUNCTIONS: dict[str, Callable[[Any, Data], Any]] = {
    "sort_by": lambda c, d: c.sort_by(d.table, _UP),
    "sort_indices-2": lambda c, d: c.sort_indices(d.table, [*_UP, ("x", "descending")]),
    "select_k": lambda c, d: c.select_k_unstable(d.table, 100, [("x", "descending")]),
    "top_k": lambda c, d: c.top_k_unstable(d.table["key"], 100),
    "bottom_k": lambda c, d: c.bottom_k_unstable(d.table["key"], 100),
    "list_sort": lambda c, d: c.list_sort(d.lists),
    "histogram": lambda c, d: c.histogram(d.table["x"], 256),
    "run_end_decode": lambda c, d: c.run_end_decode(d.runs),
    "filter": lambda c, d: c.filter(d.table, d.masks["half"]),
    "filter-rare": lambda c, d: c.filter(d.table, d.masks["rare"]),
    "filter-array": lambda c, d: c.filter(d.table["key"], d.masks["half"]),
    "take": lambda c, d: c.take(d.table, d.positions),
    "take-array": lambda c, d: c.take(d.table["key"], d.positions),
    "drop_null-table": lambda c, d: c.drop_null(d.table),
    "is_in": lambda c, d: c.is_in(d.table["key"], d.lookup["key"][:5]),
    "index_in": lambda c, d: c.index_in(d.table["key"], d.lookup["key"]),
    "group_by": lambda c, d: c.group_by(d.table, "key").aggregate([("x", "sum"), ("y", "mean")]),
    "group_by-2": lambda c, d: c.group_by(d.table, ["key", "other"]).aggregate([("x", "max")]),
    "group_by-list": lambda c, d: c.group_by(d.table, "key").aggregate([("x", "list")]),
    "if_else": lambda c, d: c.if_else(d.masks["half"], d.table["x"], d.table["y"]),
    "join": lambda c, d: c.join(d.table, d.lookup, "key"),
}
_OF_ARRAYS = (
    "sort_indices rank drop_null indices_nonzero unique value_counts dictionary_encode "
    "run_end_encode sum mean min max min_max count count_distinct variance stddev skew quantile "
    "cumulative_sum cumulative_min cumulative_max array_sort_indices ceil floor trunc "
    "year quarter month day day_of_year hour minute second string_is_ascii"
)
_OF_STRINGS = (
    "length lower upper capitalize swapcase title trim_whitespace ltrim_whitespace "
    "rtrim_whitespace is_alnum is_alpha is_decimal is_digit is_lower is_numeric is_space is_title "
    "is_upper"
)
_PATTERN = "[a-z]*[0-4]+"
_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(_OF_ARRAYS.split(), ()),
    **{f"utf8_{name}": () for name in _OF_STRINGS.split()},
    **{f"utf8_{name}": (16,) for name in ("center", "lpad", "rpad", "zero_fill")},
    **{f"utf8_{name}": ("u1A",) for name in ("trim", "ltrim", "rtrim")},
    **dict.fromkeys(["starts_with", "ends_with", "match_substring", "count_substring"], ("1",)),
    **dict.fromkeys(["match_substring_regex", "count_substring_regex"], (_PATTERN,)),
    **dict.fromkeys(["floor_temporal", "ceil_temporal", "round_temporal"], (1, "hour")),
    "utf8_slice_codeunits": (1, 5),
    "match_like": ("%1_2%",),
    "extract_regex": (f"(?P<found>{_PATTERN})",),
    "replace_substring": ("1", "one"),
    "replace_substring_regex": (_PATTERN, "#"),
}
FUNCTIONS |= {
    name: lambda c, d, name=name: getattr(c, name)(d.table["key"], *_ARGUMENTS[name])
    for name in _ARGUMENTS
}

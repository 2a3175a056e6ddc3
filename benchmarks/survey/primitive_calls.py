"""The arguments of each primitive, and the same work in NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .inputs import Data


def _is_positive(value: Any) -> Any:
    return value > 0


def _run_starts(keys: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))


def _scattered(d: Data) -> np.ndarray:
    result = d.keys.copy()
    result[d.positions] = d.keys
    return result


def _pairs(d: Data, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return d.keys[rows], d.x[rows]


def _in_rows(d: Data) -> np.ndarray:
    return d.keys.reshape(len(d.offsets) - 1, -1)


def _order_in_segments(d: Data) -> np.ndarray:
    return (_in_rows(d).argsort(kind="stable") + d.offsets[:-1, None]).ravel()


def _totals_of_runs(d: Data, values: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    starts = _run_starts(d.keys)
    totals = np.diff(starts, append=d.rows) if values is None else np.add.reduceat(values, starts)
    return d.keys[starts], totals


PRIMITIVES: dict[str, tuple[Callable[[Data], tuple[Any, ...]], Callable[[Data], Any]]] = {
    "sort": (lambda d: (d.keys,), lambda d: np.sort(d.keys, kind="stable")),
    "argsort": (lambda d: (d.keys,), lambda d: np.argsort(d.keys, kind="stable")),
    "sort_by_key": (lambda d: (d.keys, d.x), lambda d: _pairs(d, d.keys.argsort(kind="stable"))),
    "merge_sort": (lambda d: (d.keys,), lambda d: np.sort(d.keys, kind="stable")),
    "segmented_sort": (
        lambda d: (d.keys, d.offsets),
        lambda d: np.sort(_in_rows(d), kind="stable").ravel(),
    ),
    "segmented_argsort": (lambda d: (d.keys, d.offsets), _order_in_segments),
    "segmented_sort_by_key": (
        lambda d: (d.keys, d.x, d.offsets),
        lambda d: _pairs(d, _order_in_segments(d)),
    ),
    "top_k": (lambda d: (d.keys, 100), lambda d: np.argpartition(d.keys, -100)[-100:]),
    "merge": (
        lambda d: (d.sorted_keys, d.sorted_keys),
        lambda d: np.sort(np.tile(d.sorted_keys, 2), kind="stable"),
    ),
    "lower_bound": (
        lambda d: (d.sorted_keys, d.keys),
        lambda d: d.sorted_keys.searchsorted(d.keys),
    ),
    "upper_bound": (
        lambda d: (d.sorted_keys, d.keys),
        lambda d: d.sorted_keys.searchsorted(d.keys, "right"),
    ),
    "reduce": (lambda d: (d.keys,), lambda d: d.keys.sum()),
    "reduce_by_key": (lambda d: (d.keys, d.x), lambda d: _totals_of_runs(d, d.x)),
    "segmented_reduce": (
        lambda d: (d.keys, d.offsets),
        lambda d: np.add.reduceat(d.keys, d.offsets[:-1]),
    ),
    "inclusive_scan": (lambda d: (d.keys,), lambda d: d.keys.cumsum()),
    "exclusive_scan": (lambda d: (d.keys,), lambda d: np.append(0, d.keys[:-1].cumsum())),
    "scan_by_key": (lambda d: (d.segments, d.keys), lambda d: _in_rows(d).cumsum(1).ravel()),
    "segmented_scan": (lambda d: (d.keys, d.offsets), lambda d: _in_rows(d).cumsum(1).ravel()),
    "adjacent_difference": (
        lambda d: (d.keys,),
        lambda d: np.diff(d.keys, prepend=d.keys.dtype.type(0)),
    ),
    "run_length_encode": (lambda d: (d.keys,), lambda d: _totals_of_runs(d, None)),
    "run_length_decode": (
        lambda d: (d.keys, d.half.view(np.int8)),
        lambda d: d.keys.repeat(d.half.view(np.int8)),
    ),
    "unique": (lambda d: (d.keys,), lambda d: d.keys[_run_starts(d.keys)]),
    "unique_by_key": (lambda d: (d.keys, d.x), lambda d: _pairs(d, _run_starts(d.keys))),
    "select": (lambda d: (d.keys, d.half), lambda d: d.keys[d.half]),
    "select_if": (lambda d: (d.keys, _is_positive), lambda d: d.keys[d.keys > 0]),
    "partition": (lambda d: (d.keys, d.half), lambda d: (d.keys[d.half], d.keys[~d.half])),
    "find_if": (lambda d: (d.keys, _is_positive), lambda d: (d.keys > 0).argmax()),
    "transform": (lambda d: (d.keys, _is_positive), lambda d: d.keys > 0),
    "gather": (lambda d: (d.keys, d.positions), lambda d: d.keys[d.positions]),
    "scatter": (lambda d: (d.keys, d.positions, d.keys), _scattered),
    "histogram": (lambda d: (d.keys, 256), lambda d: np.histogram(d.keys, 256)),
    "bincount": (lambda d: (d.positions,), lambda d: np.bincount(d.positions)),
}

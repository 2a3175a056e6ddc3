"""Columns of few distinct values, whose Python objects are worth making or reading only once."""

import numpy as np
import pandas as pd
import pyarrow as pa

_FEWEST_ROWS = 30_000
_SAMPLED = 4096
_LEAST_REPEATS = 8  # of each value, on average


def distinct_objects(objects: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """If the rows share few objects, return a row for each of those, and each row's code.

    Objects are told apart by their addresses, so none is looked at.
    """
    if len(objects) < _FEWEST_ROWS or not _repeats(
        _addresses(objects[_some(objects)]), len(objects)
    ):
        return None
    codes, addresses = pd.factorize(_addresses(objects))
    if len(addresses) * _LEAST_REPEATS > 2 * len(objects):
        return None
    rows = np.empty(len(addresses), np.intp)
    rows[codes] = np.arange(len(objects))
    return rows, codes


def shared_objects(strings: pa.Array) -> np.ndarray:
    """Return Python strings. If few are distinct, equal ones are one object."""
    if len(strings) >= _FEWEST_ROWS:
        sample = strings.take(_some(strings)).dictionary_encode("encode")
        if _repeats(sample.indices.to_numpy(), len(strings)):
            coded = strings.dictionary_encode("encode")
            return coded.dictionary.to_numpy(zero_copy_only=False).take(coded.indices.to_numpy())
    return strings.to_numpy(zero_copy_only=False)


def _some(values: np.ndarray | pa.Array) -> np.ndarray:
    return np.linspace(0, len(values) - 1, _SAMPLED, dtype=np.intp)


def _addresses(objects: np.ndarray) -> np.ndarray:
    return np.frombuffer(np.ascontiguousarray(objects).data, np.intp)


def _repeats(sample: np.ndarray, rows: int) -> bool:
    """Judge by Chao's estimate of the distinct values: from those seen once, and twice."""
    counts = np.unique(sample, return_counts=True)[1]
    once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
    return bool((len(counts) + once**2 / (2 * twice + 2)) * _LEAST_REPEATS < rows)

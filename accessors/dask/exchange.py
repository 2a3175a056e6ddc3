"""Sending rows to other partitions by Dask's shuffle, without losing their order.

Rows travel packed: as a DataFrame with plain labels, each row's destination, and its origin, which
is its partition's number in the high bits and its position there in the low ones. Rows that already
lie in runs travel as parcels instead: each run is one cell of a DataFrame, which Dask moves whole.
"""

import datetime
import numbers
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...runtime.errors import UnsupportedError
from ...thread.hashes import GOLDEN_RATIO
from ..pandas.frames.columns import is_text, values_dtype
from ..pandas.frames.row_labels import all_level_values
from .private import Shuffle, has_known_categories, new_collection
from .stages import Collection, Rows, as_one, meta_of, numbered

POSITION_BITS = 40

_ORIGIN, _DESTINATION = "origin", "_partitions"
_CONTENTS = "contents"
_NUMBERS = (numbers.Number, np.bool_)
_PLAIN = (str, bytes, datetime.date, pd.Period)

# The labels of columns and index levels, or None for all levels. A Series is its own only key.
Labels = Sequence[Hashable] | None


def origins_of(rows: Rows, number: int) -> np.ndarray:
    """Return the origins of the rows of the partition with this number."""
    return np.arange(number << POSITION_BITS, (number << POSITION_BITS) + len(rows))


def pack(rows: Rows, origins: np.ndarray, destinations: np.ndarray) -> Rows:
    """Return the rows ready to travel, without copying them."""
    packed = rows.to_frame() if rows.ndim == 1 else rows.copy(deep=False)
    packed.columns = list(map(str, range(packed.shape[1])))
    for label, values in (
        (_ORIGIN, origins),
        (_DESTINATION, destinations.astype(np.int32, copy=False)),
    ):
        packed[label] = pd.Series(values, packed.index, copy=False)
    return packed


def packed_meta(frame: Collection) -> pd.DataFrame:
    """Return the description of a collection's rows when packed."""
    return pack(meta_of(frame), np.empty(0, np.int64), np.empty(0))


def unpack(packed: Rows, meta: Rows) -> tuple[Rows, np.ndarray]:
    """Return the rows that have arrived, in their first order, and their origins."""
    packed = packed.drop(columns=_DESTINATION, errors="ignore")
    if not packed[_ORIGIN].is_monotonic_increasing:
        packed = packed.gpu.sort_values(_ORIGIN)
    origins = packed.pop(_ORIGIN).to_numpy()
    if meta.ndim == 1:
        return packed.iloc[:, 0].rename(meta.name), origins
    return packed.set_axis(meta.columns, axis=1), origins


def parcels_of(runs: Sequence[Rows], number: int) -> pd.DataFrame:
    """Return a partition's run of rows for each destination, ready to travel."""
    filled = np.flatnonzero([len(run) for run in runs]).astype(np.int32)
    contents = np.empty(len(filled), object)
    for at, destination in enumerate(filled.tolist()):
        contents[at] = runs[destination]
    return pd.DataFrame({_CONTENTS: contents, _ORIGIN: number, _DESTINATION: filled})


def delivered(parcels: Collection, count: int) -> Collection:
    """Move parcels to their destinations. Dask's other shuffles would copy them many times."""
    return new_collection(Shuffle(parcels.expr, _DESTINATION, count, False, method="tasks"))


def contents_of(parcels: pd.DataFrame) -> list[Rows]:
    """Return the runs that have arrived, in the order of the partitions that sent them."""
    return parcels.sort_values(_ORIGIN)[_CONTENTS].tolist()


def shuffled(packed: Collection, count: int) -> Collection:
    """Move packed rows to their destinations, which are below `count`."""
    return new_collection(Shuffle(packed.expr, _DESTINATION, count, ignore_index=False))


def by_keys(
    frame: Collection, labels: Labels, count: int, hashed: Sequence[bool] | None = None
) -> Collection:
    """Return `count` partitions of packed rows, where equal keys are in the same one.

    `hashed` says which of the keys decide where a row goes. By default all do.
    """
    route = partial(pack_by_keys, labels, count, hashed=hashed)
    return shuffled(numbered(route, as_one(frame, renumber=False), meta=packed_meta(frame)), count)


def pack_by_keys(
    labels: Labels, count: int, rows: Rows, number: int, hashed: Sequence[bool] | None = None
) -> pd.DataFrame:
    """Pack a partition's rows for the partitions that their keys belong to."""
    hashes = np.zeros(len(rows), np.uint64)
    for at, (_, key) in enumerate(keys_of(rows, labels).items()):
        if hashed is None or hashed[at]:
            hashes = hashes * GOLDEN_RATIO + _hashes(key)
    return pack(rows, origins_of(rows, number), (hashes >> np.uint64(32)) % np.uint64(count))


def keys_of(rows: Rows, labels: Labels) -> Rows:
    """Return the keys as the columns 0, 1, 2, ... under a default index."""
    if rows.ndim == 1:
        keys = [rows]
    elif labels is None:
        keys = all_level_values(rows.index)
    else:
        keys = [rows[x] if x in rows.columns else rows.index.get_level_values(x) for x in labels]
    columns = [pd.Series(key.array, dtype=key.dtype, copy=False) for key in keys]
    return pd.DataFrame(dict(enumerate(columns)), copy=False)


def labels_of(frame: Collection, given: Any) -> list[Hashable]:
    """Return one label or a list of them as a list, if each names a column or an index level."""
    labels = given if isinstance(given, list) else [given]
    meta = meta_of(frame)
    known = [*meta.columns, *(name for name in meta.index.names if name is not None)]
    is_plain = all(pd.api.types.is_scalar(each) or type(each) is tuple for each in labels)
    if not labels or not is_plain or any(known.count(each) != 1 for each in labels):
        raise UnsupportedError("a key that is not the label of one column or index level")
    return labels


def require_known_categories(columns: pd.DataFrame) -> None:
    """Decline categoricals whose partitions may each have their own order and codes."""
    for _, column in columns.items():
        if isinstance(column.dtype, pd.CategoricalDtype) and not has_known_categories(column):
            raise UnsupportedError("categories that Dask does not know; call `categorize()` first")


def hash_alike(first: Any, second: Any) -> bool:
    """Whether equal keys of these two dtypes are sent to the same partition."""
    a, b = values_dtype(first), values_dtype(second)
    are_numbers = a.kind in "biuf" and b.kind in "biuf"
    are_exact = _is_exact(a) and _is_exact(b)
    are_times = a.kind == b.kind and a.kind in "mM"
    return a == b or are_numbers or are_exact or are_times or (is_text(a) and is_text(b))


def _is_exact(dtype: Any) -> bool:
    """Whether its numbers are integers or decimals, which are equal only if their floats are."""
    is_decimal = isinstance(dtype, pd.ArrowDtype) and pa.types.is_decimal(dtype.pyarrow_dtype)
    return is_decimal or dtype.kind in "biu" or dtype == np.dtype(object)


def _hashes(key: pd.Series) -> np.ndarray:
    """Hash by value, so that width, unit, storage and the sign of a zero make no difference."""
    if isinstance(key.dtype, pd.CategoricalDtype):
        return np.append(_hashes(key.cat.categories.to_series()), np.uint64(0))[key.cat.codes]
    if key.dtype.kind in "biuf":
        return _float_hashes(key.to_numpy(np.float64, na_value=np.nan))
    if key.dtype.kind in "mM":
        ticks = pa.array(key).to_numpy(zero_copy_only=False).astype(f"{key.dtype.kind}8[us]")
        return np.where(np.isnat(ticks), 0, pd.util.hash_array(ticks.view(np.int64)))
    codes, values = pd.factorize(key)
    return np.append(_object_hashes(values.to_numpy(object)), np.uint64(0))[codes]


def _float_hashes(floats: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(floats), 0, pd.util.hash_array(floats + 0.0))


def _object_hashes(values: np.ndarray) -> np.ndarray:
    if pd.api.types.infer_dtype(values) == "string":
        return pd.util.hash_array(values, categorize=False)
    hashes = pd.util.hash_array(np.array(list(map(_spelled, values)), object), categorize=False)
    # After a merge, one column can be bool in some partitions and objects in others.
    are_numbers = np.array([isinstance(each, _NUMBERS) for each in values], bool)
    hashes[are_numbers] = _float_hashes(values[are_numbers].astype(complex).real)
    return hashes


def _spelled(value: Any) -> str:
    """Return one text for all Python objects that are equal, such as 1, 1.0 and True."""
    if isinstance(value, _NUMBERS):
        return str(complex(value) + 0j)  # type: ignore[arg-type]
    if isinstance(value, tuple):
        return ",".join(map(_spelled, value))
    if isinstance(value, datetime.datetime):
        return str(value.timestamp()) if value.tzinfo else value.isoformat()
    # Other objects may be equal and yet print differently, so they all go one way.
    return str(value) if isinstance(value, _PLAIN) else ""

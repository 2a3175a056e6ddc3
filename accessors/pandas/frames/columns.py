"""pandas' arrays as table columns and back, sharing their memory wherever the layouts agree."""

import enum
import functools
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....io.arrow_columns import from_arrow, has_column, to_arrow, value_dtype
from ....runtime.errors import UnsupportedError
from ....table.columns.coded import CodedStrings
from ....table.columns.layouts import Column, FixedColumn, Loaded, StringColumn
from ....table.columns.types import TEXT
from ....table.scalar.logic import invert
from ..internals import mask_of, numbers_of, ticks_of, with_own_categories
from . import quirks
from .boxed import BoxedArrow, marked
from .repeats import distinct_objects, shared_objects

# A NumPy or extension array, and a NumPy or extension dtype.
Values = Any
Dtype = Any

ARRAYS = (np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)
_MASKED_ARRAYS = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
_PEEKED = 16
# The dtypes of what a plan computes and pandas would hold as objects: strings with NaN where they
# are missing, and the lists of a split. Both equal `object`, so only `is` tells them.
TEXT_OBJECTS, LISTS_OF_TEXT = (np.dtype(object, metadata={"of": of}) for of in (str, list))
_LONG_MASK = 1 << 20
EXACT_IN_FLOAT = 2**53  # float64 holds every integer up to this.


class Storage(enum.Enum):
    """How pandas holds the values of a dtype."""

    NUMPY = "bool and numbers, in a NumPy array"
    TIME = "datetimes, timedeltas and periods, as ticks with NaT"
    MASKED = "bool and numbers, with a mask"
    CATEGORY = "codes, with -1 for missing"
    ARROW = "Arrow arrays, as for `str`"
    OPAQUE = "Python objects and whatever else kernels cannot read in place"


def storage_of(dtype: Dtype) -> Storage:
    """Return how pandas holds values of this dtype."""
    if isinstance(dtype, np.dtype):
        if dtype.kind in "biufmM" and dtype.isnative and dtype.itemsize <= 8:
            return Storage.TIME if dtype.kind in "mM" else Storage.NUMPY
    elif isinstance(dtype, pd.StringDtype):
        return Storage.OPAQUE if dtype.storage == "python" else Storage.ARROW
    elif type(dtype) in (pd.ArrowDtype, BoxedArrow):
        return Storage.ARROW if has_column(dtype.pyarrow_dtype) else Storage.OPAQUE
    elif isinstance(dtype, pd.CategoricalDtype):
        return Storage.CATEGORY
    elif isinstance(dtype, pd.DatetimeTZDtype | pd.PeriodDtype):
        return Storage.TIME
    elif dtype.construct_array_type() in _MASKED_ARRAYS:
        return Storage.MASKED
    return Storage.OPAQUE


def is_text(dtype: Dtype) -> bool:
    """Whether a column of this dtype holds strings. For objects, reading the column finds out."""
    if isinstance(dtype, pd.ArrowDtype):
        return dtype.pyarrow_dtype in (pa.string(), pa.large_string())
    return isinstance(dtype, pd.StringDtype) or dtype == np.dtype(object)


def is_arrow_text(dtype: Dtype) -> bool:
    """Whether these are strings that pandas holds in Arrow."""
    return is_text(dtype) and storage_of(dtype) is Storage.ARROW


def is_stored_alike(a: Dtype, b: Dtype) -> bool:
    """Whether two dtypes are equal, and if they are categorical have the same codes too."""
    if isinstance(a, pd.CategoricalDtype) and a == b:
        return a.categories.equals(b.categories)
    return bool(a == b)


def values_dtype(dtype: Dtype) -> Dtype:
    """Return the dtype of a categorical's categories, and any other as it is."""
    return dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype


def is_always_filled(dtype: Dtype) -> bool:
    """Whether a dtype has no missing value."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biu"


def number_dtype(dtype: Dtype) -> np.dtype | None:
    """Return the NumPy dtype of bool, integer or float values, and None for any others."""
    if dtype.kind not in "biuf":
        return None
    match storage_of(dtype):
        case Storage.NUMPY:
            return dtype
        case Storage.MASKED:
            return dtype.numpy_dtype
        case Storage.ARROW:
            return value_dtype(dtype.pyarrow_dtype)
    return None


def column_dtype(dtype: Dtype) -> np.dtype | None:
    """Return the dtype of the plan's column for values of this one, if they have such a column."""
    match storage_of(dtype):
        case Storage.ARROW:
            fixed = value_dtype(dtype.pyarrow_dtype) if isinstance(dtype, pd.ArrowDtype) else None
            return TEXT if fixed is None else fixed
        case Storage.CATEGORY:
            return pd.Categorical([], dtype=dtype).codes.dtype
        case Storage.TIME:
            return np.dtype("m8[ns]") if isinstance(dtype, pd.PeriodDtype) else dtype.base
    return TEXT if is_text(dtype) else number_dtype(dtype)


def with_numbers(dtype: Dtype, numbers: np.dtype) -> Dtype:
    """Return the dtype that holds these numbers, in the storage of `dtype`."""
    if isinstance(dtype, pd.ArrowDtype):
        return pd.ArrowDtype(pa.from_numpy_dtype(numbers))
    if storage_of(dtype) is Storage.MASKED:
        return _masked(numbers)
    return numbers


@functools.cache
def _masked(numbers: np.dtype) -> Dtype:
    return pd.array(np.empty(0, numbers)).dtype


@functools.lru_cache(maxsize=256)
def is_dtype_name(name: str) -> bool:
    """pandas notes some dtypes, such as Arrow's lists, under names that it cannot read back."""
    try:
        pd.api.types.pandas_dtype(name)
    except (TypeError, ValueError, NotImplementedError, AssertionError):
        return False
    return True


def nan_is_missing() -> bool:
    """Whether nullable floats turn a computed NaN into a missing value, as they do by default."""
    return not pd.get_option("future.distinguish_nan_and_na")


def from_pandas(values: Values) -> Column:
    """Describe an array as a column. Of opaque arrays only Python strings convert, by copy."""
    match storage_of(values.dtype):
        case Storage.NUMPY:
            return FixedColumn(_plain(values), sentinel=values.dtype.kind == "f")
        case Storage.TIME if isinstance(values.dtype, pd.PeriodDtype):
            return FixedColumn(_plain(values.asi8).view("m8[ns]"), sentinel=True)
        case Storage.TIME:
            return FixedColumn(_plain(ticks_of(values)), sentinel=True)
        case Storage.MASKED:
            return FixedColumn(_plain(numbers_of(values)), _opposite(mask_of(values)))
        case Storage.CATEGORY:
            return FixedColumn(_plain(values.codes), sentinel=True)
        case Storage.ARROW:
            return from_arrow(values.__arrow_array__())
    if not is_text(values.dtype):
        raise UnsupportedError(f"values of dtype {values.dtype}")
    strings = python_strings(values)
    if quirks.hashes_strings_up_to_nul() and _has_nul(strings):
        raise UnsupportedError("Python strings with a NUL, in this version of pandas")
    return from_arrow(strings)


def _has_nul(strings: pa.Array | pa.ChunkedArray) -> bool:
    texts = (chunk.buffers()[2] for chunk in getattr(strings, "chunks", [strings]))
    return any(text is not None and not np.frombuffer(text, np.uint8).all() for text in texts)


def python_strings(values: Any) -> pa.Array | pa.ChunkedArray:
    """Copy Python strings, among which some may be missing, into an Arrow array."""
    objects = values if isinstance(values, list) else np.asarray(values, object)
    refusal = UnsupportedError("Python objects other than strings")
    # A look at the first few saves converting a whole column of something else.
    head = np.fromiter(objects[:_PEEKED], object)
    if not all(isinstance(each, str) for each in head[pd.notna(head)]):
        raise refusal
    # If all are missing, only the dtype tells that they are strings.
    known = pa.string() if isinstance(getattr(values, "dtype", None), pd.StringDtype) else None
    found = None if isinstance(objects, list) else distinct_objects(objects)
    try:
        strings = pa.array(objects[found[0]] if found else objects, known, from_pandas=True)
        strings = strings.take(found[1]) if found else strings
    except (UnicodeEncodeError, OverflowError, pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise refusal from error
    if strings.type != pa.string():
        raise refusal
    return strings


def to_pandas(column: Loaded, dtype: Dtype) -> Values:
    """Wrap a host column as an array of this dtype."""
    if isinstance(dtype, pd.ArrowDtype):
        return marked(pd.arrays.ArrowExtensionArray(to_arrow(column, dtype.pyarrow_dtype)), dtype)
    if isinstance(column, StringColumn) and dtype is TEXT_OBJECTS:
        return _as_objects(column)
    if isinstance(column, StringColumn):
        return dtype.__from_arrow__(to_arrow(column, pa.large_string()))
    values, validity = fixed_arrays(column)
    match storage_of(dtype):
        case Storage.MASKED:
            mask = np.zeros(len(values), bool) if validity is None else _opposite(validity)
            return marked(dtype.construct_array_type()(values, mask), dtype)
        case Storage.CATEGORY:
            return categorical(values, dtype)
        case Storage.TIME if isinstance(dtype, pd.PeriodDtype):
            return pd.arrays.PeriodArray(values.view(np.int64), dtype)
        case Storage.TIME if isinstance(dtype, pd.DatetimeTZDtype):
            return pd.array(values, copy=False).view(dtype)
    return values


def categorical(codes: np.ndarray, dtype: pd.CategoricalDtype) -> pd.Categorical:
    """Wrap codes for a result. The dtype is not handed out, since a remembered plan may hold it."""
    return pd.Categorical.from_codes(codes, dtype=with_own_categories(dtype), validate=False)


def _as_objects(column: StringColumn) -> np.ndarray:
    if isinstance(column, CodedStrings):
        objects = _as_objects(column.words())[np.asarray(column.codes)]
    else:
        objects = shared_objects(to_arrow(column, pa.large_string()).chunk(0))
    if column.validity is not None:
        objects[~np.asarray(column.validity)] = np.nan
    return objects


def fixed_arrays(column: Loaded) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the values and the validity of a fixed-width host column."""
    assert isinstance(column, FixedColumn)
    validity = None if column.validity is None else np.asarray(column.validity)
    return np.asarray(column.values), validity


def present_values(column: Loaded) -> np.ndarray:
    """Return the values of a fixed-width host column that its mask does not hide."""
    values, validity = fixed_arrays(column)
    return values if validity is None else values[validity]


def _opposite(flags: np.ndarray) -> np.ndarray:
    """NumPy would turn a long mask round on one thread, and into pages that are not yet mapped."""
    if len(flags) < _LONG_MASK:
        return ~flags
    return np.asarray(invert(FixedColumn(_plain(flags))).values)


def _plain(array: np.ndarray) -> np.ndarray:
    if array.flags.c_contiguous and array.flags.aligned:
        return np.asarray(array)
    return np.array(array, order="C")

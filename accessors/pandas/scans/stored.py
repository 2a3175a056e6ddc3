"""What is noted about a scan's column so that it can be written as it was read."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from ....io.arrow_columns import is_bytes
from ..frames.columns import Dtype, Storage, Values, number_dtype, storage_of, with_numbers
from ..frames.fields import Stored
from .columns import Scanned

_MASKED = pd.Int64Dtype()
_name_of = lru_cache(maxsize=256, typed=True)(str)  # NumPy takes long to name a dtype.


def stored_as(
    scanned: Scanned,
    source: pa.Field,
    in_pandas: Dtype,
    read_rows: Callable[[Scanned, np.ndarray], Values],
) -> Stored:
    """Describe the column `source`, which is scanned so and has the dtype `in_pandas` there.

    If the scan loses something of it, the description names a second column to scan.
    """
    storage, dtype = storage_of(scanned.dtype), scanned.dtype
    if storage in (Storage.TIME, Storage.CATEGORY):
        return Stored(source, scanned, dtype)
    # pandas should read a copy as it reads the source, and not in the dtype that is chosen here.
    numpy_type = "object" if pa.types.is_dictionary(source.type) else _name_of(in_pandas)
    if storage is Storage.OPAQUE:
        exact = _in_arrow(scanned) if dtype == np.dtype(object) else scanned
        return Stored(source, scanned, exact.dtype, numpy_type, partial(read_rows, exact))
    if storage is Storage.ARROW:
        # Other offsets than the source's might not cast back to them.
        is_text = is_bytes(source.type) and is_bytes(scanned.kind)
        return Stored(source, scanned, pd.ArrowDtype(source.type) if is_text else dtype, numpy_type)
    numbers = number_dtype(dtype)
    assert numbers is not None
    # pandas' floats have one missing value for both NaN and null.
    exact = _in_arrow(scanned) if numbers.kind == "f" else scanned
    masked = exact.dtype if numbers == np.float16 else with_numbers(_MASKED, numbers)
    return Stored(source, exact, masked, numpy_type)


def _in_arrow(scanned: Scanned) -> Scanned:
    return replace(scanned, dtype=pd.ArrowDtype(scanned.kind))

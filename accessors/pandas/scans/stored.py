"""What is noted about a scan's column so that it can be written as it was read."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from ....io.arrow_columns import is_bytes
from ..frames.columns import Dtype, Storage, Values, number_dtype, storage_of, with_numbers
from ..frames.fields import Stored
from .columns import Scanned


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
    numpy_type = "object" if pa.types.is_dictionary(source.type) else str(in_pandas)
    in_arrow = replace(scanned, dtype=pd.ArrowDtype(scanned.kind))
    if storage is Storage.OPAQUE:
        exact = in_arrow if dtype == np.dtype(object) else scanned
        return Stored(source, scanned, exact.dtype, numpy_type, partial(read_rows, exact))
    if storage is Storage.ARROW:
        # Other offsets than the source's might not cast back to them.
        is_text = is_bytes(source.type) and is_bytes(scanned.kind)
        return Stored(source, scanned, pd.ArrowDtype(source.type) if is_text else dtype, numpy_type)
    numbers = number_dtype(dtype)
    assert numbers is not None
    masked = in_arrow.dtype if numbers == np.float16 else with_numbers(pd.Int64Dtype(), numbers)
    # pandas' floats have one missing value for both NaN and null.
    return Stored(source, in_arrow if numbers.kind == "f" else scanned, masked, numpy_type)

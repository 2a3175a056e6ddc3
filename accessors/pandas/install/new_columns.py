"""`df["size"] = np.where(mask, "large", "small")`, for which pandas makes an object of each row."""

from typing import Any

import numpy as np
import pandas as pd

from ....runtime import trace
from ....runtime.errors import UnsupportedError
from ....table.columns.code_points import strings_of_code_points
from ...dispatch.thresholds import Gain
from .. import internals
from ..frames.columns import Storage, storage_of, to_pandas
from . import patches
from .calls import offer
from .wrappers import Route, patch_method


def patch() -> None:
    """Route the method that makes a column of whatever is assigned."""
    fewest = patches.fewest(Gain.MODEST.rows)

    def is_large(frame: Any) -> bool:
        return type(frame) is pd.DataFrame and len(frame.index) >= fewest

    route = Route("DataFrame[name] = strings", _rows, _as_column, is_inner=True)
    patch_method(pd.DataFrame, internals.COLUMN_MAKER, route, is_large)


def _rows(args: tuple[Any, ...], _: object) -> int | None:
    frame, values = args[0], args[-1]
    is_text = type(values) is np.ndarray and values.dtype.kind == "U" and values.dtype.isnative
    return len(frame) if is_text and values.size and values.shape == (len(frame),) else None


def _as_column(frame: pd.DataFrame, values: np.ndarray) -> Any:
    def native() -> Any:
        first, references = getattr(frame.iloc[:1], internals.COLUMN_MAKER)(values[:1])
        if storage_of(first.dtype) is not Storage.ARROW:
            raise UnsupportedError("strings that pandas is to hold as objects")
        trace.decided("cpu", "they are on the host, and stay there")
        return to_pandas(strings_of_code_points(values), first.dtype), references

    return offer("DataFrame.__setitem__", len(frame), native)

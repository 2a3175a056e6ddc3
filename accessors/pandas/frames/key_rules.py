"""What the methods that take keys agree on: how keys are named, and which are the same."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ....table.specs import Equality
from .columns import number_dtype
from .fields import Field
from .frame import Frame


def columns_named(frame: Frame, labels: Iterable[Any]) -> list[Field]:
    """Return the one column that has each of these labels."""
    fields = []
    for label in labels:
        if (position := frame.position(label)) is None:
            raise UnsupportedError(f"the label {label!r}, which names no column")
        fields.append(frame.fields[position])
    return fields


def level_number(frame: Frame, level: Any) -> int:
    """Return the position of the index level with this name or number."""
    names = frame.index.names
    if isinstance(level, str) and (position := frame.level_position(level)) is not None:
        return position
    is_position = type(level) is int and not any(isinstance(name, int) for name in names)
    if is_position and -len(names) <= level < len(names):
        return level % len(names)
    raise UnsupportedError("a `level` that does not name exactly one index level")


def key_equality(keys: Sequence[Field]) -> Equality:
    """Arrow-backed floats are told apart by their bits, all other floats by value."""
    floats = [key.dtype for key in keys if key.dtype.kind == "f"]
    by_bits = {isinstance(dtype, pd.ArrowDtype) for dtype in floats}
    if len(by_bits) > 1 or any(number_dtype(dtype) == np.float16 for dtype in floats):
        raise UnsupportedError("float16 keys, or floats in Arrow beside others")
    return Equality.BITS if True in by_bits else Equality.VALUE

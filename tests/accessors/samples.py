"""Columns and indexes of every dtype, drawn from a few awkward values each."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import strategies as st

_WORDS = ["b", "", "ab", "é", "a" * 9 + "z", "a" * 9, "B", None]
_FLOATS = [1.5, -2.0, 0.0, 0.25, 1e6, -0.5, 3.0, None]
_SMALL = [3, -1, 0, 100, -100, 7, 2, None]
_TIMES = ["2020-03-01", "1969-12-31 23:59:59", "2020-03-01 00:00:01", "2101-07-04", None]
_SPANS = ["1h", "-3s", "0s", "40D", None]
_DAYS = [datetime.date(2020, 3, 1), datetime.date(1960, 1, 2), None]


def _pool(values, dtype):
    return pd.Series(values, dtype=dtype)


def _times(unit):
    return pd.Series(pd.to_datetime(_TIMES, format="ISO8601").as_unit(unit))


KEYS = {
    "int8": _pool(_SMALL[:-1], "int8"),
    "uint16": _pool([0, 65535, 3, 256], "uint16"),
    "int32": _pool(_SMALL[:-1], "int32"),
    "int64": _pool([3, -1, 0, 2**40, -(2**40), 7], "int64"),
    "uint64": _pool([3, 0, 2**63 + 1, 7], "uint64"),
    "float32": _pool(_FLOATS, "float32"),
    "float64": _pool(_FLOATS, "float64"),
    "bool": _pool([True, False], "bool"),
    "datetime": _times("us"),
    "zoned": _times("s").dt.tz_localize("Asia/Kolkata"),
    "timedelta": _pool(_SPANS, "m8[us]"),
    "period": _pool(["2020-03", "1950-01", "2020-04", None], "period[M]"),
    "category": _pool(["m", "z", "a", None], pd.CategoricalDtype(["z", "unused", "a", "m"])),
    "ordered": _pool([30, 10, 20, None], pd.CategoricalDtype([30, 20, 10, 0], ordered=True)),
    "str": _pool(_WORDS, "str"),
    "string": _pool(_WORDS, "string[pyarrow]"),
    "string[python]": _pool(_WORDS, "string[python]"),
    "object": _pool(_WORDS[:-1], object),
    "Int8": _pool(_SMALL, "Int8"),
    "Int64": _pool(_SMALL, "Int64"),
    "Float64": _pool(_FLOATS, "Float64"),
    "boolean": _pool([True, False, None], "boolean"),
    "int32[pyarrow]": _pool(_SMALL, "int32[pyarrow]"),
    "double[pyarrow]": _pool(_FLOATS, "double[pyarrow]"),
    "bool[pyarrow]": _pool([True, False, None], "bool[pyarrow]"),
    "utf8[pyarrow]": _pool(_WORDS, pd.ArrowDtype(pa.string())),
    "timestamp[pyarrow]": _times("ms").astype("timestamp[ms][pyarrow]"),
    "date32[pyarrow]": _pool(_DAYS, "date32[pyarrow]"),
}
PAYLOADS = KEYS | {
    "float16": _pool(_FLOATS[:4], "float16"),
    "complex": _pool([1j, 2 - 1j], "complex128"),
    "anything": _pool([{"a": 1}, (1, 2), None, 2.5, "x"], object),
    "interval": pd.Series(pd.interval_range(0, 3)),
    "sparse": _pool([0.0, 1.5, None], "Sparse[float64]"),
    "decimal": _pool([decimal.Decimal("1.25"), None], pd.ArrowDtype(pa.decimal128(9, 2))),
    "list": _pool([[1, 2], [], None], pd.ArrowDtype(pa.list_(pa.int8()))),
}
INDEXES = {
    "default": pd.RangeIndex,
    "stepped": lambda n: pd.RangeIndex(5, 5 - 3 * n, -3, name="id"),
    "repeated": lambda n: pd.Index(np.arange(n) % 3),
    "text": lambda n: pd.Index([f"r{i}" for i in range(n)], dtype="str", name="id"),
    "objects": lambda n: pd.Index([(i, "x") for i in range(n)], dtype=object, tupleize_cols=False),
    "hourly": lambda n: pd.date_range("2020-01-01", periods=n, freq="h", tz="UTC"),
    "multi": lambda n: pd.MultiIndex(
        [["y", "x"], [9, 4, 6]], [np.arange(n) % 2, np.arange(n) % 4 - 1], names=["p", None]
    ),
}


def column(dtype, size, seed=0):
    """`size` values of a dtype of PAYLOADS."""
    pool = PAYLOADS[dtype]
    return pool.take(np.random.default_rng(seed).integers(0, len(pool), size)).reset_index(
        drop=True
    )


def frame_of(size, seed=0, **dtypes):
    return pd.DataFrame(
        {label: column(dtype, size, seed + at) for at, (label, dtype) in enumerate(dtypes.items())}
    )


@st.composite
def frames(draw, min_size=0, **choices):
    """Frames with any index. Each keyword is a label and the dtypes that its column may have."""
    size = draw(st.integers(min_size, 40))
    dtypes = {label: draw(st.sampled_from(list(each))) for label, each in choices.items()}
    frame = frame_of(size, draw(st.integers(0, 10_000)), **dtypes)
    return frame.set_axis(INDEXES[draw(st.sampled_from(list(INDEXES)))](size))

"""What an aggregation is. The files in `aggregations/` each define one, or a few that are akin."""

import enum
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...device.folds import SUM_TYPES
from ..columns.layouts import Loaded
from ..specs import Reduction
from .measures import Measure
from .totals import Totals


class Request(NamedTuple):
    """A reduction, its one or two columns, and the most rows that it will ever see."""

    how: Reduction
    column: Loaded
    other: Loaded | None
    rows: float


class Gives(enum.Enum):
    """The dtype that a pandas method gives."""

    SAME = "the input's dtype"
    SAME_IF_IT_FITS = "the input's dtype if it holds every result, else its 64-bit kin"
    INT64 = "int64"
    FLOAT64 = "float64"
    BOOL = "bool"


AS_FLOATS = {"b": Gives.FLOAT64, "i": Gives.FLOAT64, "u": Gives.FLOAT64, "f": Gives.SAME}
AS_TOTALS = {
    "b": Gives.INT64,
    "i": Gives.SAME_IF_IT_FITS,
    "u": Gives.SAME_IF_IT_FITS,
    "f": Gives.SAME,
}
ENGINE = ("engine", "engine_kwargs")
MIN_COUNT = ("numeric_only", "min_count", "skipna")


class InPandas(NamedTuple):
    """A method of pandas' groupby, which `agg`, `transform` and Dask then also know by name.

    Attributes:
        parameters: The method's, in pandas' order.
        gives: By the kinds of values that it takes: NumPy's letters, "text", "ordered" for the
            other values that have an order, and "other".
        whole: Set if a DataFrame has the method too: the method that gives a single row of results
            the right type, without changing their values.
        fixed: The fields of the `Reduction` that this name stands for.
        learned: Options on which versions of pandas disagree. Each is the installed one's result
            for the values given here, or None if that is missing.
    """

    name: str
    parameters: Sequence[str] = ()
    gives: Mapping[str, Gives] = {}
    whole: str | None = None
    fixed: Mapping[str, Any] = {}
    learned: Mapping[str, tuple[float, ...]] = {}


class InArrow(NamedTuple):
    """An aggregate of pyarrow's `group_by`.

    Attributes:
        defaults: pyarrow's for `min_count`, and for the fields of its options beyond `skip_nulls`.
        whole: Whether `compute` gets the function of this name too.
    """

    name: str
    defaults: Mapping[str, Hashable] = {"min_count": 1}
    whole: bool = False


def as_float(how: Reduction, values: np.dtype, other: np.dtype | None) -> np.dtype:
    """The type rule of a statistic."""
    return np.dtype(np.float64)


def as_count(how: Reduction, values: np.dtype, other: np.dtype | None) -> np.dtype:
    """The type rule of a number of rows."""
    return np.dtype(np.int64)


def as_bool(how: Reduction, values: np.dtype, other: np.dtype | None) -> np.dtype:
    """The type rule of a test."""
    return np.dtype(np.bool_)


def as_value(how: Reduction, values: np.dtype, other: np.dtype | None) -> np.dtype:
    """The type rule of one of the values."""
    return values


def as_total(how: Reduction, values: np.dtype, other: np.dtype | None = None) -> np.dtype:
    """The type rule of a sum or a product: int64, uint64, float64, or the time or decimal."""
    return np.dtype(SUM_TYPES.get(values.kind, values))


@dataclass(frozen=True, eq=False)
class Aggregation:
    """All that gpuops knows about one `Reduction.kind`.

    Attributes:
        measure: Chooses the device record, if one is needed.
        finish: Makes the result's column.
        dtype: Gives that column's dtype, from the reduction and the dtypes of its columns.
        fewest: Gives the number of values below which the result is missing, by default 1.
        when_empty: The result for no values, if there is one.
        merges: Whether the states of batches can be merged. If not, `finish` is given the rows.
        reads_counts: Whether `finish` reads them even where no result can be missing.
        follows_order: Whether the order of a group's rows shows in the result.
    """

    name: str
    measure: Callable[[Request], Measure] | None
    finish: Callable[[Totals], Loaded]
    dtype: Callable[[Reduction, np.dtype, Any], np.dtype] = as_float
    fewest: Callable[[Reduction], int] | None = None
    when_empty: int | None = None
    merges: bool = True
    reads_counts: bool = True
    follows_order: bool = False
    pandas: Sequence[InPandas] = ()
    arrow: Sequence[InArrow] = ()

    def least(self, how: Reduction) -> int:
        """Return the fewest values that give a result."""
        own = self.fewest(how) if self.fewest else int(self.when_empty is None)
        return max(how.min_count, own)

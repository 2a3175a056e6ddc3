"""The reduction that a pandas method's name stands for."""

from dataclasses import replace
from functools import cache

import pandas as pd

from ....runtime.errors import UnsupportedError
from ....table.groupby.aggregations import IN_PANDAS
from ....table.specs import Reduction
from ..frames.columns import Dtype
from ..internals import REDUCES_IN_ARROW


def reduction_named(name: str, min_count: int, skipna: bool, ddof: int) -> Reduction:
    """Return the reduction for a method and its arguments."""
    aggregation, way = IN_PANDAS[name]
    return Reduction(aggregation.name, min_count, skipna, ddof, **way.fixed)


def as_installed(how: Reduction, name: str | None, dtype: Dtype, *, in_groups: bool) -> Reduction:
    """Add the options that have to be learned from the installed pandas, for such values."""
    if name not in IN_PANDAS or not IN_PANDAS[name][1].learned:
        return how
    if not in_groups and isinstance(dtype, pd.ArrowDtype) and not REDUCES_IN_ARROW:
        raise UnsupportedError(f"a {name} that this version of pandas leaves to pyarrow's defaults")
    return replace(how, options=_learned(name, dtype, in_groups))


@cache
def _learned(name: str, dtype: Dtype, in_groups: bool) -> tuple[tuple[str, float | None], ...]:
    def answer(values: tuple[float, ...]) -> float | None:
        series = pd.Series(values).astype(dtype)
        value = series.groupby([0] * len(series)).agg(name)[0] if in_groups else series.agg(name)
        return None if pd.isna(value) else float(value)

    return tuple((option, answer(values)) for option, values in IN_PANDAS[name][1].learned.items())

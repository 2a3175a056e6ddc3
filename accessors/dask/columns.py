"""The functions of a column whose value in a row depends on that row alone, in each partition."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import dask.dataframe as dd
import pandas as pd

from ...runtime.errors import UnsupportedError
from ..dispatch.refusals import bad_argument
from ..pandas.expressions.functions import FUNCTIONS, PROPERTIES
from .private import are_co_aligned
from .stages import Collection, Rows, each, meta_of

# The dtype that these give depends on all the values, or on a function of the user's.
BY_ROW = {*FUNCTIONS, *PROPERTIES} - {"astype", "apply"}
# Any other method would take a list or a dict to have a value for each row of the whole.
_TAKE_TABLES = ("isin", "map", "replace", "str.startswith", "str.endswith")


def in_partitions(name: str, series: Collection, /, *args: Any, **kwargs: Any) -> Collection:
    """Call a method, or read a property, of each partition."""
    if isinstance(series.dtype, pd.CategoricalDtype) and not series.cat.known:
        raise UnsupportedError("categories that Dask does not know")
    given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
    others = {key: each for key, each in given.items() if isinstance(each, dd.Series)}
    for key, value in given.items():
        if key in others:
            is_taken = name not in _TAKE_TABLES and are_co_aligned(series.expr, value.expr)
        elif isinstance(value, list | tuple | set | dict):
            is_taken = name in _TAKE_TABLES
        else:
            is_taken = pd.api.types.is_scalar(value) and key != "inplace"
        if not is_taken or (
            name == "dt.tz_localize" and isinstance(value, str) and value == "infer"
        ):
            raise bad_argument(key if isinstance(key, str) else f"argument {key + 1}", value)
    constants = {key: each for key, each in given.items() if key not in others}
    call = _Call(name, len(args), constants, list(others))
    meta = call.run(meta_of(series), *map(meta_of, others.values()))  # raises if it is at fault
    if not isinstance(meta, pd.Series) and name != "str.extract":
        raise UnsupportedError("a result whose shape depends on all the rows")
    return each(call.run, series, *others.values(), meta=meta, same_labels=True)


@dataclass(frozen=True)
class _Call:
    """Arguments go by their position or keyword. `columns` names those that have partitions."""

    name: str
    positional: int
    constants: dict[Any, Any]
    columns: list[Any]

    def run(self, rows: Rows, *others: Rows) -> Rows:
        member = attrgetter(self.name)(rows.gpu if len(rows) else rows)
        if self.name in PROPERTIES:
            return member
        given = self.constants | dict(zip(self.columns, others, strict=True))
        return member(*[given.pop(at) for at in range(self.positional)], **given)

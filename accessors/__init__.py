"""pandas' interface to gpuops. Importing this package gives DataFrame and Series a `.gpu`.

The code behind it is imported when it is first used.
"""

import functools
import importlib
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..runtime.setup_lock import undisturbed
from .dispatch.fallback import FallbackWarning

if TYPE_CHECKING:
    from .pandas.install import install, uninstall
    from .pandas.pipelines import LazyFrame
    from .pandas.scans import scan, scan_csv, scan_parquet
    from .pandas.twins import (
        concat,
        crosstab,
        cut,
        get_dummies,
        isna,
        melt,
        merge_asof,
        pivot,
        pivot_table,
        qcut,
        to_datetime,
        to_numeric,
    )

__all__ = [
    "FallbackWarning",
    "LazyFrame",
    "concat",
    "crosstab",
    "cut",
    "get_dummies",
    "install",
    "isna",
    "melt",
    "merge_asof",
    "pivot",
    "pivot_table",
    "qcut",
    "scan",
    "scan_csv",
    "scan_parquet",
    "to_datetime",
    "to_numeric",
    "uninstall",
]

_HOMES = {
    "Accessor": ".pandas.eager",
    "LazyFrame": ".pandas.pipelines",
    "install": ".pandas.install",
    "uninstall": ".pandas.install",
    "scan": ".pandas.scans",
    "scan_csv": ".pandas.scans",
    "scan_parquet": ".pandas.scans",
    **dict.fromkeys(["cut", "isna", "qcut", "to_datetime", "to_numeric"], ".pandas.twins"),
    **dict.fromkeys(["concat", "crosstab", "get_dummies", "melt"], ".pandas.twins"),
    **dict.fromkeys(["merge_asof", "pivot", "pivot_table"], ".pandas.twins"),
}


@functools.cache
def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with undisturbed():
        return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__


def _accessor(obj: pd.DataFrame | pd.Series) -> Any:
    """Every name of the pandas object, with pandas' results, on a GPU or on CPU threads."""
    return __getattr__("Accessor")(obj)


pd.api.extensions.register_dataframe_accessor("gpu")(_accessor)  # type: ignore[type-var]
pd.api.extensions.register_series_accessor("gpu")(_accessor)  # type: ignore[type-var]

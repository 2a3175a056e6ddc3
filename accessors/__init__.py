"""pandas' interface to gpuops. Importing this package gives DataFrame and Series a `.gpu`."""

import pandas as pd

from . import methods  # noqa: F401 (registers them)
from .eager import Accessor
from .fallback import FallbackWarning
from .lazy import LazyFrame
from .scans import scan, scan_parquet

pd.api.extensions.register_dataframe_accessor("gpu")(Accessor)
pd.api.extensions.register_series_accessor("gpu")(Accessor)

__all__ = ["FallbackWarning", "LazyFrame", "scan", "scan_parquet"]

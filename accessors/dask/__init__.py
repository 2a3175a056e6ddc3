"""Importing this package gives Dask's DataFrame and Series a `.gpu`.

Dask schedules, shuffles, spills and retries. gpuops does the work inside each partition.
"""

from dask.dataframe.extensions import register_dataframe_accessor, register_series_accessor

from .accessor import Accessor

register_dataframe_accessor("gpu")(Accessor)
register_series_accessor("gpu")(Accessor)

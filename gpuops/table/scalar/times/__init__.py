"""Functions of datetimes and timedeltas, which kernels see as int64 ticks."""

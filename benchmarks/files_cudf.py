"""Print the median milliseconds of cuDF's read, for `files.py`: SITE FILE SECONDS [COLUMN...]"""

import statistics
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

from .tpch.eager import import_cudf


def main(site: str, path: str, seconds: str, *columns: str) -> None:
    """Time the read, and check its result."""
    cudf = import_cudf(Path(site))
    import cupy

    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < float(seconds):
        frame = None
        start = time.perf_counter()
        frame = cudf.read_parquet(path, columns=list(columns) or None)
        cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    found, expected = frame.to_arrow(), pq.read_table(path, columns=list(columns) or None)
    for name in expected.column_names:
        if not found[name].cast(expected[name].type).equals(expected[name]):
            sys.exit(f"cuDF has other values in {name}")
    print(1e3 * statistics.median(times[1:]))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Print the median milliseconds of cuDF's read, for `files.py`: SITE FILE SECONDS [COLUMN...]"""

import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq

from .cudf_site import import_cudf

DATE = "o_orderdate"


def main(site: str, path: str, seconds: str, *columns: str) -> None:
    """Time the read, and check its result."""
    cudf = import_cudf(Path(site))
    import cupy

    if path.endswith(".csv"):
        read, expected = (
            partial(cudf.read_csv, path, parse_dates=[DATE]),
            pyarrow.csv.read_csv(path),
        )
    else:
        read = partial(cudf.read_parquet, path, columns=list(columns) or None)
        expected = pq.read_table(path, columns=list(columns) or None)
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < float(seconds):
        frame = None
        start = time.perf_counter()
        frame = read()
        cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    found = frame.to_arrow()
    for name in expected.column_names:
        theirs, right = found[name].cast(expected[name].type), expected[name]
        is_parsed = path.endswith(".csv") and right.type == "double"  # Its last bits may be off.
        if not (np.allclose(theirs, right, 1e-14, 0) if is_parsed else theirs.equals(right)):
            sys.exit(f"cuDF has other values in {name}")
    print(1e3 * statistics.median(times[1:]))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Print the median milliseconds of a case of `columns.py` in cuDF: SITE CASE FILE SECONDS

The file has the input, and the answer as its last column.
"""

import statistics
import sys
import time
from pathlib import Path

import pyarrow.feather

from .column_cases import CASES, agree
from .cudf_site import import_cudf


def main(site: str, name: str, path: str, seconds: str) -> None:
    """Time the call with its input and its result on the GPU, and check the result."""
    cudf = import_cudf(Path(site))
    import cupy

    case, table = CASES[name], pyarrow.feather.read_table(path)
    rows = cudf.DataFrame.from_arrow(table.select(list(case.reads)))
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < float(seconds):
        answer = None
        start = time.perf_counter()
        answer = (case.cudf or case.pandas)(rows, cudf)
        cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    if not agree(answer.to_arrow(), table.columns[-1]):
        sys.exit("cuDF has other values")
    print(1e3 * statistics.median(times[1:]))


if __name__ == "__main__":
    main(*sys.argv[1:])

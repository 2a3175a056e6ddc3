"""Print the median milliseconds of cuDF's write, for `writes.py`: SITE SOURCE FILE KIND SECONDS"""

import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .cudf_site import import_cudf


def measure_write(write: Callable[[str], object], path: Path, seconds: float) -> float:
    """Return the median milliseconds to write a new file, after once untimed. The last stays."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        start = time.perf_counter()
        write(str(path))
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def main(site: str, source: str, path: str, kind: str, seconds: str) -> None:
    """Time the write."""
    frame = import_cudf(Path(site)).read_parquet(source)
    write = partial(getattr(frame, f"to_{kind}"), index=False)
    print(measure_write(write, Path(path), float(seconds)))


if __name__ == "__main__":
    main(*sys.argv[1:])

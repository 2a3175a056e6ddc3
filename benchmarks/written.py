"""Timing a write. cuDF's process imports this too."""

import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path


def measure_write(write: Callable[[str], object], path: Path, seconds: float) -> float:
    """Return the median milliseconds to write a new file, after once untimed. The last stays."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        start = time.perf_counter()
        write(str(path))
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])

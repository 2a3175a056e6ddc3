"""Print the median milliseconds of a job under cudf.pandas: SITE JOB FOLDER SECONDS ANSWER_FILE"""

import statistics
import sys
import time
from importlib import import_module
from pathlib import Path

from ..cudf_site import prepare_for_cudf


def main(site: str, name: str, folder: str, seconds: str, answer_file: str) -> None:
    """Time the job, and save its result."""
    prepare_for_cudf(Path(site))
    import_module("cudf.pandas").install()
    job = getattr(import_module(f"{__package__}.jobs"), name)  # which now imports its proxies
    times: list[float] = []
    while len(times) < 3 or sum(times[1:]) < float(seconds):
        answer = None
        start = time.perf_counter()
        answer = job(Path(folder))
        times.append(time.perf_counter() - start)
    answer.to_parquet(answer_file, index=False)
    print(1e3 * statistics.median(times[1:]))


if __name__ == "__main__":
    main(*sys.argv[1:])

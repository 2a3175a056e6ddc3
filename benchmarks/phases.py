"""Where the time of a read or a write goes, for the flag `--phases`."""

import contextlib
import pkgutil
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from unittest import mock

from gpuops.runtime.launch import driver


class Phases(NamedTuple):
    """Functions of gpuops to time.

    Attributes:
        steps: By their titles. A dash marks one that is a part of the one above.
        launches: Those that queue work for a GPU, which is waited for.
    """

    steps: Mapping[str, str]
    launches: Sequence[str] = ()


def show_phases(call: Callable[[], Any], phases: Phases) -> None:
    """Print the milliseconds of each step of one call, and then of each GPU kernel of another.

    Steps may run side by side, and the time of each is summed over its threads.
    """
    spent: dict[str, list[float]] = defaultdict(list, {title: [] for title in phases.steps})

    def timed(original: Callable[..., Any], title: str | None, wait: Callable[[], Any]) -> Any:
        def wrapper(*args: Any, **options: Any) -> Any:
            wait()
            start, result = time.perf_counter(), original(*args, **options)
            wait()
            kernel = next(filter(callable, args), original)
            spent[title or f"GPU {kernel.__name__}"].append(1e3 * (time.perf_counter() - start))
            return result

        return wrapper

    def run(targets: Mapping[str, str | None], wait: Callable[[], Any]) -> None:
        with contextlib.ExitStack() as stack:
            for target, title in targets.items():
                wrapper = timed(pkgutil.resolve_name(f"gpuops.{target}"), title, wait)
                stack.enter_context(mock.patch(f"gpuops.{target}", wrapper))
            timed(call, "all, waiting for kernels" if wait is not bool else "all", wait)()

    run({target: title for title, target in phases.steps.items()}, bool)
    if phases.launches and not driver.why_no_gpu():
        run(dict.fromkeys(phases.launches), driver.current_gpu().synchronize)
    for title, times in spent.items():
        print(f"    {title:26}{sum(times):8.1f} ms in {len(times)} calls")

"""What every benchmark shares: common flags, timing, surviving a failure, and the report."""

import argparse
import contextlib
import fnmatch
import gc
import json
import math
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from gpuops.runtime import options, start_up
from gpuops.runtime.launch import driver

Case = TypeVar("Case")

WIDTHS = {"case": 25, "input": 16, "items": 13}
MOST_REPEATS = 200
# A call this slow gains nothing from a warm-up, unless it compiles.
SLOW_SECONDS = 2.0
# In a race, a call is repeated at least so often, unless that takes longer than this.
FEWEST_REPEATS, QUICK_SECONDS = 3, 0.06


def count(text: str) -> int:
    """Read a count such as "5000", "10k", "20M" or "1B"."""
    scale = {"k": 10**3, "m": 10**6, "b": 10**9}.get(text[-1:].lower())
    return round(float(text[:-1]) * scale) if scale else int(text)


def argument_parser(
    description: str, names: Sequence[str], seconds: float
) -> argparse.ArgumentParser:
    """Make a parser with the flags that all benchmarks take."""
    parser = argparse.ArgumentParser(description=description, epilog=f"cases: {' '.join(names)}")
    add = parser.add_argument
    add("--cases", nargs="+", default=["*"], metavar="NAME", help="names, or patterns like 'sort*'")
    add("--skip", nargs="+", default=[], metavar="NAME", help="cases to leave out")
    add("--seconds", type=float, default=seconds, help="repeat each call for about this long")
    add("--json", type=Path, help="also write the results to this file, as JSON")
    add("--markdown", type=Path, help="also write the results to this file, as a table")
    return parser


def machine() -> str:
    """Describe the machine. This pays every start-up cost, as a long job soon would."""
    start_up.forgo(math.inf)
    gpu = "no GPU" if driver.why_no_gpu() else "a GPU"
    return f"{os.cpu_count()} cores, {gpu}, backend {options.backend()}"


def chosen_cases(cases: dict[str, Case], flags: argparse.Namespace) -> dict[str, Case]:
    """Keep the cases that --cases names and --skip does not."""

    def matching(patterns: list[str]) -> set[str]:
        for pattern in patterns:
            if not fnmatch.filter(cases, pattern):
                sys.exit(f"No case matches {pattern!r}. The cases are: {' '.join(cases)}")
        return {name for pattern in patterns for name in fnmatch.filter(cases, pattern)}

    names = matching(flags.cases) - matching(flags.skip)
    return {name: case for name, case in cases.items() if name in names}


def measure(call: Callable[[], Any], seconds: float, *, compiles: bool) -> tuple[float, Any]:
    """Return the median milliseconds of a warm call, and the last call's answer."""
    answer = None

    def time_once() -> float:
        nonlocal answer
        answer = None  # Freeing the previous answer is no part of the call.
        start = time.perf_counter()
        answer = call()
        return time.perf_counter() - start

    first = time_once()
    times = [first if first > SLOW_SECONDS and not compiles else time_once()]
    while sum(times) < seconds and len(times) < MOST_REPEATS:
        times.append(time_once())
    return statistics.median(times) * 1e3, answer


def race(
    calls: dict[str, Callable[[], Any]], seconds: float, check: Callable[[str, Any], None]
) -> dict[str, float]:
    """Return the best milliseconds of each call. They take turns, so that noise hits all alike.

    One that has used up its seconds drops out, so a slow one is timed once.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(MOST_REPEATS):
        for name, call in calls.items():
            if sum(times[name]) < (seconds if turn >= FEWEST_REPEATS else QUICK_SECONDS):
                with _without_collections():
                    start = time.perf_counter()
                    answer = call()
                    times[name].append(time.perf_counter() - start)
                if not turn:
                    check(name, answer)
                del answer
    return {name: min(each) * 1e3 for name, each in times.items()}


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """As in `timeit`. A full one takes a tenth of a second, whoever has made the garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Report:
    """A table that is printed and saved row by row, so that a run cut short loses nothing."""

    def __init__(self, setting: str, columns: Sequence[str], flags: argparse.Namespace) -> None:
        self.setting = setting
        self.flags = flags
        self.widths = {name: WIDTHS.get(name, max(len(name), 7)) for name in columns}
        self.rows: list[dict[str, Any]] = []
        self.failures: list[str] = []
        self.lines: list[str] = []
        self._print(f"{setting}\n")
        self.show({column: column for column in columns})
        self.show({column: "-" * width for column, width in self.widths.items()})

    @contextlib.contextmanager
    def attempt(self, row: dict[str, Any], column: str) -> Iterator[None]:
        """Let the block fail without ending the run: the cell then says so, and holds no time."""
        try:
            yield
        except Exception as error:
            row[column] = "WRONG" if isinstance(error, WrongAnswerError) else "FAILED"
            cause = "".join(traceback.format_exception(error, limit=-3, chain=False))
            self.failures.append(f"{row['case']}, {column}:\n{cause}")
            print(self.failures[-1][:1200], file=sys.stderr, flush=True)

    def add(self, row: dict[str, Any]) -> None:
        """Print a finished row, and bring the files up to date."""
        self.rows.append(row)
        self.show(row)
        if self.flags.markdown:
            self.flags.markdown.write_text("\n".join(self.lines) + "\n", encoding="utf-8")
        if self.flags.json:
            results = {"setting": self.setting, "rows": self.rows, "failures": self.failures}
            self.flags.json.write_text(json.dumps(results), encoding="utf-8")

    def show(self, row: dict[str, Any]) -> None:
        """Print a row under the columns."""
        cells = (_shown(row.get(column)).ljust(width) for column, width in self.widths.items())
        self._print(f"| {' | '.join(cells)} |")

    def show_means(self, ratios: Iterable[str]) -> None:
        """Print the geometric mean of each of these columns, over the rows that have it."""
        found = {title: [row[title] for row in self.rows if row.get(title)] for title in ratios}
        means = {title: statistics.geometric_mean(each) for title, each in found.items() if each}
        self.show({"case": "geometric mean", **means})

    def _print(self, line: str) -> None:
        self.lines.append(line)
        print(line, flush=True)


class WrongAnswerError(Exception):
    """An engine's answer differs from the reference."""


def speedup(row: dict[str, Any], ours: str, peers: Sequence[str]) -> float | None:
    """Divide the fastest peer's time by ours, if both were measured."""
    times = [row[peer] for peer in peers if isinstance(row.get(peer), float)]
    return min(times) / row[ours] if times and isinstance(row.get(ours), float) else None


def _shown(value: object) -> str:
    if isinstance(value, float) and value > 0:
        return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else str(value)

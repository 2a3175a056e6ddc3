"""A program's lines by time, with where each ran and why."""

import contextlib
import linecache
import os
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple, TextIO

from ....runtime import trace
from ....runtime.profiling import summary
from ...dispatch.fallback import package_of
from .wrappers import RELAY

_INTERVAL = 0.002  # between two looks at the stack
_SHOWN_LINES = 30
_NOTABLE_SHARE = 0.1  # of a line's time
_LEAST_SHARE = 0.002  # of all the time
_CODE_WIDTH = 72
_DECORATORS = ("wrapper", "new_method")


class _Line(NamedTuple):
    path: str
    number: int


class _Doing(NamedTuple):
    """What a line spends time in. Calls through the dispatcher have no name here."""

    where: str
    name: str = ""


@contextlib.contextmanager
def profiling_lines(folder: str, output: TextIO) -> Iterator[None]:
    """Profile this thread's lines in the main module and in a folder, and print them at the end."""
    sampler = _Sampler(folder)
    lines: dict[int, _Line | None] = {}

    def note(call: trace.RecordedCall) -> None:
        lines[id(call)] = sampler.locate(sys._getframe())[0]

    with trace.recording(note) as recording:
        sampler.start()
        try:
            yield
        finally:
            sampler.stop()
            calls = defaultdict(list)
            for call in recording.calls:
                calls[lines[id(call)]].append(call)
            print(_report(sampler.seconds, calls), file=output)


class _Sampler(threading.Thread):
    """Looks at the stack of the thread that made it. Tracing every call would slow pandas down."""

    def __init__(self, folder: str) -> None:
        super().__init__(name="gpuops-profile", daemon=True)
        self.seconds: defaultdict[_Line, Counter[_Doing]] = defaultdict(Counter)
        self._folder, self._watched = os.path.join(folder, ""), threading.get_ident()
        self._is_over = threading.Event()

    def run(self) -> None:
        last = time.perf_counter()
        while not self._is_over.wait(_INTERVAL):
            line, doing = self.locate(sys._current_frames().get(self._watched))
            now = time.perf_counter()
            if line:
                self.seconds[line][doing] += now - last  # type: ignore[assignment]
            last = now

    def stop(self) -> None:
        self._is_over.set()
        self.join()

    def locate(self, frame: FrameType | None) -> tuple[_Line | None, _Doing]:
        """Return the program's innermost line on a stack, and what it has called."""
        doing = _Doing("Python")
        while frame is not None and not self._is_programs(frame):
            if package_of(frame) == "gpuops":
                doing = _Doing("")
            elif package_of(frame) != "pandas":
                doing = _Doing("Python") if doing.where else doing
            elif doing.where and frame.f_code.co_name not in _DECORATORS:
                doing = _Doing("pandas", frame.f_code.co_name)
            frame = frame.f_back
        return frame and _Line(frame.f_code.co_filename, frame.f_lineno or 0), doing

    def _is_programs(self, frame: FrameType) -> bool:
        path = frame.f_code.co_filename
        is_near = path.startswith(self._folder) and "-packages" not in path
        is_ours = str(frame.f_globals.get("__package__")).partition(".")[0] == "gpuops"
        is_ours |= frame.f_code.co_name == RELAY
        return not is_ours and (is_near or package_of(frame) == "__main__")


def _report(
    seconds: dict[_Line, Counter[_Doing]], calls: dict[_Line | None, list[trace.RecordedCall]]
) -> str:
    total = sum(each.total() for each in seconds.values())
    text = [f"{total:.2f} s in all", f"{'s':>7} {'share':>5}  {'ran on':<12} line"]
    for line in sorted(seconds, key=lambda line: -seconds[line].total())[:_SHOWN_LINES]:
        if (spent := seconds[line].total()) < _LEAST_SHARE * total:
            break
        places, reasons = _explained(seconds[line], calls.get(line, []))
        code = linecache.getline(*line).strip()
        code = code if len(code) <= _CODE_WIDTH else f"{code[: _CODE_WIDTH - 3]}..."
        place = f"{os.path.basename(line.path)}:{line.number}"
        text.append(f"{spent:7.2f} {spent / total:5.0%}  {'+'.join(places):<12} {place}  {code}")
        text += [f"{'':30}{reason}" for reason in reasons]
    return "\n".join(text)


def _explained(
    seconds: Counter[_Doing], calls: list[trace.RecordedCall]
) -> tuple[list[str], list[str]]:
    """Return where a line's time went, the most first, and the reasons for what pandas ran."""
    places, reasons = Counter[str](), Counter[str]()
    for call in map(summary, calls):
        places[call.where] += call.seconds  # type: ignore[assignment]
        if "pandas" in call.where:
            reasons[f"{call.call}: {call.why}"] += call.seconds  # type: ignore[assignment]
        reasons[f"{call.call}: compiling its kernels"] += call.compile_seconds  # type: ignore[assignment]
    for (where, name), spent in seconds.items():
        places[where] += spent if where else 0
        if name:
            reasons[f"{name}: no native version, or too few rows to gain"] += spent
    least = _NOTABLE_SHARE * seconds.total()
    notable = [[key for key, s in each.most_common() if s >= least] for each in (places, reasons)]
    return notable[0] or ["Python"], notable[1]

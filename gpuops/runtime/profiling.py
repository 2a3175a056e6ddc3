"""`gpuops.profile()`: what each call did, as a table and as data."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from . import trace

_HEADINGS = (
    "call",
    "rows",
    "ran on",
    "ms",
    "transfer",
    "kernels",
    "compiling",
    "to GPU",
    "to host",
    "why",
)
_TEXT_COLUMNS = ("call", "ran on", "why")


class CallProfile(NamedTuple):
    """One call.

    Attributes:
        rows: The size of its input.
        where: "cuda", "cpu", "pandas" or "pyarrow". Several are joined by "+", in order.
        seconds: All of its time, of which transfer, kernels and compiling are parts.
    """

    call: str
    rows: int
    where: str
    why: str
    seconds: float
    transfer_seconds: float
    kernel_seconds: float
    compile_seconds: float
    bytes_to_device: int
    bytes_to_host: int


class Profile:
    """The calls so far. Print it for a table, or make one with `pd.DataFrame(p.calls)`."""

    def __init__(self, recording: trace.Recording) -> None:
        self._recording = recording

    @property
    def calls(self) -> list[CallProfile]:
        """Each call, in the order they were made."""
        return [summary(call) for call in self._recording.calls]

    def __repr__(self) -> str:
        lines = [_HEADINGS, *map(_cells, self.calls)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join(
                cell.ljust(width) if heading in _TEXT_COLUMNS else cell.rjust(width)
                for heading, cell, width in zip(_HEADINGS, line, widths, strict=True)
            ).rstrip()
            for line in lines
        )


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Record this thread's calls: where each ran and why, what it moved and what took the time.

    GPU work is waited for after each kernel so that it can be timed, which slows it a little.
    """
    with trace.recording() as recording:
        yield Profile(recording)


def summary(call: trace.RecordedCall) -> CallProfile:
    """Return what is shown of a call."""
    inside = call.inside
    decisions = inside.decisions or [trace.Decision("cpu", "no kernel had to run")]
    if not inside.seconds["kernels"]:  # a backend may be chosen for a call that is then handed over
        decisions = [each for each in decisions if each.where not in ("cpu", "cuda")] or decisions
    return CallProfile(
        call.name,
        call.rows,
        "+".join(dict.fromkeys(each.where for each in decisions)),
        "; ".join(dict.fromkeys(each.reason for each in decisions)),
        call.seconds,
        inside.seconds["transfer"],
        inside.seconds["kernels"],
        inside.seconds["compiling"],
        inside.bytes_to_device,
        inside.bytes_to_host,
    )


def _cells(call: CallProfile) -> tuple[str, ...]:
    times = (call.seconds, call.transfer_seconds, call.kernel_seconds, call.compile_seconds)
    moved = (call.bytes_to_device, call.bytes_to_host)
    return (
        call.call,
        f"{call.rows:,}",
        call.where,
        *(f"{1e3 * each:,.2f}" if each else "-" for each in times),
        *(spell_bytes(each) if each else "-" for each in moved),
        call.why,
    )


def spell_bytes(nbytes: float) -> str:
    """Return a size in the unit that suits it."""
    for unit, scale in ("GB", 1e9), ("MB", 1e6), ("kB", 1e3):
        if nbytes >= scale:
            return f"{nbytes / scale:,.1f} {unit}"
    return f"{nbytes:.0f} bytes"

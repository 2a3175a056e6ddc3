"""What a task runs under: the caller's options, within its worker's share of the machine."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import distributed

from ...runtime import capacity, options
from ...runtime.launch import driver
from . import private

_METRIC = "gpuops"
_RECOUNT_SECONDS = 10
# The rest of a GPU's memory is for each process's CUDA context, and for other libraries.
_SHARED_MEMORY = 0.8


class Seat(NamedTuple):
    """A worker's process, and the GPU that `CUDA_VISIBLE_DEVICES` puts first for it."""

    process: int
    device: str


class Sharers(NamedTuple):
    """How many processes, this one included, use its machine and its GPU."""

    machine: int
    gpu: int


@dataclass(frozen=True)
class Job:
    """A function that runs under the options that were in force when the job was made."""

    function: Callable[..., Any]
    settings: Mapping[str, Any] = field(default_factory=options.overrides)

    def __post_init__(self) -> None:
        private.require(private.sync)

    @property
    def label(self) -> str:
        """The name of its tasks on Dask's dashboard."""
        name = getattr(self.function, "func", self.function).__name__
        return "gpuops-" + name.strip("_").replace("_", "-")

    def __call__(self, *args: Any) -> Any:
        with options.options(**self.settings), options.options(**_share()):
            return self.function(*args)


def count_sharers(own: Seat, neighbours: Mapping[str, Seat | None]) -> Sharers:
    """Count by the other workers of this machine. One that has not said may use any GPU."""
    seats = {own, *(seat for seat in neighbours.values() if seat is not None)}
    silent = sum(seat is None for seat in neighbours.values())
    return Sharers(len(seats) + silent, sum(seat.device == own.device for seat in seats) + silent)


def _share() -> dict[str, Any]:
    try:
        worker = distributed.get_worker()
    except ValueError:  # One of Dask's local schedulers runs the task.
        return {}
    sharers = _sharers(worker)
    threads = max(capacity.cores() // sharers.machine, 1)
    share = {"cpu_threads": min(threads, options.cpu_threads())}
    if sharers.gpu > 1 and options.backend() != "cpu" and driver.why_no_gpu() is None:
        limit = int(driver.memory_bytes() * _SHARED_MEMORY / sharers.gpu)
        share["device_memory_limit"] = min(limit, options.device_memory_limit() or limit)
    return share


_counted: dict[str, tuple[float, Sharers]] = {}


def _sharers(worker: Any) -> Sharers:
    """Workers tell the scheduler their seats with each heartbeat, and ask it for the others'."""
    expiry, sharers = _counted.get(worker.address, (0.0, None))
    if sharers is None or time.monotonic() > expiry:
        own = Seat(os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip())
        worker.metrics[_METRIC] = lambda _: tuple(own)
        known = private.sync(worker.loop, worker.scheduler.identity, n_workers=-1)["workers"]
        host = known.pop(worker.address, {}).get("host", worker.ip)
        seats = {
            address: Seat(*said) if (said := other["metrics"].get(_METRIC)) else None
            for address, other in known.items()
            if other["host"] == host
        }
        sharers = count_sharers(own, seats)
        _counted[worker.address] = time.monotonic() + _RECOUNT_SECONDS, sharers
    return sharers

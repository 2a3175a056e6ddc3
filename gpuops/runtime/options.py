"""Settings: environment variables, overridden inside `with options(...)`."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import MappingProxyType

import platformdirs

from .capacity import cores

_CHOICES = {
    "backend": ("auto", "cuda", "cpu"),
    "fallback": ("allow", "error"),
    "compile": ("auto", "now", "never"),
}
_SIZE = re.compile(r"(?P<number>\d+(\.\d*)?(e\+?\d\d?)?) *((?P<prefix>[kmgt])(?P<binary>i)?)?b?")
_CACHE_LIMIT = "500MB"
_VARIABLES = {
    name: f"GPUOPS_{name.upper()}".encode()
    for name in (*_CHOICES, "cache_dir", "cache_limit", "device_memory_limit", "cpu_threads")
}
_LIMIT_VARIABLE = _VARIABLES["device_memory_limit"]
# Every launch and allocation asks, and `os.environ.get` takes ten times as long to find nothing.
_environment: dict[bytes, bytes] = os.environb._data  # type: ignore[attr-defined]
_overrides: ContextVar[Mapping[str, str]] = ContextVar("gpuops", default=MappingProxyType({}))


@contextlib.contextmanager
def options(
    *,
    backend: str | None = None,
    fallback: str | None = None,
    compile: str | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    cache_limit: float | str | None = None,
    device_memory_limit: float | str | None = None,
    cpu_threads: int | str | None = None,
) -> Iterator[None]:
    """Override settings for the current thread or task, until the `with` block ends.

    Args:
        backend: "auto" (whichever is faster for each call), "cuda" or "cpu".
        fallback: "allow", or "error" to raise UnsupportedError instead of calling pandas.
        compile: When a kernel that is not in the cache is compiled: "now", "never", or "auto",
            which is "now" except in the first run of a program, where pandas can answer.
        cache_dir: Where compiled kernels are kept.
        cache_limit: The most room that they take there, as bytes or as text such as "500MB".
        device_memory_limit: The most GPU memory to use, as bytes or as text such as "4GB".
        cpu_threads: The most CPU threads to use. By default, one for each core.
    """
    sizes = {"cache_limit": cache_limit, "device_memory_limit": device_memory_limit}
    for name, size in sizes.items():
        if size is not None:
            _as_bytes(str(size), spelled=name)
    if cpu_threads is not None:
        _as_count(str(cpu_threads), spelled="cpu_threads")
    given: dict[str, object] = {"backend": backend, "fallback": fallback, "cache_dir": cache_dir}
    given |= {**sizes, "compile": compile, "cpu_threads": cpu_threads}
    changes = {name: str(value) for name, value in given.items() if value is not None}
    for name in changes.keys() & _CHOICES.keys():
        _check(name, changes[name], spelled=name)
    token = _overrides.set({**_overrides.get(), **changes})
    try:
        yield
    finally:
        _overrides.reset(token)


def overrides() -> dict[str, str]:
    """Return the keywords with which `options` would restore the settings of this `with` block."""
    return dict(_overrides.get())


def backend() -> str:
    """Return "auto", "cuda" or "cpu"."""
    return _choice("backend")


def fallback() -> str:
    """Return "allow" or "error"."""
    return _choice("fallback")


def compile() -> str:
    """Return "auto", "now" or "never"."""
    return _choice("compile")


def cache_dir() -> Path:
    """Return the folder that holds compiled kernels."""
    chosen = _chosen("cache_dir")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("gpuops")


def cache_limit() -> int:
    """Return the most bytes that compiled kernels may take on disk."""
    return _as_bytes(_chosen("cache_limit") or _CACHE_LIMIT, "GPUOPS_CACHE_LIMIT")


def device_memory_limit() -> int | None:
    """Return the most bytes of a GPU's memory that may be in use, or None for all that is free."""
    if _LIMIT_VARIABLE not in _environment and "device_memory_limit" not in _overrides.get():
        return None  # Every allocation asks.
    chosen = _chosen("device_memory_limit")
    return _as_bytes(chosen, "GPUOPS_DEVICE_MEMORY_LIMIT") if chosen else None


def cpu_threads() -> int:
    """Return the number of threads that a kernel may run on."""
    chosen = _chosen("cpu_threads")
    return min(_as_count(chosen, "GPUOPS_CPU_THREADS"), cores()) if chosen else cores()


def _as_count(text: str, spelled: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"{spelled} must be a positive whole number, not {text!r}")
    return int(text)


@functools.lru_cache(maxsize=16)
def _as_bytes(text: str, spelled: str) -> int:
    size = _SIZE.fullmatch(text.strip().lower())
    if size is None:
        raise ValueError(f"{spelled} must be a number of bytes or a size like '4GB', not {text!r}")
    power = " kmgt".index(size["prefix"] or " ")
    return int(float(size["number"]) * (1024 if size["binary"] else 1000) ** power)


def _chosen(name: str) -> str | None:
    if value := _overrides.get().get(name):
        return value
    found = _environment.get(_VARIABLES[name])
    return os.fsdecode(found) if found else None


def _choice(name: str) -> str:
    value = _chosen(name) or _CHOICES[name][0]
    if value not in _CHOICES[name]:
        _check(name, value, spelled=_VARIABLES[name].decode())
    return value


def _check(name: str, value: str, spelled: str) -> None:
    if value not in _CHOICES[name]:
        raise ValueError(f"{spelled} must be one of {', '.join(_CHOICES[name])}, not {value!r}")

"""Settings: environment variables, overridden inside `with options(...)`."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import MappingProxyType

import platformdirs

_CHOICES = {"backend": ("auto", "cuda", "cpu"), "fallback": ("allow", "error")}
_overrides: ContextVar[Mapping[str, str]] = ContextVar("gpuops", default=MappingProxyType({}))


@contextlib.contextmanager
def options(
    *,
    backend: str | None = None,
    fallback: str | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
) -> Iterator[None]:
    """Override settings for the current thread or task, until the `with` block ends.

    Args:
        backend: "auto" (whichever is faster for each call), "cuda" or "cpu".
        fallback: "allow", or "error" to raise UnsupportedError instead of calling pandas.
        cache_dir: Where compiled kernels are kept.
    """
    given = {"backend": backend, "fallback": fallback, "cache_dir": cache_dir}
    changes = {name: str(value) for name, value in given.items() if value is not None}
    for name in changes.keys() & _CHOICES.keys():
        _check(name, changes[name], spelled=name)
    token = _overrides.set({**_overrides.get(), **changes})
    try:
        yield
    finally:
        _overrides.reset(token)


def backend() -> str:
    """Return "auto", "cuda" or "cpu"."""
    return _choice("backend", "GPUOPS_BACKEND")


def fallback() -> str:
    """Return "allow" or "error"."""
    return _choice("fallback", "GPUOPS_FALLBACK")


def cache_dir() -> Path:
    """Return the folder that holds compiled kernels."""
    chosen = _overrides.get().get("cache_dir") or os.environ.get("GPUOPS_CACHE_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("gpuops")


def _choice(name: str, variable: str) -> str:
    value = _overrides.get().get(name) or os.environ.get(variable) or _CHOICES[name][0]
    _check(name, value, spelled=variable)
    return value


def _check(name: str, value: str, spelled: str) -> None:
    if value not in _CHOICES[name]:
        raise ValueError(f"{spelled} must be one of {', '.join(_CHOICES[name])}, not {value!r}")

"""The command line: `python -m gpuops info` and `python -m gpuops warmup`."""

import argparse
import importlib.metadata
import platform
import sys
import time

from .runtime import cache, driver, options
from .runtime.errors import NoGpuError
from .runtime.pool import thread_count

_PACKAGES = ("gpuops", "numpy", "pandas", "pyarrow", "numba", "llvmlite", "cupy")
# Large inputs take other kernels than small ones.
_WARMUP_ROWS = {"cpu": (2_000, 1_000_000), "cuda": (2_000, 300_000, 5_000_000)}


def info() -> None:
    """Show the backend, the GPU or why none is used, the kernel cache and the versions."""
    cause = driver.why_no_gpu()
    lines = {
        "backend": options.backend(),
        "fallback": options.fallback(),
        "CPU threads": thread_count(),
        "GPU": f"not in use: {cause}" if cause else driver.describe_gpu(),
        "kernel cache": f"{options.cache_dir()} ({cache.describe()})",
        "python": platform.python_version(),
    }
    versions = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    for package in _PACKAGES:
        # CuPy's wheels carry the CUDA version in their names.
        found = {name: v for name, v in versions.items() if name.split("-cuda")[0] == package}
        lines |= found or {package: "not installed"}
    for name, value in lines.items():
        print(f"{name:<14}{value}")


def warmup() -> None:
    """Compile the kernels of everyday calls into the cache, for the CPU and this machine's GPU."""
    from .accessors.warmup import everyday_calls, sample_frame

    cache.prepare()
    backends = ["cpu"]
    if options.backend() != "cpu":
        if (cause := driver.why_no_gpu()) is None or options.backend() == "cuda":
            backends.insert(0, "cuda")
        else:
            print(f"GPU kernels are left to their first use: {cause}")
    for backend in backends:
        for rows in _WARMUP_ROWS[backend]:
            for name, call in everyday_calls(sample_frame(rows)).items():
                began = time.perf_counter()
                with options.options(backend=backend, fallback="error"):
                    call()
                seconds = time.perf_counter() - began
                print(f"{backend:<5}{rows:>10,} rows  {name:<20}{seconds:5.1f} s", flush=True)
    print(f"{options.cache_dir()} ({cache.describe()})")


def main() -> None:
    """Run the command that the arguments name."""
    parser = argparse.ArgumentParser(prog="python -m gpuops")
    commands = parser.add_subparsers(required=True)
    for command in (info, warmup):
        commands.add_parser(command.__name__, help=command.__doc__).set_defaults(run=command)
    try:
        parser.parse_args().run()
    except (NoGpuError, OSError, ValueError) as error:
        sys.exit(f"gpuops: {error}")


if __name__ == "__main__":
    main()

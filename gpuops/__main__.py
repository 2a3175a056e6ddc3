"""The command line: `python -m gpuops run`, `info` and `warmup`."""

import argparse
import importlib.metadata
import math
import os
import platform
import sys
from collections.abc import Sequence

from .runtime import cache, options, start_up
from .runtime.errors import NoGpuError
from .runtime.launch import bandwidths, driver
from .runtime.threads.pool import thread_count

_PACKAGES = ("gpuops", "numpy", "pandas", "pyarrow", "numba", "llvmlite", "cupy")
# The shared memory of a block, by compute capability. Nothing else of a GPU changes its kernels.
_SHARED_KILOBYTES = {
    "7.5": 64,
    "8.0": 163,
    "8.6": 99,
    "8.9": 99,
    "9.0": 227,
    "10.0": 227,
    "12.0": 99,
}
_USUAL_CAPABILITY = "9.0"


def run(command: Sequence[str], *, module: bool, profile: bool) -> None:
    """Run an unchanged pandas script, or a module, with gpuops installed into pandas."""
    from .accessors.pandas.install.running import run_program

    if not command:
        raise ValueError("name a script, or a module after -m")
    if not module:
        os.stat(command[0])
    run_program(command, is_module=module, profile=profile)


def info() -> None:
    """Show the backend, the GPU or why none is used, the cache, bandwidths and versions."""
    cause, limit = driver.why_no_gpu(), options.device_memory_limit()
    lines = {
        "backend": options.backend(),
        "fallback": options.fallback(),
        "CPU threads": thread_count(),
        "GPU": f"not in use: {cause}" if cause else driver.describe_gpu(),
        "GPU memory": f"at most {limit:,} bytes" if limit is not None else "no limit",
        "kernel cache": f"{options.cache_dir()} ({cache.describe()})",
        "bandwidths": _describe_bandwidths(has_gpu=cause is None),
        "python": platform.python_version(),
    }
    installed = reversed(list(importlib.metadata.distributions()))  # The first on the path counts.
    versions = {each.name.lower(): each.version for each in installed}
    for package in _PACKAGES:
        # CuPy's wheels carry the CUDA version in their names.
        found = {name: v for name, v in versions.items() if name.split("-cuda")[0] == package}
        lines |= found or {package: "not installed"}
    for name, value in lines.items():
        print(f"{name:<14}{value}")


def _describe_bandwidths(*, has_gpu: bool) -> str:
    figures = {"host memory, one core": bandwidths.of_host()}
    if has_gpu:
        figures["bus"], figures["GPU memory"] = bandwidths.of_gpu(driver.current_gpu())
    return "; ".join(f"{name} {speed / 1e9:,.1f} GB/s" for name, speed in figures.items())


def warmup(
    capability: str | None = None, command: Sequence[str] = (), module: bool = False
) -> None:
    """Compile the kernels of everyday calls into the cache, or run a script and compile its own."""
    from .accessors.warmup import fill_cache

    cache.prepare()
    if command:
        if capability:
            raise ValueError("a script compiles for this machine, and takes no --capability")
        os.environ["GPUOPS_COMPILE"] = "now"  # for its children too
        start_up.forgo(math.inf)
        run(command, module=module, profile=False)
        print(f"{options.cache_dir()} ({cache.describe()})")
        return
    shared_kilobytes = 0
    if options.backend() != "cpu" and (capability or driver.why_no_gpu()):
        capability = capability or _USUAL_CAPABILITY
        print(f"Compiling for compute capability {capability}, on an emulated GPU.")
        shared_kilobytes = _SHARED_KILOBYTES[capability]
    for done in fill_cache(shared_kilobytes):
        print(done, flush=True)
    print(f"{options.cache_dir()} ({cache.describe()})")


def main() -> None:
    """Run the command that the arguments name."""
    parser = argparse.ArgumentParser(prog="python -m gpuops")
    commands = parser.add_subparsers(required=True)
    for command in (run, info, warmup):
        commands.add_parser(command.__name__, help=command.__doc__).set_defaults(run=command)
    commands.choices["run"].add_argument(
        "--profile", action="store_true", help="print its lines by time"
    )
    for each in commands.choices["run"], commands.choices["warmup"]:
        each.add_argument("-m", dest="module", action="store_true", help="the script is a module")
        each.add_argument("command", nargs=argparse.REMAINDER, help="a script and its arguments")
    commands.choices["warmup"].add_argument(
        "--capability",
        choices=_SHARED_KILOBYTES,
        help=f"the GPU to compile for (default: this machine's, or else {_USUAL_CAPABILITY})",
    )
    flags = vars(parser.parse_args())
    try:
        flags.pop("run")(**flags)
    except (NoGpuError, OSError, ValueError) as error:
        sys.exit(f"gpuops: {error}")


if __name__ == "__main__":
    main()

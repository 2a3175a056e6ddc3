"""Set up gpuops in .venv, then run the example or the tests. Needs only Python 3.11 or newer.

python run.py example          the flights example
python run.py test [ARGS...]   the test suite on every core; ARGS go to pytest
python run.py dev              only install, with the tools for linting
"""

import ctypes
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
VENV = CHECKOUT / ".venv"
PYTHON = VENV / "bin" / "python"

# Each command installs the extra of the same name, then gives these arguments to Python.
COMMANDS = {
    "example": ["examples/flights.py"],
    "test": ["-m", "pytest", "-n", "auto"],
    "dev": None,
}


def run(*command: object) -> None:
    """Run a command in the checkout, and exit with its status if it fails."""
    status = subprocess.call([str(word) for word in command], cwd=CHECKOUT)
    if status:
        sys.exit(status)


def gpu_extras() -> list[str]:
    """Name the extra whose CuPy suits the NVIDIA driver, if there is a driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    major = version.value // 1000
    if major < 12:
        print("The NVIDIA driver does not support CUDA 12, so gpuops will use the CPU.", flush=True)
        return []
    return ["cuda12" if major == 12 else "cuda13"]


def install(extra: str) -> None:
    """Install the checkout into .venv, unless that was done with today's pyproject.toml."""
    extras = ",".join([extra, *gpu_extras()])
    receipt = VENV / f"installed-{extras}"
    project = (CHECKOUT / "pyproject.toml").read_bytes()
    if receipt.exists() and receipt.read_bytes() == project:
        return
    print(f"Installing gpuops[{extras}] into {VENV}", flush=True)
    run(sys.executable, "-m", "venv", VENV)
    run(PYTHON, "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", f".[{extras}]")
    receipt.write_bytes(project)


def main() -> None:
    """Carry out the command line."""
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before pip can check the version)
        sys.exit(f"gpuops needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    name, *arguments = sys.argv[1:]
    install(name)
    if command := COMMANDS[name]:
        run(PYTHON, *command, *arguments)


if __name__ == "__main__":
    main()

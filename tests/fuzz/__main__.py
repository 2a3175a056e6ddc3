"""Fuzz for a while: python -m tests.fuzz --seconds 60 --seed 1 [--backend cuda]."""

import argparse
import contextlib
import faulthandler
import itertools
import sys
import time

import gpuops
from tests import emulator
from tests.fuzz import cases

_CASES_PER_SEED = 1_000_000
_MOST_ROWS = {"auto": 300_000, "cpu": 300_000, "cuda": 300_000, "emulator": 20_000}


def fuzz(backend, seed, seconds):
    """Run cases until the time is up, and return the number of mismatches."""
    deadline, mismatches = time.monotonic() + seconds, 0
    for count in itertools.count(1):
        number = seed * _CASES_PER_SEED + count
        try:
            cases.run(number, _MOST_ROWS[backend])
        except cases.MismatchError as mismatch:
            mismatches += 1
            print(f"python -m tests.fuzz --backend {backend} --case {number}  # {mismatch}")
            sys.stdout.flush()
        if time.monotonic() > deadline:
            break
    print(f"{mismatches} mismatches in {count} cases")
    return mismatches


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backend", choices=list(_MOST_ROWS), default="cpu")
    parser.add_argument("--case", type=int, help="run only this case, and show its traceback")
    given = parser.parse_args()
    faulthandler.enable()
    with (
        emulator.emulating() if given.backend == "emulator" else contextlib.nullcontext(),
        gpuops.options(backend="cuda" if given.backend == "emulator" else given.backend),
    ):
        if given.case is not None:
            return cases.run(given.case, _MOST_ROWS[given.backend])
        return int(fuzz(given.backend, given.seed, given.seconds) > 0)


if __name__ == "__main__":
    sys.exit(main())

"""Fuzz for a while: python -m tests.fuzz --seconds 60 --seed 1 [--backend cuda] [family ...]."""

import argparse
import collections
import contextlib
import faulthandler
import itertools
import signal
import sys
import textwrap
import time

from tests import emulator
from tests.fuzz import cases
from tests.fuzz.outcomes import NoOracleError

_CASES_PER_SEED = 1_000_000
_MOST_ROWS = {"auto": 2_000_000, "cpu": 2_000_000, "cuda": 2_000_000, "emulator": 20_000}
# Each family has a case in every round, but for these.
_ROUNDS_APART = {"large": 12, "dask": 2, "pickles": 2}


class _TooSlow(BaseException):
    """It is no Exception, so that it is never taken for the outcome of a call."""


@contextlib.contextmanager
def _within(seconds):
    def interrupt(*_):
        raise _TooSlow(f"-> still running after {seconds} s")

    signal.signal(signal.SIGALRM, interrupt)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def schedule(families, seed):
    """Yield families and the numbers of their cases, without end."""
    for count in itertools.count():
        for family in families:
            if count % _ROUNDS_APART.get(family, 1) == 0:
                yield family, seed * _CASES_PER_SEED + count


def fuzz(given, backend):
    """Run cases until the time is up, and return the number of mismatches."""
    deadline = time.monotonic() + given.seconds
    tallies = {family: collections.Counter() for family in given.families or cases.FAMILIES}
    for family, number in schedule(tallies, given.seed):
        command = f"python -m tests.fuzz {family} --case {number}"
        command += f" --backend {given.backend} --rows {given.rows}"
        if given.verbose:
            print(command, flush=True)
        tallies[family]["cases"] += 1
        try:
            with _within(given.patience):
                cases.run(family, number, backend, given.rows)
        except NoOracleError:
            tallies[family]["without an oracle"] += 1
        except (cases.MismatchError, _TooSlow) as mismatch:
            tallies[family]["mismatches"] += 1
            print(command, textwrap.indent(str(mismatch), "    "), sep="\n", flush=True)
        if time.monotonic() > deadline:
            break
    for family, tally in tallies.items():
        print(f"{family}: {', '.join(f'{count} {what}' for what, count in tally.items())}")
    total = sum(tallies.values(), collections.Counter())
    print(f"{total['mismatches']} mismatches in {total['cases']} cases")
    return total["mismatches"]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(cases.FAMILIES)} (all)")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backend", choices=list(_MOST_ROWS), default="cpu")
    parser.add_argument("--rows", type=int, help="the most rows of an input")
    parser.add_argument("--patience", type=int, default=300, help="the seconds a case may take")
    parser.add_argument("--case", type=int, help="run only this case, and show its calls")
    parser.add_argument("--verbose", action="store_true", help="name each case before it runs")
    given = parser.parse_args()
    if unknown := set(given.families) - set(cases.FAMILIES):
        parser.error(f"no such family: {', '.join(sorted(unknown))}")
    given.rows = given.rows or _MOST_ROWS[given.backend]
    backend = "cuda" if given.backend == "emulator" else given.backend
    faulthandler.enable()
    with emulator.emulating() if given.backend == "emulator" else contextlib.nullcontext():
        if given.case is None:
            return int(fuzz(given, backend) > 0)
        for family in given.families or cases.FAMILIES:
            print(cases.run(family, given.case, backend, given.rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Running the case that a number stands for."""

import contextlib
import warnings
from unittest import mock

import gpuops
from gpuops.io import reader
from gpuops.plan import expressions
from gpuops.table.groupby import aggregate
from tests.fuzz import arrow_cases, pandas_cases
from tests.fuzz.dice import Dice

KINDS = [pandas_cases.eager, pandas_cases.lazy, arrow_cases.arrow]


class MismatchError(AssertionError):
    """gpuops and the library that it stands in for disagree."""


def run(number, most_rows):
    """Run one case on the chosen backend, and raise MismatchError with its calls if it fails."""
    dice, story = Dice(number, most_rows), []
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(gpuops.options(fallback="allow"))
        if dice.chance(0.15):
            stack.enter_context(mock.patch.object(aggregate, "FUSED_ROWS", 1))
            stack.enter_context(mock.patch.object(expressions, "FUSED_ROWS", 1))
        pieces = dice.pick([100, 3000, reader.PIECE_ROWS])
        stack.enter_context(mock.patch.object(reader, "PIECE_ROWS", pieces))
        try:
            KINDS[number % len(KINDS)](dice, story)
        except Exception as error:
            fault = " ".join(f"{type(error).__name__}: {error}".split())
            raise MismatchError(f"{''.join(map(str, story))} -> {fault[:400]}") from error

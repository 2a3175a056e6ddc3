"""Running the case that a family and a number stand for."""

import dataclasses
import importlib.util
import itertools
import tempfile
import warnings
from pathlib import Path

import numpy as np

import gpuops
from tests.fuzz import (
    arrow_cases,
    file_cases,
    group_cases,
    ownership_cases,
    pandas_cases,
    parsing_cases,
    pattern_cases,
    program_cases,
    reshape_cases,
    string_cases,
    value_cases,
    window_cases,
)
from tests.fuzz.dice import Dice
from tests.fuzz.outcomes import NoOracleError

# From where default options first leave the library, to where a scan takes several batches.
_LARGE_HEIGHTS = [20_000, 70_000, 70_000, 150_000, 300_000, 1_100_000, 1_400_000]


class MismatchError(AssertionError):
    """gpuops and the library that it stands in for disagree."""


@dataclasses.dataclass
class Case:
    """What a family makes a case of, and the story of its calls for whoever has to read it."""

    dice: Dice
    backend: str
    folder: Path
    story: list = dataclasses.field(default_factory=list)
    _paths: itertools.count = dataclasses.field(default_factory=itertools.count)

    def tell(self, *parts):
        self.story += parts

    def new_path(self):
        return self.folder / f"{next(self._paths)}.parquet"

    def __str__(self):
        return "".join(map(str, self.story))


def large(case):
    """Another family's case on many rows: on the chosen backend, then with default options.

    The first run loads the kernels, without which default options may stay in the library.
    """
    name = case.dice.pick(
        ["eager", "eager", "lazy", "arrow", "joins", "subqueries", "scans", "functions", "windows"]
    )
    rows, seed = case.dice.pick(_LARGE_HEIGHTS), case.dice.between(0, 2**32)
    for backend in dict.fromkeys([case.backend, "auto"]):
        case.dice, case.backend = Dice(seed, case.dice.most_rows, height=rows), backend
        case.story.clear()
        try:
            with gpuops.options(backend=backend):
                FAMILIES[name](case)
        finally:
            case.story.insert(0, f"{name} with backend={backend}: ")


def partitioned(case):
    from tests.fuzz import dask_cases

    dask_cases.partitioned(case)


FAMILIES = {
    "eager": pandas_cases.eager,
    "lazy": pandas_cases.lazy,
    "arrow": arrow_cases.arrow,
    "pickles": pandas_cases.pickled,
    "joins": program_cases.joins,
    "subqueries": program_cases.subqueries,
    "assignments": program_cases.assignments,
    "patterns": pattern_cases.patterns,
    "parsing": parsing_cases.parsing,
    "strings": string_cases.strings,
    "values": value_cases.values,
    "functions": group_cases.functions,
    "windows": window_cases.windows,
    "reshapes": reshape_cases.reshapes,
    "scans": file_cases.scans,
    "copies": file_cases.copies,
    "ownership": ownership_cases.ownership,
    "dask": partitioned,
    "large": large,
}
if not importlib.util.find_spec("dask"):
    del FAMILIES["dask"]


def run(family, number, backend, most_rows):
    """Run one case and return its story. If it fails, raise MismatchError with that story."""
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        gpuops.options(backend=backend, fallback="allow"),
    ):
        case = Case(Dice([number, *family.encode()], most_rows), backend, Path(folder))
        try:
            FAMILIES[family](case)
        except NoOracleError:
            raise
        except Exception as error:
            fault = " ".join(f"{type(error).__name__}: {error}".split())
            raise MismatchError(f"{case}\n-> {fault[:400]}") from error
    return str(case)

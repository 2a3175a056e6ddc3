"""Running the queries in cuDF or pandas, in a process apart."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ..cudf_site import call_apart, import_cudf
from .queries import QUERIES
from .tables import Tables, tables_of

_sources: dict[str, Callable[[str, str], Any]] = {}  # By library, what gives a table for a query.
_answers: dict[str, Any] = {}


def in_library(
    library: str, site: Path | None, tables: Tables, *, persisted: bool
) -> Callable[[str], Callable[[], Any]]:
    """Return a function that runs a query there, and returns a function that fetches its answer.

    Fetching is apart so that it is not timed. `site` is a folder of unpacked wheels.
    """

    def run(query: str) -> Callable[[], Any]:
        call_apart(site, _run, library, query)
        return partial(call_apart, site, _answer, library)

    call_apart(site, _load, library, tables, persisted)
    return run


def _load(name: str, tables: Tables, persisted: bool) -> None:
    library = import_cudf() if name == "cudf" else import_module(name)
    kept = {table: tables.read(library, table) for table in tables.paths if persisted}

    def given(table: str, query: str) -> Any:
        columns = tables.columns(table, query)  # These libraries have no planner to choose them.
        return kept[table][columns] if persisted else tables.read(library, table, columns)

    _sources[name] = given


def _run(name: str, query: str) -> None:
    answer = QUERIES[query](*(_sources[name](table, query) for table in tables_of(query)))
    _answers[name] = answer.to_pandas() if hasattr(answer, "to_pandas") else answer


def _answer(name: str) -> Any:
    return _answers[name]

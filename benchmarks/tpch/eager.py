"""Running the queries in cuDF or pandas, in a process of its own.

cuDF asks for older libraries than gpuops does, so that process imports nothing of gpuops.
"""

import contextlib
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from ..cudf_site import environment_with, import_cudf
from .queries import QUERIES
from .tables import Tables, tables_of


@contextlib.contextmanager
def started(
    library: str, site: Path | None, tables: Tables, *, persisted: bool
) -> Iterator[Callable[[str], Callable[[], Any]]]:
    """Yield a function that runs a query there, and returns a function that fetches its answer.

    Fetching is apart so that it is not timed. `site` is a folder of unpacked wheels.
    """
    environment, (ours, theirs) = environment_with(site), Pipe()

    def ask(query: str | None) -> Any:
        ours.send(query)
        if isinstance(reply := ours.recv(), RuntimeError):
            raise reply
        return reply

    def run(query: str) -> Callable[[], Any]:
        ask(query)
        return partial(ask, None)

    command = [sys.executable, "-m", __name__, str(theirs.fileno())]
    checkout = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=checkout, env=environment, pass_fds=[theirs.fileno()]), ours:
        theirs.close()
        ours.send((library, site, tables, persisted))
        ours.recv()  # It has loaded the tables.
        yield run


def _serve(parent: Connection) -> None:
    name, site, tables, persisted = parent.recv()
    library = import_cudf(site) if name == "cudf" else import_module(name)
    kept = {table: tables.read(library, table) for table in tables.paths if persisted}

    def given(table: str, query: str) -> Any:
        columns = tables.columns(table, query)  # These libraries have no planner to choose them.
        return kept[table][columns] if persisted else tables.read(library, table, columns)

    reply = answer = None
    while True:
        parent.send(reply)
        query = parent.recv()
        reply = answer if query is None else None
        if query is not None:
            try:
                answer = QUERIES[query](*(given(table, query) for table in tables_of(query)))
                answer = answer.to_pandas() if hasattr(answer, "to_pandas") else answer
            except Exception as error:
                reply = RuntimeError(f"{name}: {error!r}")


if __name__ == "__main__":
    with contextlib.suppress(EOFError):  # The parent has no more queries.
        _serve(Connection(int(sys.argv[1])))

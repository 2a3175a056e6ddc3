"""Filling a hash table: a thread for each row, and a warp for a long string."""

from ..runtime.language.core import device
from ..thread.hash_table import Insertion, Keys
from ..thread.string_teams import Searcher
from .strings import search_each


def fill(job: Insertion, expected: int) -> None:
    """Insert all rows. How many distinct keys are `expected` makes no difference here."""
    search_each(_insert_row, len(job.slot_of_row), job.table.keys, (job,))


@device
def _insert_row(row: int, team: Searcher, keys: Keys, job: Insertion) -> None:
    if not team.agree(int(job.is_given_up())):
        job.add(row, keys.shared_by(team).hash(row), team)

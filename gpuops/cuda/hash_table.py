"""Filling a hash table: a thread for each row."""

from ..runtime.language.core import device
from ..runtime.launch.kernels import for_each
from ..thread.hash_table import Insertion


def fill(job: Insertion, expected: int) -> None:
    """Insert all rows. How many distinct keys are `expected` makes no difference here."""
    for_each(_insert_row, len(job.slot_of_row), job)


@device
def _insert_row(row: int, job: Insertion) -> None:
    if not job.is_given_up():
        job.add(row, job.table.keys.hash(row))

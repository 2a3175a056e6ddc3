"""Filling a hash table: a thread for each row, and a warp for a long string."""

from ..runtime.language.core import Items, device
from ..runtime.launch.kernels import gpu_of
from ..thread.hash_table import Insertion, Keys
from ..thread.string_notes import NOTE, notes_pay, settle, settles
from ..thread.string_teams import Searcher
from ..thread.strings import PACKED_BYTES, Strings, hash_packed, pack
from .strings import search_each

_FEWEST_NOTED_ROWS = 1 << 20  # Fewer take no time worth another kernel.


def fill(job: Insertion, expected: int) -> None:
    """Insert all rows, among which about `expected` keys differ."""
    keys, size = job.table.keys, len(job.slot_of_row)
    if size >= _FEWEST_NOTED_ROWS and notes_pay(job, expected):
        notes = gpu_of(keys).zeros(job.table.last_slot + 1, NOTE)
        search_each(_insert_string, size, keys, (job, notes))
    else:
        search_each(_insert_row, size, keys, (job,))


@device
def _insert_row(row: int, team: Searcher, keys: Keys, job: Insertion) -> None:
    if not team.agree(int(job.is_given_up())):
        job.add(row, keys.shared_by(team).hash(row), team)


@device
def _insert_string(
    row: int, team: Searcher, strings: Strings, job: Insertion, notes: Items
) -> None:
    start, length = strings.starts[row], strings.length(row)
    if length > PACKED_BYTES or start + PACKED_BYTES >= strings.limit:
        _insert_row(row, team, strings, job)
        return
    text = pack(strings.window(start), length)
    home = job.table.home(hash_packed(text))
    if settles(notes[home], text, row):
        job.slot_of_row[row] = home
    elif not job.is_given_up():
        settle(job, row, text, True, home, notes)

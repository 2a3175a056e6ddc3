"""Leaving out keys that earlier ones determine, as an id does a name and an address."""

from collections.abc import Sequence

import numpy as np

from ...device.hash_table import id_dtype
from ...device.teams import for_each_team
from ...runtime.language.core import Items, device
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import to_host
from ...thread.operators import raise_flag
from ...thread.string_teams import Searcher
from ..columns.coded import CodedStrings
from ..columns.layouts import FixedColumn, Loaded, StringColumn
from ..specs import Equality
from .distinct import slots_of
from .matching import MaskedKeys, masked_keys

_FEWEST_ROWS = 1 << 12


def deciding_keys(keys: Sequence[Loaded], equality: Equality) -> Sequence[Loaded]:
    """Return fewer keys that sort and tie as these do, if that may spare encoding some text."""
    is_text = [isinstance(key, StringColumn) and not isinstance(key, CodedStrings) for key in keys]
    size, space = len(keys[0]), keys[0].space
    if size < _FEWEST_ROWS or is_text[0] or not any(is_text):
        return keys
    leading, later = keys[: is_text.index(True)], keys[is_text.index(True) :]
    slots = slots_of(leading, equality)
    models, varies = space.zeros(slots.total, id_dtype(size + 1)), space.zeros(len(later), np.int32)
    for_each(_volunteer, size, slots.of_row, models, cost=3)
    for at, key in enumerate(later):
        column = FixedColumn(key.codes, key.validity) if isinstance(key, CodedStrings) else key
        arguments = masked_keys(column, equality), slots.of_row, models, varies[at:]
        for_each_team(_compare_with_model, size, *arguments, cost=8)
    return [*leading, *(key for key, does in zip(later, to_host(varies), strict=True) if does)]


@device
def _volunteer(row: int, slot_of_row: Items, models: Items) -> None:
    """Rows race to be their slot's model, which holds the winner plus one. Any will do."""
    if models[slot_of_row[row]] == 0:
        models[slot_of_row[row]] = row + 1


@device
def _compare_with_model(
    row: int, team: Searcher, keys: MaskedKeys, slot_of_row: Items, models: Items, varies: Items
) -> None:
    if not team.agree(int(varies[0])):
        model = int(models[slot_of_row[row]]) - 1
        if model != row and not keys.shared_by(team).equals(row, keys, model):
            raise_flag(varies)

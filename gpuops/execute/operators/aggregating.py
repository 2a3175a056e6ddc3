"""Reducing groups: of all rows at once, or of batches whose states are merged as they come."""

import math
from collections.abc import Iterable
from typing import Any

from ...plan.interning import Name
from ...plan.nodes import Aggregate
from ...runtime.errors import DeviceMemoryError
from ...runtime.memory.spaces import Space
from ...table.columns.coded import CodedStrings
from ...table.columns.layouts import FixedColumn, Loaded
from ...table.groupby import partials
from ...table.groupby.aggregate import aggregate
from ...table.specs import Reduction
from ..batch import Batch, Operator
from ..budget import room_in

_UNMERGED_BYTES = 64 << 20
_FEW_GROUPS = 256


def aggregate_rows(step: Aggregate) -> Operator:
    """Return the operator that aggregates all rows."""
    return lambda batch: _batch(step, aggregate(*_arguments(step, batch)), batch.space)


def aggregate_batches(
    step: Aggregate, batches: Iterable[Batch], space: Space, groups: int
) -> Batch:
    """Aggregate each batch, and merge the states. At least so many `groups` are expected."""
    state_bytes = 8 * (len(step.keys) + 1) + 16 * len(step.reductions)
    if groups and 3 * groups * state_bytes > room_in(space):  # Better now than after many batches.
        raise DeviceMemoryError(f"no room to merge about {groups:,} groups")
    found: list[partials.Partial] = []
    for batch in batches:
        found.append(states_of(step, batch))
        del batch  # or it would outlast the making of the next
        sizes = [each.nbytes for each in found]
        earlier, later = sizes[0], sum(sizes[1:])
        # Waiting until the new states outweigh the old keeps the merging linear in all.
        if later >= earlier > 0 and (
            later > _UNMERGED_BYTES or earlier + later + sizes[-1] > room_in(space)
        ):
            found = [partials.merge(found, space)]
    whole = partials.merge(found, space) if found[1:] else found[0]
    return _batch(step, partials.finish(whole), space)


def states_of(step: Aggregate, batch: Batch) -> partials.Partial:
    """Aggregate a batch as far as its states."""
    return partials.partial(*_arguments(step, batch))


def named(step: Aggregate, columns: list[Loaded]) -> dict[Name, Loaded]:
    """Return the keys and the results of an aggregation under their names."""
    return dict(zip((*step.keys, *step.reductions), columns, strict=True))


def _arguments(step: Aggregate, batch: Batch) -> tuple[Any, ...]:
    keys = [batch.read(key) for key in step.keys]
    # Few groups read their rows once and in order, so a GPU may as well compute them then.
    are_few = batch.space.on_gpu and math.prod(map(_most_values, keys)) <= _FEW_GROUPS
    read = batch.peek if are_few else batch.read

    def request(name: Name, how: Reduction) -> tuple[Any, Reduction]:
        if how.other is not None:
            return (batch.read(name), batch.read(how.other)), how
        return None if how.kind == "size" else read(name), how

    return keys, [request(*each) for each in step.reductions.values()], step.grouping, batch.size


def _most_values(key: Loaded) -> float:
    if isinstance(key, CodedStrings):
        return len(key.dictionary)
    return 256**key.dtype.itemsize if isinstance(key, FixedColumn) else math.inf


def _batch(step: Aggregate, columns: list[Loaded], space: Space) -> Batch:
    return Batch.of(space, len(columns[0]), named(step, columns))

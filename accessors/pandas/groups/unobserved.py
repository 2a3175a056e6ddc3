"""`observed=False`: a group for every category, whether or not a row has it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ....plan.interning import Name
from ....plan.nodes import Aggregate, HostStep
from ....table.columns.gather import gather_or_missing
from ....table.columns.layouts import Column, FixedColumn, Loaded, StringColumn
from ....table.columns.missing import sentinel_of
from ....table.groupby.aggregations import aggregation_of
from ....table.specs import Grouping
from ..frames.columns import to_pandas
from ..frames.fields import Field


def with_all_categories(step: Aggregate, keys: Sequence[Field]) -> HostStep:
    """Return an aggregation whose groups are spread over every combination of categories.

    Keys that are not categorical keep the combinations in which they occur. The work is on the
    host and grows with the groups, not with the rows.
    """
    # A row that is dropped for one missing key still shows pandas its other keys.
    child = replace(step, grouping=replace(step.grouping, drop_missing=False))
    spread = partial(_spread, keys, step.grouping, empty_values(step))
    return HostStep(child, spread, (*step.keys, *step.reductions), "Add the empty groups")


def empty_values(step: Aggregate) -> dict[Name, int | None]:
    """Return the value of each reduction in a group without rows, or None for missing."""
    return {
        name: None if how.min_count else aggregation_of(how).when_empty
        for name, (_, how) in step.reductions.items()
    }


def _spread(
    keys: Sequence[Field],
    grouping: Grouping,
    when_empty: Mapping[Name, int | None],
    columns: Mapping[Name, Loaded],
) -> dict[Name, Column]:
    groups, spread = _grid(keys, columns, len(columns[keys[0].name]), grouping)
    return spread | {name: take_or_fill(columns[name], groups, v) for name, v in when_empty.items()}


def _grid(
    keys: Sequence[Field], columns: Mapping[Name, Loaded], size: int, grouping: Grouping
) -> tuple[np.ndarray, dict[Name, Column]]:
    """Return, for each row of the result, its group (-1 if it is empty), and the key columns.

    The result is a grid. Its first axis has the combinations of the plain keys, and each
    categorical key has an axis of its own.
    """
    ranks, levels = {}, {}
    for key in keys:
        values = to_pandas(columns[key.name], key.dtype)
        if isinstance(values, pd.Categorical):
            levels[key.name] = _level(values, grouping)
            ranks[key.name] = pd.Index(levels[key.name]).get_indexer(pd.Index(values.codes))
        else:
            ranks[key.name], _ = pd.factorize(values, grouping.sort, grouping.drop_missing)
    plain = [rank for name, rank in ranks.items() if name not in levels]
    combinations, examples = _combinations(plain, size)

    shape = (len(examples), *map(len, levels.values()))
    coordinates = np.array([combinations, *(ranks[name] for name in levels)])
    kept = np.flatnonzero((coordinates >= 0).all(axis=0))
    filled = np.ravel_multi_index(tuple(coordinates[:, kept]), shape) if len(kept) else kept
    groups = np.full(math.prod(shape), -1)
    groups[filled] = kept

    combination, *positions = np.indices(shape).reshape(len(shape), len(groups))
    example = examples[combination]
    cells = dict(zip(levels, positions, strict=True))
    order = np.arange(len(groups))
    if plain and grouping.sort:
        order = np.lexsort([cells[k] if k in cells else ranks[k][example] for k in reversed(ranks)])
    elif plain:
        order = np.concatenate([filled, np.flatnonzero(groups < 0)])
    return groups[order], {
        name: FixedColumn(levels[name][cells[name][order]], sentinel=True)
        if name in levels
        else take_or_fill(columns[name], example[order], None)
        for name in ranks
    }


def _level(values: pd.Categorical, grouping: Grouping) -> np.ndarray:
    """Return the codes of a categorical key in the order of its groups."""
    codes = values.codes
    every = np.arange(len(values.categories), dtype=codes.dtype)
    seen = codes[codes >= 0] if grouping.drop_missing else codes
    return pd.unique(np.concatenate([every, seen] if grouping.sort else [seen, every]))


def _combinations(ranks: list[np.ndarray], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the combinations of `ranks` as they appear, and return a group that has each.

    A group with a rank of -1 has the number -1. With no ranks there is one, empty combination.
    """
    if not ranks:
        return np.zeros(size, np.int64), np.zeros(1, np.int64)
    complete = np.flatnonzero(np.min(ranks, axis=0) >= 0)
    numbers = np.zeros(len(complete), np.int64)
    for rank in ranks:
        numbers, _ = pd.factorize(numbers * size + rank[complete])
    combinations = np.full(size, -1)
    combinations[complete] = numbers
    return combinations, complete[np.unique(numbers, return_index=True)[1]]


def take_or_fill(column: Loaded, rows: np.ndarray, value: int | None) -> Column:
    """Return the rows of a host column. Row -1 is `value`, or missing if that is None."""
    if isinstance(column, StringColumn):
        return gather_or_missing(column, rows)
    blank = sentinel_of(column.dtype) if value is None else np.array(value, column.dtype)
    values = np.append(column.values, blank)
    validity = np.ones(len(column), bool) if column.validity is None else column.validity
    return replace(
        column, values=values[rows], validity=np.append(validity, value is not None)[rows]
    )

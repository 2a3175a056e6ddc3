"""The further reductions, with and without keys, in one go and merged from batches."""

import math
import pickle
import random
import statistics

import numpy as np
import pytest

from gpuops.execute.partial_aggregates import finished, states
from gpuops.plan.nodes import Aggregate, Sort
from gpuops.runtime.errors import UnsupportedError
from gpuops.runtime.launch.placement import Work, place
from gpuops.runtime.memory.spaces import to_host
from gpuops.table.columns.layouts import WIDE, FixedColumn
from gpuops.table.groupby import partials
from gpuops.table.specs import Grouping, Ordering, Reduction
from tests.table.lists import marked, numbers, run, source, strings

SIZE = 300


def drawn(choices, seed):
    return random.Random(seed).choices(choices, k=SIZE)


ROWS = {
    "key": drawn([None, *range(40)], 1),
    "x": drawn([None, -1.0, 0.0, 0.5, 1.0, 2.0], 2),
    "y": drawn([0.25, 1.0, 7.0], 3),
    "text": drawn([None, b"", b"b", b"ab"], 4),
}
MERGEABLE = {
    **{kind: ("x", Reduction(kind)) for kind in ("size", "count", "sum", "prod", "sem", "skew")},
    **{kind: ("x", Reduction(kind)) for kind in ("any", "all", "min", "last")},
    "strict": ("x", Reduction("first", skip_missing=False)),
    "enough": ("x", Reduction("max", min_count=6)),
    "word": ("text", Reduction("max")),
    "where": ("x", Reduction("idxmin", other="text")),
    "cov": ("x", Reduction("cov", other="y")),
}


def table(rows=slice(None)):
    kinds = {"key": numbers, "x": marked, "y": marked, "text": strings}
    return source(**{name: make(ROWS[name][rows]) for name, make in kinds.items()})


def wide(values):
    halves = [((value or 0) % 2**64, (value or 0) >> 64) for value in values]
    return FixedColumn(np.array(halves, WIDE), np.array([value is not None for value in values]))


def joined(halves):
    return [None if each is None else each[0] + (each[1] << 64) for each in halves]


@pytest.mark.parametrize("keys", [pytest.param((), marks=pytest.mark.emulated), ("key",)])
def test_reductions_match_their_definitions(keys):
    definitions = {
        "prod": math.prod,
        "any": any,
        "all": all,
        "nunique": lambda values: len(set(values)),
        "quantile": lambda values: statistics.median(values) if values else None,
    }
    reductions = {kind: ("x", Reduction(kind)) for kind in definitions}
    found = run(Aggregate(table(), keys, reductions))
    rows = list(zip(ROWS["key"], ROWS["x"], strict=True))
    groups = [
        [x for key, x in rows if x is not None and (not keys or key == label)]
        for label in found.get("key", [None])
    ]
    for kind, definition in definitions.items():
        assert found[kind] == list(map(definition, groups))


def test_no_rows_and_no_keys_make_one_group():
    reductions = MERGEABLE | {kind: ("x", Reduction(kind)) for kind in ("quantile", "nunique")}
    found = run(Aggregate(table(slice(0)), (), reductions))
    neutral = {"size": 0, "count": 0, "nunique": 0, "sum": 0, "prod": 1, "any": False, "all": True}
    assert found == {name: [neutral.get(name)] for name in reductions}


@pytest.mark.parametrize("keys", [(), pytest.param(("key", "text"), marks=pytest.mark.emulated)])
def test_merged_batches_give_what_all_rows_do(keys):
    grouping, space = Grouping(sort=False, drop_missing=False), place(Work(0, 0, 0)).space
    batches = [slice(0), slice(0, 1), slice(1, 120), slice(120, SIZE)]
    parts = [states(Aggregate(table(rows), keys, MERGEABLE, grouping)) for rows in batches]
    parts = [pickle.loads(pickle.dumps(part)) for part in parts]
    merged = partials.merge([partials.merge(parts[:3], space), parts[3]], space)
    whole = Aggregate(table(), keys, MERGEABLE, grouping)
    found = run(finished(whole, merged))
    for name, expected in run(whole).items():
        assert found[name] == (
            pytest.approx(expected) if name in ("sem", "cov", "skew") else expected
        )


def test_quantiles_have_no_partial():
    with pytest.raises(UnsupportedError, match="all rows"):
        states(Aggregate(table(), ("key",), {"q": ("x", Reduction("quantile"))}))


@pytest.mark.emulated
@pytest.mark.parametrize("unit", [1, 2**63 + 1, 10**30])
def test_wide_values_sort_and_add_up(unit):
    values = [3 * unit, None, -unit, -2 * unit, 2 * unit, -unit]
    rows = source(key=numbers([0, 0, 1, 1, 0, 2]), value=wide(values))
    in_order = run(Sort(rows, (("value", Ordering()),)))["value"]
    assert joined(in_order) == [-2 * unit, -unit, -unit, 2 * unit, 3 * unit, None]
    kinds = {kind: ("value", Reduction(kind)) for kind in ("sum", "mean", "min")}
    found = run(Aggregate(rows, ("key",), kinds))
    assert joined(found["sum"]) == [5 * unit, -3 * unit, -unit]
    assert joined(found["mean"]) == [(5 * unit + 1) // 2, -((3 * unit + 1) // 2), -unit]
    assert joined(found["min"]) == [2 * unit, -2 * unit, -unit]


def test_batches_may_differ_in_which_outputs_share_a_column(space):
    keys, one, same = (FixedColumn(space.put(np.array([1.0, 1.0]) * k)) for k in (1, 2, 2))
    batches = [
        partials.partial([keys], [(one, Reduction("sum")), (other, Reduction("mean"))], Grouping())
        for other in (one, same)
    ]
    _, total, mean = partials.finish(partials.merge(batches, space))
    assert (to_host(total.values).tolist(), to_host(mean.values).tolist()) == ([8.0], [2.0])

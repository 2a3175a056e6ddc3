"""Many groups on a GPU, which atomics add up and which only as a last resort are sorted."""

import math
from fractions import Fraction

import numpy as np
import pytest

from gpuops.cuda import grouped_reduce, tally
from gpuops.runtime.memory.spaces import HOST
from gpuops.table.columns.layouts import FixedColumn
from gpuops.table.columns.loading import load
from gpuops.table.groupby.aggregate import aggregate
from gpuops.table.specs import Grouping, Reduction
from tests.table.lists import to_list

pytestmark = [pytest.mark.gpu_only, pytest.mark.emulated]

ROWS, GROUPS = 4000, 1600
RANDOM = np.random.default_rng(0)
KEYS = RANDOM.integers(GROUPS, size=ROWS)
SIGNS = RANDOM.choice([-1.0, 1.0], ROWS)


@pytest.fixture
def sorts(monkeypatch):
    calls, by_sorting = [], grouped_reduce._by_sorting
    monkeypatch.setattr(grouped_reduce, "_by_sorting", lambda *a: calls.append(by_sorting(*a)))
    return calls


def reduced(space, values, kind, keys=KEYS, validity=None):
    mask = None if validity is None else space.put(validity)
    column = FixedColumn(space.put(values), mask, values.dtype.kind == "f")
    found = aggregate([FixedColumn(space.put(keys))], [(column, Reduction(kind))], Grouping())
    labels, totals = (to_list(load(each, HOST)) for each in found)
    assert labels == sorted(set(keys.tolist()))
    return totals


def by_group(values, keys=KEYS):
    return [values[keys == key].tolist() for key in np.unique(keys)]


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.normal(size=ROWS),
        SIGNS * RANDOM.choice([1e30, 1.0, 3e-5, 0.0], ROWS),
        SIGNS * np.nextafter(2.0**200, 0),
        RANDOM.integers(50, size=ROWS) * 2.0**-700,
        np.zeros(ROWS) * SIGNS,
    ],
    ids=["normal", "cancelling", "all bits set", "tiny", "zeros"],
)
def test_float_sums_are_exact_until_they_are_rounded_once(space, sorts, values):
    expected = [float(sum(map(Fraction, each))) for each in by_group(values)]
    assert repr(reduced(space, values, "sum")) == repr(expected)
    assert not sorts


def test_missing_rows_neither_count_nor_widen_the_range(space, sorts):
    values, validity = RANDOM.random(ROWS), RANDOM.random(ROWS) < 0.7
    values[::5] = np.nan
    members = by_group(np.where(validity, values, np.nan))
    known = [[x for x in each if x == x] for each in members]
    found = reduced(space, np.where(validity, values, np.inf), "mean", validity=validity)
    assert found == [math.fsum(each) / len(each) if each else None for each in known]
    assert not sorts


@pytest.mark.parametrize("odd", [np.inf, 1e-200, 1e308, 5e-324])
def test_floats_that_fit_no_fixed_point_are_sorted(space, sorts, odd):
    values = RANDOM.random(ROWS)
    values[7] = odd
    assert reduced(space, values, "sum") == pytest.approx(list(map(sum, by_group(values))), 1e-15)
    assert sorts


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        ("sum", lambda each: (sum(each) + 2**63) % 2**64 - 2**63),
        ("min", min),
        ("max", max),
        ("first", lambda each: each[0]),
        ("last", lambda each: each[-1]),
        ("count", len),
    ],
)
def test_integers_at_the_ends_of_their_range(space, sorts, kind, reference):
    values = RANDOM.choice([-(2**63), 2**63 - 1, 0, -1, 5], ROWS)
    assert reduced(space, values, kind) == list(map(reference, by_group(values)))
    assert not sorts


def test_a_group_with_most_rows_is_sorted(space, sorts, monkeypatch):
    monkeypatch.setattr(tally, "_MOST_QUEUED", ROWS // 10)
    values = np.arange(ROWS)
    assert reduced(space, values, "sum") == list(map(sum, by_group(values)))
    assert not sorts
    keys = np.where(SIGNS > 0, 3, KEYS)
    assert reduced(space, values, "sum", keys) == list(map(sum, by_group(values, keys)))
    assert sorts

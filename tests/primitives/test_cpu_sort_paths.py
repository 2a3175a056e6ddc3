"""Inputs made to take each of the CPU sort's shortcuts, and to defeat it."""

import numpy as np
import pytest

import gpuops
from tests.primitives.samples import assert_same, stable_order

pytestmark = pytest.mark.host_only
SIZE = 100_000
TOP = 2**64 - 1


def with_nan(random, values):
    return np.where(random.random(SIZE) < 0.1, np.nan, values)


KEYS = {
    "falling": lambda _: np.arange(SIZE, 0, -1),
    "falling but for one tie": lambda _: np.arange(SIZE, 0, -1).clip(2),
    "a permutation": lambda random: random.permutation(SIZE),
    "whole floats and NaN": lambda random: with_nan(random, random.integers(-9, 999, SIZE)),
    "one float and NaN": lambda random: with_nan(random, 2.0),
    "fractions and NaN": lambda random: with_nan(random, random.random(SIZE)),
    "the highest words": lambda random: TOP - random.integers(0, 3, SIZE, np.uint64),
    "constant low bits, and the highest word": lambda random: random.choice(
        np.array([0, 2**62, 2**63, 3 * 2**62, TOP], np.uint64), SIZE
    ),
    "ties in every prefix": lambda random: (
        random.integers(0, 2, (SIZE, 5)) << [0, 14, 28, 42, 60]
    ).sum(axis=1),
}


@pytest.mark.parametrize("name", KEYS)
@pytest.mark.parametrize("descending", [False, True])
def test_whole_arrays_and_segments_of_every_length(name, descending):
    keys = KEYS[name](np.random.default_rng(0))
    rows = stable_order(keys, descending)
    assert_same(gpuops.argsort(keys, descending), rows)
    offsets = np.append(np.arange(400).cumsum(), SIZE)
    segments = offsets.searchsorted(rows, side="right")
    expected = rows[np.argsort(segments, kind="stable")]
    assert_same(gpuops.segmented_argsort(keys, offsets, descending), expected)

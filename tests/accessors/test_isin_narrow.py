"""Looking up integers that are so narrow that all their values can be listed."""

import numpy as np
import pandas as pd
import pytest

from tests.accessors.peer import assert_same

pytestmark = pytest.mark.emulated


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "Int16"])
def test_the_ends_of_the_range_are_told_apart(dtype):
    bounds = np.iinfo(dtype.lower())
    numbers = [bounds.min, bounds.min + 1, *range(1, 30), bounds.max - 1, bounds.max]
    column = pd.Series([*numbers, None] if dtype == "Int16" else numbers, dtype=dtype)
    for wanted in numbers[::2], numbers[1::2]:
        assert_same(column.gpu.isin(wanted), column.isin(wanted))


@pytest.mark.parametrize("missing", [[], [np.nan]])
def test_many_categories_with_a_missing_row(missing):
    words = [f"w{n}" for n in range(300)]
    column = pd.Series(pd.Categorical([*words, None], words))
    wanted = [*words[::7], words[-1], *missing]
    assert_same(column.gpu.isin(wanted), column.isin(wanted))


@pytest.mark.host_only
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_a_long_column_is_mapped_through_all_its_possible_values(dtype):
    bounds = np.iinfo(dtype)
    column = pd.Series(np.tile(np.arange(bounds.min, bounds.max + 1, dtype=dtype), 9))
    keys = [bounds.min, *range(1, 30), bounds.max]
    for table in {key: key / 2 for key in keys}, {key: at for at, key in enumerate(keys)}:
        assert_same(column.gpu.map(table), column.map(table))
    assert_same(column.gpu.replace(keys, 7), column.replace(keys, 7))

import functools
import math
import random

import numpy as np
import pytest

from gpuops.plan.nodes import Sort
from gpuops.table.columns.layouts import FixedColumn, RowNumbers
from gpuops.table.keys.encoder import encode
from gpuops.table.keys.ties import Ties
from gpuops.table.specs import Ordering
from tests.table.lists import marked, numbers, run, source, strings, to_list

ORDERINGS = [
    Ordering(descending, first, beside)
    for descending in (False, True)
    for first in (False, True)
    for beside in (False, True)
]
FLOATS = [0.0, -0.0, 1.5, -2.0, math.inf, -math.inf, 5e-324]
INTEGERS = [-(2**63), 2**63 - 1, 0, -1, 7]
TEXTS = [b"", b"k", b"k\0", b"k\0\0", b"\xff", b"1234567", b"12345678", b"1234567\0", b"123456789"]


def drawn(choices, size=200, seed=0):
    return random.Random(seed).choices(choices, k=size)


def compare(a, b, ordering):
    def place(value):
        end = -1 if ordering.missing_first else 1
        if value is None:
            return 2 * end
        if value != value:
            return end if ordering.nan_beside_missing else -1 if ordering.descending else 1
        return 0

    if place(a) or place(b):
        return place(a) - place(b)
    return ((a > b) - (a < b)) * (-1 if ordering.descending else 1)


def check(*keys):
    size = len(keys[0][0])
    columns = {f"key{k}": column for k, (column, _) in enumerate(keys)}
    expected = list(range(size))
    for column, ordering in reversed(keys):
        by_value = functools.cmp_to_key(functools.partial(compare, ordering=ordering))
        expected.sort(key=[by_value(item) for item in to_list(column)].__getitem__)
    by = tuple(zip(columns, (ordering for _, ordering in keys), strict=True))
    result = run(Sort(source(rows=RowNumbers(size), **columns), by))
    assert result["rows"] == expected
    for name, column in columns.items():
        items = to_list(column)
        assert repr(result[name]) == repr([items[row] for row in expected])


KEYS = {
    "NaN is missing": marked(drawn([*FLOATS, None])),
    "NaN is a value": numbers(drawn([*FLOATS, math.nan, -math.nan]), np.float64),
    "NaN and a mask": numbers(drawn([*FLOATS, math.nan, None]), np.float64),
    "all 64 bits and a mask": numbers(drawn([*INTEGERS, None])),
    "times": marked(drawn([-5, 0, 2**62, None]), "M8[ns]"),
    "codes": marked(drawn([0, 1, 127, None]), np.int8),
    "only missing": numbers([None] * 5),
    "empty": numbers([]),
    "strings": strings(drawn([*TEXTS, None])),
    "no strings": strings([]),
}


@pytest.mark.parametrize("name", KEYS)
def test_each_kind_of_key_in_every_ordering(name):
    for ordering in ORDERINGS:
        check((KEYS[name], ordering))


@pytest.mark.emulated
def test_keys_that_fill_several_words():
    check(
        (strings(drawn(TEXTS)), Ordering(descending=True)),
        (marked(drawn([*FLOATS, None], seed=1)), Ordering(missing_first=True)),
        (numbers(drawn([*INTEGERS, None], seed=2)), Ordering()),
    )


@pytest.mark.emulated
@pytest.mark.parametrize("distinct", [50, 6000])
def test_strings_with_few_and_many_distinct_values(distinct):
    words = [b"%d" % (n * 7919) * (n % 4) for n in range(distinct)]
    check((strings(drawn(words, 5000)), Ordering()))


def test_strings_that_branch_off_one_after_another():
    check((strings(drawn([b"a" * n + end for n in range(150) for end in (b"", b"b")])), Ordering()))


def test_a_long_common_prefix_takes_few_rounds(monkeypatch):
    rounds, split = [], Ties.split
    monkeypatch.setattr(Ties, "split", lambda *a, **k: rounds.append(1) or split(*a, **k))
    check((strings([b"x" * 100_000 + end for end in (b"b", b"a", b"", b"a")]), Ordering()))
    assert len(rounds) < 15


@pytest.mark.host_only
def test_keys_take_the_fewest_bits():
    high_bits = FixedColumn(np.arange(-8, 8) << 50)
    (word,) = encode([(high_bits, Ordering()), (numbers([1000, 1001, None, 1002] * 4), Ordering())])
    assert (word.codes.dtype, word.span) == (np.uint32, 16 * 4)

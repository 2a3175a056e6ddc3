import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuops.cpu.hash_table import for_each_found
from gpuops.device.hash_table import build
from gpuops.execute.collect import collect
from gpuops.plan.nodes import Join, Pick, UniqueKeys
from gpuops.runtime.language.core import device, struct
from gpuops.table.columns.layouts import WIDE, FixedColumn, RowNumbers
from gpuops.table.join.join import Joining
from gpuops.table.keys import matching
from gpuops.table.specs import Equality
from gpuops.thread.hashes import WordKeys

from .lists import marked, numbers, run, source, strings

KINDS = ["inner", "left", "right", "outer", "left_semi", "right_semi", "left_anti", "right_anti"]
ROWS = {"left": Pick("left", "row"), "right": Pick("right", "row")}


def joined(left, right, joining, columns=ROWS):
    sides = [
        source(row=RowNumbers(len(keys[0])), **{f"k{i}": key for i, key in enumerate(keys)})
        for keys in (left, right)
    ]
    keys = tuple((f"k{i}", f"k{i}") for i in range(len(left)))
    return run(Join(*sides, keys, columns, joining))


def by_nested_loops(left, right, joining):
    kind, is_turned = joining.kind, joining.kind.startswith("right")
    leading, other = (right, left) if is_turned else (left, right)
    found = []
    for row, key in enumerate(leading):
        can_match = joining.missing_matches or None not in key
        partners = [at for at, each in enumerate(other) if can_match and each == key]
        if kind.endswith(("semi", "anti")):
            partners = [None] if bool(partners) == kind.endswith("semi") else []
        elif kind != "inner":
            partners = partners or [None]
        found += [(key, row, partner) for partner in partners]
    if kind == "outer":
        taken = {partner for _, _, partner in found}
        found += [(key, None, at) for at, key in enumerate(other) if at not in taken]
    if joining.sort:
        found.sort(key=lambda each: [(part is None, part or 0) for part in each[0]])
    rows = [[each[side] for each in found] for side in ((2, 1) if is_turned else (1, 2))]
    return dict(zip(ROWS, rows, strict=True))


def as_text(items):
    return strings([None if item is None else b"key number %d" % (item + 5) for item in items])


def spread(items):
    return numbers([None if item is None else item * (2**61 + 1) - 1 for item in items])


KEY = st.none() | st.integers(0, 3)
TABLE = st.lists(st.tuples(KEY, KEY), max_size=9)
JOININGS = st.builds(Joining, st.sampled_from(KINDS), st.booleans(), st.booleans())


@pytest.mark.parametrize(
    "makers", [[numbers], [spread], [marked], [as_text], [as_text, numbers], [spread, spread]]
)
@settings(max_examples=150)
@given(left=TABLE, right=TABLE, joining=JOININGS)
def test_every_kind_pairs_as_nested_loops_do(makers, left, right, joining):
    left, right = ([row[: len(makers)] for row in side] for side in (left, right))
    columns = (
        [make([row[i] for row in side]) for i, make in enumerate(makers)] for side in (left, right)
    )
    assert joined(*columns, joining) == by_nested_loops(left, right, joining)


@pytest.mark.emulated
@pytest.mark.parametrize("make", [numbers, as_text])
def test_an_outer_join_with_one_heavy_key(make):
    random = np.random.default_rng(0)
    left = random.permutation([1] * 70 + [None] * 2 + [0, 3] * 300).tolist()
    right = random.permutation([1] * 90 + [None, 0, 2, 4]).tolist()
    joining = Joining("outer", sort=True)
    expected = by_nested_loops([(key,) for key in left], [(key,) for key in right], joining)
    assert joined([make(left)], [make(right)], joining) == expected


@pytest.mark.emulated
def test_many_rows_look_up_scattered_keys_that_share_slots(monkeypatch):
    monkeypatch.setattr(matching, "_SHORTCUT_SOUGHT", 16)
    random = np.random.default_rng(0)
    keys = [None, *random.integers(2**62, size=900).tolist()]
    left, right = random.choice(keys, 500).tolist(), keys[:600] + keys[:20]
    for joining in Joining("left"), Joining("inner", missing_matches=False):
        expected = by_nested_loops([(key,) for key in left], [(key,) for key in right], joining)
        assert joined([numbers(left)], [numbers(right)], joining) == expected


@pytest.mark.parametrize("make", [numbers, as_text])
def test_batches_of_rows_look_up_keys_in_a_large_table(make):
    random = np.random.default_rng(0)
    keys = [None, *np.unique(random.integers(2**62, size=30_000)).tolist()]
    left, right = random.choice(keys, 20_001).tolist(), keys[:16_000]
    row_of = {key: row for row, key in enumerate(right)}
    found = joined([make(left)], [make(right)], Joining("left"))
    assert found["right"] == [row_of.get(key) for key in left]


def test_keys_with_one_hash_are_told_apart():
    known = np.arange(300, dtype=np.uint64)
    table, _ = build(_Colliding((known,)), len(known), len(known))
    rows = np.empty(400, np.int64)
    sought = _Colliding((np.arange(400, dtype=np.uint64),))
    for_each_found(_note_row, len(rows), sought, table, rows)
    assert rows.tolist() == [*range(300), *[-1] * 100]


@struct
class _Colliding(WordKeys):
    def hash(self, row):
        return ~(self.words[0][row] & np.uint64(3))


@device
def _note_row(row, team, keys, found, rows):
    rows[row] = found.find(keys, row)


def test_the_zeros_are_one_key_unless_bits_decide():
    left, right = [numbers([0.0, -0.0], np.float64)], [numbers([-0.0], np.float64)]
    assert joined(left, right, Joining())["left"] == [0, 1]
    assert joined(left, right, Joining(equality=Equality.BITS))["left"] == [1]


def test_a_sentinel_matches_a_masked_key():
    left, right = [marked([1, None]), numbers([7, 7])], [numbers([None], float), numbers([7])]
    assert joined(left, right, Joining()) == {"left": [1], "right": [0]}


def test_a_key_comes_from_either_side():
    columns = {"key": Pick("either", "k0", "k0")}
    found = joined([strings([b"b", b"a"])], [strings([b"c", b"a"])], Joining("outer"), columns)
    assert found == {"key": [b"b", b"a", b"c"]}


def test_an_anti_join_knows_its_places_in_the_left_join():
    left, right = [numbers([5, 1, 6, 1, 7])], [numbers([1, 1, 1])]
    assert joined(left, right, Joining("left_anti"), {"at": Pick("places")}) == {"at": [0, 4, 8]}


def test_wide_values_get_a_mask_where_a_row_is_lacking():
    right = source(k=numbers([2]), v=FixedColumn(np.array([(3, -4)], WIDE)))
    columns = {"v": Pick("right", "v")}
    plan = Join(source(k=numbers([1, 2])), right, (("k", "k"),), columns, Joining("left"))
    assert run(plan) == {"v": [None, (3, -4)]}


def test_a_side_that_keeps_its_rows_is_not_copied():
    left = source(k=numbers([2, 1, 2]), v=numbers([7, 8, 9]))
    plan = Join(left, source(k=numbers([1, 2])), (("k", "k"),), {"v": Pick("left", "v")})
    assert collect(plan).columns["v"].values is left.columns["v"].values


def test_a_result_too_large_is_refused_with_its_row_count():
    same = [FixedColumn(np.zeros(1_000_000, np.int64))]
    with pytest.raises(MemoryError, match="a join of 1,000,000,000,000 rows"):
        joined(same, same, Joining())


def test_repeated_keys_are_reported():
    def fail():
        raise LookupError

    assert run(UniqueKeys(source(k=numbers([1, None])), ("k",), fail)) == {"k": [1, None]}
    with pytest.raises(LookupError):
        run(UniqueKeys(source(k=numbers([None, 1, None])), ("k",), fail))

import numpy as np
import pytest

from gpuops.device.hash_table import build
from gpuops.runtime.memory.spaces import to_host
from gpuops.table.columns.gather import gather
from gpuops.table.columns.loading import load
from gpuops.table.columns.strings import strings_of
from gpuops.table.keys import string_ranks
from tests.table.lists import strings, to_list


def near_twins(longest):
    """Strings of each length that differ from a run of zeros in at most one byte."""
    zeros = [bytes(length) for length in range(longest)]
    return zeros + [text[:at] + b"\1" + text[at + 1 :] for text in zeros for at in range(len(text))]


@pytest.mark.emulated
@pytest.mark.parametrize(("longest", "repeats"), [(25, 1), (25, 40), (70, 3)])
@pytest.mark.parametrize("narrow_rows", [0, 1 << 20])
def test_each_string_gets_the_slot_of_its_first_row(
    space, monkeypatch, longest, repeats, narrow_rows
):
    monkeypatch.setattr("gpuops.device.hash_table.NARROW_ROWS", narrow_rows)
    words = near_twins(longest)
    ids = np.random.default_rng(0).integers(len(words), size=repeats * len(words))
    keys = strings_of(load(strings([words[at] for at in ids]), space))
    table, slot_of_row = build(keys, len(ids), len(words))
    rows = (to_host(table.slots)[to_host(slot_of_row)] & 0xFFFFFF) - 1
    _, firsts, inverse = np.unique(ids, return_index=True, return_inverse=True)
    np.testing.assert_equal(rows, firsts[inverse])


@pytest.mark.emulated
@pytest.mark.parametrize("longest_compared", [0, 256])
def test_strings_are_ranked_alike_by_comparing_and_by_their_digits(
    space, monkeypatch, longest_compared
):
    monkeypatch.setattr(string_ranks, "_LONGEST_COMPARED", longest_compared)
    words = near_twins(70)
    texts = [words[at] for at in np.random.default_rng(0).integers(len(words), size=3000)]
    ranks, count, _ = string_ranks.rank_strings(load(strings(texts), space))
    expected = {text: rank for rank, text in enumerate(sorted(set(texts)))}
    assert count == len(expected)
    assert to_host(ranks.values).tolist() == [expected[text] for text in texts]


@pytest.mark.host_only
def test_strings_of_every_length_move_whole():
    random = np.random.default_rng(0)
    texts = [random.bytes(length) for length in random.integers(70, size=20_000)]
    rows = random.permutation(len(texts))
    assert to_list(gather(strings(texts), rows)) == [texts[row] for row in rows]

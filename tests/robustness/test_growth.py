"""Nothing leaks, and awkward inputs take no more work. benchmarks/endurance.py times the same."""

import gc
import os
import sys
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpuops.cuda import strings
from gpuops.device import hash_table
from gpuops.runtime import options
from gpuops.runtime.launch.kernels import for_each
from gpuops.runtime.memory.spaces import Host, to_host
from gpuops.thread.hashes import WordKeys
from tests.accessors.peer import assert_agrees
from tests.robustness.workload import Workload


@pytest.mark.emulated
def test_mixed_calls_leave_nothing_behind(space, backend):
    workload = Workload(2_000 if backend == "emulator" else 40_000)
    rounds = 3 if backend == "emulator" else 100

    def held_after(count):
        for _ in range(count):
            workload.check()
        gc.collect()
        memory = pa.total_allocated_bytes(), space.on_gpu and space.used_bytes()
        handles = threading.active_count(), len(os.listdir("/dev/fd"))
        return (*memory, *handles), sys.getallocatedblocks()

    (before, objects_before), (after, objects_after) = held_after(rounds), held_after(rounds)
    # What earlier tests have left may go at any time.
    assert np.less_equal(after, before).all(), (before, after)
    assert objects_after - objects_before < 2_000  # pandas drops dead references in batches.


@pytest.mark.host_only
@pytest.mark.parametrize("exponent", [1.2, 1.35])
def test_groups_of_skewed_keys_take_less_memory_than_their_frame(exponent, monkeypatch):
    size, peak, allocate = 1 << 20, 0, Host.empty
    frame = pd.DataFrame(np.ones((size, 8))).assign(k=np.random.default_rng(0).zipf(exponent, size))

    def watched(*args):
        nonlocal peak
        array = allocate(*args)
        peak = max(peak, pa.total_allocated_bytes())
        return array

    monkeypatch.setattr(Host, "empty", watched)
    monkeypatch.setattr(options, "cores", lambda: 16)
    gc.collect()
    before = pa.total_allocated_bytes()
    frame.gpu.groupby("k").mean()
    assert 0 < peak - before < 56 * size


def sort_and_sum(frame, key="key"):
    assert_agrees(frame, lambda each: each.sort_values(key))
    assert_agrees(frame, lambda each: each.groupby(key).sum())


@pytest.mark.parametrize(
    "keys",
    [np.zeros(200_000, int), np.arange(200_000)[::-1] * 1_000_003, np.arange(200_000) // 4 << 46],
    ids=["one group", "all distinct", "high bits"],
)
def test_awkward_integer_keys(keys):
    sort_and_sum(pd.DataFrame({"key": keys, "row": np.arange(len(keys))}))


def _probe_length(row, table, slots, lengths):
    lengths[row] = (slots[row] - table.home(table.keys.hash(row))) & table.last_slot


@pytest.mark.parametrize("shift", [0, 20, 32, 47])
def test_keys_spread_over_the_hash_table_whichever_bits_differ(shift, space):
    size = 1 << 16
    keys = WordKeys((space.put(np.arange(size, dtype=np.uint64) << np.uint64(shift)),))
    lengths = space.empty(size, np.int64)
    for_each(_probe_length, size, *hash_table.build(keys, size, size), lengths)
    assert to_host(lengths).mean() < 2


def _find(row, table, keys, found):
    found[row] = table.find(keys, row)


@pytest.mark.timeout(60, method="thread")
def test_a_search_of_a_full_hash_table_ends(space):
    keys, found = WordKeys((space.put(np.arange(4, dtype=np.uint64)),)), space.empty(4, np.int64)
    table = hash_table.HashTable(keys, space.put(np.ones(4, np.uint64)), 3, np.uint64(62))
    for_each(_find, 4, table, keys, found)
    assert to_host(found).tolist() == [-1] * 4


def test_a_long_common_prefix_takes_few_rounds(monkeypatch):
    from gpuops.table.keys.ties import Ties

    rounds, split = [], Ties.split
    monkeypatch.setattr(Ties, "split", lambda *a, **k: rounds.append(1) or split(*a, **k))
    keys = ["x" * 1_000 + str(each) for each in np.random.default_rng(0).permutation(2_000)]
    assert_agrees(pd.DataFrame({"key": keys}), lambda each: each.sort_values("key"))
    assert 0 < len(rounds) < 8


@pytest.mark.emulated
def test_strings_that_many_threads_copy():
    piece, random = strings._PIECE_BYTES, np.random.default_rng(0)
    lengths = [piece, 0, 0, 1, piece - 1, 3 * piece, 5, 50 * piece + 7, 0, piece + 1, piece - 13]
    text = pd.Series([random.bytes(length).hex()[:length] for length in lengths])
    for keys in (np.arange(len(text)) ^ 1, random.permutation(len(text))):
        frame = pd.DataFrame({"key": keys, "text": text})
        assert_agrees(frame, lambda each: each.sort_values("key"))


@pytest.mark.host_only
def test_one_string_of_100_megabytes():
    frame = pd.DataFrame({"key": ["y", "x" * 10**8, "x", "y"], "row": range(4)})
    assert frame.gpu.sort_values("key").row.tolist() == [2, 1, 0, 3]
    totals = frame.gpu.groupby("key").row.sum()
    assert totals.index.str.len().tolist() == [1, 10**8, 1]
    assert totals.tolist() == [2, 1, 3]


def test_5000_columns():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (20, 5_000)))
    for call in (lambda each: each.sort_values(0), lambda each: each.groupby(0).sum()):
        got, want = call(frame.gpu), call(frame.sort_values(0, kind="stable"))
        assert got.equals(want)

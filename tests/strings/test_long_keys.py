"""Long strings among short ones, which on a GPU are hashed and compared by whole warps."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from gpuops.accessors import compute
from gpuops.device.teams import team_items
from gpuops.device.unchecked import materialize
from gpuops.runtime.memory.spaces import to_host
from gpuops.thread.strings import Strings
from tests.accessors.peer import assert_same

pytestmark = pytest.mark.emulated


def near_twins():
    """Strings on both sides of each limit, which differ in at most one byte."""
    for length in 3, 1024, 1025, 2048, 2049, 9001:
        yield "a" * length
        for at in {0, 1, 63, 64, 1023, 2047, 2048, length // 2, length - 2, length - 1}:
            if at < length:
                yield "a" * at + "b" + "a" * (length - at - 1)


def column(rows, seed, long_share=1.0):
    random = np.random.default_rng(seed)
    long = random.choice(np.array([*near_twins(), None], object), rows)
    short = random.integers(50, size=rows).astype(str)
    return pd.Series(np.where(random.random(rows) < long_share, long, short), dtype="str")


@pytest.mark.parametrize("texts", [column(70, 0), column(9000, 1, 0.03)], ids=["few", "sampled"])
def test_grouping_and_sorting(texts):
    frame = pd.DataFrame({"key": texts, "row": range(len(texts))})
    assert_same(frame.gpu.groupby("key").sum(), frame.groupby("key").sum())
    assert_same(texts.gpu.drop_duplicates(), texts.drop_duplicates())
    assert_same(texts.gpu.sort_values(), texts.sort_values(kind="stable"))
    best = frame.gpu.lazy().sort_values("key", ascending=False).head(20).collect()
    assert_same(best, frame.sort_values("key", ascending=False, kind="stable").head(20))


def test_matching():
    left, right = (pd.DataFrame({"key": column(n, n, 0.7), "row": range(n)}) for n in (200, 50))
    assert_same(left.gpu.merge(right, on="key"), left.merge(right, on="key"))
    assert_same(left.key.gpu.isin(right.key), left.key.isin(right.key))


@pytest.mark.parametrize("operator", ["==", "<", ">="])
def test_comparing(operator):
    words = list(near_twins())
    frame = pd.DataFrame([(a, b) for a in words for b in words[::5]], columns=["a", "b"])
    assert_same(frame.gpu.query(f"a {operator} b"), frame.query(f"a {operator} b"))


def test_runs():
    texts = pa.array([word for word in near_twins() for _ in range(2)])
    assert compute.run_end_encode(texts).equals(pc.run_end_encode(texts))


def test_no_lone_thread_of_a_gpu_hashes_a_long_string(space):
    """A warp's hash is not a thread's, so the two tell which of them did the work."""
    lengths = np.array([30, 1024, 1025, 50_000])
    data = space.put(np.random.default_rng(0).integers(256, size=50_000, dtype=np.uint8))
    strings = Strings(space.put(0 * lengths), space.put(lengths), data, 50_000)

    def is_shared(row, team, text):
        return text.shared_by(team).hash(row) != text.hash(row)

    shared = to_host(materialize(team_items(is_shared, 4, strings), 4))
    assert shared.tolist() == [False, False, space.on_gpu, space.on_gpu]

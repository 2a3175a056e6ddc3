"""The ways in which a GPU filters, gathers and groups long columns, tried on short ones."""

import numpy as np
import pandas as pd
import pytest

import gpuops.accessors  # noqa: F401
from gpuops.cuda import indexing
from gpuops.device import marked
from gpuops.execute import evaluation
from gpuops.execute.operators import projecting
from gpuops.runtime.errors import DeviceMemoryError
from gpuops.table.columns import gather
from gpuops.table.groupby import aggregate
from gpuops.table.keys import distinct

pytestmark = pytest.mark.emulated
ROWS = 8192 + 77


@pytest.fixture(autouse=True)
def _all_columns_are_long(monkeypatch):
    for module in evaluation, projecting, aggregate:
        monkeypatch.setattr(module, "FUSED_ROWS", 1)
    monkeypatch.setattr(marked, "_FEWEST_PACKED", 1)
    monkeypatch.setattr(gather, "_FEWEST_INTERLEAVED", 1)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    n = rng.integers(-1000, 1000, ROWS)
    return pd.DataFrame(
        {
            "n": n,
            "x": np.where(n % 7, rng.random(ROWS), np.nan),
            "masked": pd.Series(n, dtype="Int64").mask(n % 5 == 0),
            "when": pd.Series(n.astype("M8[D]").astype("M8[s]")).mask(n % 3 == 0),
            "unsigned": n.astype(np.uint64),
            "small": n.astype(np.int8),
            "text": pd.Series(n.astype(str)).mask(n % 11 == 0),
        }
    )


@pytest.fixture
def gathered_together(monkeypatch):
    """Has the number of columns in each such gather."""
    counts, gather_each = [], indexing.gather_each
    monkeypatch.setattr(
        indexing,
        "gather_each",
        lambda some, rows: counts.append(len(some)) or gather_each(some, rows),
    )
    return counts


def assert_agrees(chain, frame):
    found = chain(frame.gpu.lazy().persist()).persist().collect()
    pd.testing.assert_frame_equal(found, chain(frame))


@pytest.mark.parametrize("text", ["n < 0", "n < -990", "n < -1000", "n < 1000", "masked > 5"])
def test_a_filter_packs_its_flags_once_for_all_columns(frame, text):
    assert_agrees(lambda rows: rows.query(text), frame)


@pytest.mark.gpu_only
@pytest.mark.parametrize(("width", "expected"), [(2, []), (3, [2]), (4, [3]), (7, [4])])
def test_sorted_columns_are_gathered_together(frame, gathered_together, width, expected):
    assert_agrees(lambda rows: rows.sort_values("n", kind="stable"), frame.iloc[:, :width])
    assert gathered_together == expected


@pytest.mark.gpu_only
def test_few_sorted_rows_are_gathered_a_column_at_a_time(frame, gathered_together):
    assert_agrees(lambda rows: rows.query("n < -900").sort_values("x", kind="stable"), frame)
    assert not gathered_together
    assert_agrees(lambda rows: rows.query("n > -900").sort_values("x", kind="stable"), frame)
    assert gathered_together


def test_a_sort_does_without_room_to_gather_columns_together(frame, monkeypatch):
    def refuse(*_):
        raise DeviceMemoryError("no room")

    monkeypatch.setattr(indexing, "gather_each", refuse)
    assert_agrees(lambda rows: rows.sort_values("n", kind="stable"), frame)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize("distinct_keys", [3, 2000])
def test_keys_like_hashes_are_grouped_as_they_are(frame, dtype, distinct_keys):
    hashes = np.random.default_rng(1).integers(2**64, size=distinct_keys, dtype=np.uint64)
    frame["key"] = hashes.view(dtype)[frame.n % distinct_keys]
    assert_agrees(lambda rows: rows.groupby("key")[["n"]].sum(), frame)


@pytest.mark.parametrize("sort", [True, False])
def test_many_strings_are_grouped_from_their_first_rows(frame, sort):
    frame["text"] = frame.n.astype("str")
    assert_agrees(lambda rows: rows.groupby("text", sort=sort)[["x", "n"]].sum(), frame)


@pytest.mark.parametrize("keep", ["first", "last", False])
def test_duplicates_are_found_a_range_of_keys_at_a_time(frame, keep, monkeypatch):
    monkeypatch.setattr(distinct, "_CACHED_BYTES", 3000)
    assert_agrees(lambda rows: rows.drop_duplicates("n", keep=keep), frame[["n", "x"]])


@pytest.mark.gpu_only
@pytest.mark.parametrize("limit", [0.02, 0.3, 0.6, 1.0])
def test_a_filter_keeps_little_more_memory_than_its_rows_take(space, limit):
    values = np.random.default_rng(2).random((ROWS, 4))
    source = pd.DataFrame(values, columns=list("abcd")).gpu.lazy().persist()
    before = space.used_bytes()
    kept = source.query(f"a + b < {limit}").persist()
    assert space.used_bytes() - before <= 2 * kept.collect().memory_usage().sum()


def test_the_bits_of_filtered_floats_are_compared(frame):
    frame = frame[["n"]].assign(
        odd=frame.n % 2 == 1, x=pd.array(frame.n % 8 / 8, "double[pyarrow]")
    )
    assert_agrees(lambda rows: rows.query("n > -900").groupby("odd")[["x"]].nunique(), frame)

"""Which calls go to their library under default options, by rows, keys and threads."""

import functools

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gpuops
from gpuops.accessors.compute import gains as arrow_gains
from gpuops.accessors.dispatch import thresholds
from gpuops.accessors.pandas.gains import saving_of
from gpuops.runtime import start_up

pytestmark = pytest.mark.host_only

BY_DAY = pd.Grouper(key="time", freq="D")


@functools.cache
def frame_of(rows):
    numbers = np.random.default_rng(0).integers(10**8, size=rows)
    words = pd.Series([f"w{at}" for at in range(100)]).take(numbers % 100).array
    columns = {"number": numbers, "ordered": np.arange(rows), "byte": numbers.astype(np.int8)}
    return pd.DataFrame({**columns, "word": words, "time": numbers.astype("M8[s]")})


def on_threads(monkeypatch, count):
    monkeypatch.setattr(thresholds, "thread_count", lambda: count)


@pytest.mark.parametrize(
    ("name", "argument", "too_few", "enough"),
    [
        ("sort_values", "number", 1000, 100_000),
        ("sort_values", "word", 1000, 100_000),
        ("sort_values", "ordered", 100_000, 999_953),
        ("sort_values", "byte", 100_000, 999_953),
        ("groupby", BY_DAY, 1000, 100_000),
        ("groupby", "byte", 100_000, 300_000),
        ("drop_duplicates", "word", 100_000, 300_000),
        ("drop_duplicates", "number", 300_000, 999_953),
    ],
)
def test_threshold_depends_on_the_method_and_its_keys(name, argument, too_few, enough, monkeypatch):
    on_threads(monkeypatch, 2)
    assert not saving_of("DataFrame", name, frame_of(too_few), [argument], {})
    assert saving_of("DataFrame", name, frame_of(enough), [argument], {})


@pytest.mark.parametrize(("dtype", "gains"), [("int64", False), ("float64", True)])
def test_filling_gains_only_if_a_value_can_be_missing(dtype, gains, monkeypatch):
    on_threads(monkeypatch, 16)
    assert (
        bool(saving_of("Series", "ffill", pd.Series(np.zeros(5_000_000, dtype)), [], {})) == gains
    )


@pytest.mark.parametrize(("threads", "chunks", "gains"), [(2, 1, 0), (16, 1, 1), (16, 3000, 0)])
def test_plain_sum_gains_only_on_many_threads_and_long_chunks(threads, chunks, gains, monkeypatch):
    on_threads(monkeypatch, threads)
    values = pa.chunked_array([pa.array(np.zeros(3_000_000 // chunks, np.int8))] * chunks)
    assert bool(arrow_gains.REDUCING.saving(len(values), values)) == gains


def _arrow_values(kind, rows=2_000_000):
    random = np.random.default_rng(0)
    few, wide = random.integers(100, size=rows), random.integers(2**40, size=rows)
    match kind:
        case "few" | "nulls":
            return pa.array(few, mask=few == 0 if kind == "nulls" else None)
        case "repeated":
            return pa.array(wide[few])
        case "placeholder":
            return pa.array(wide * (few < 50))
    return pa.array(few).cast(pa.string())


@pytest.mark.parametrize(
    ("family", "gaining", "others"),
    [
        ("HASHING", ["few", "placeholder"], ["repeated"]),
        ("PICKING", ["nulls", "repeated"], ["few"]),
        ("SPREADING", ["few"], []),
        ("ADDING_UP", ["few"], ["nulls"]),
        ("ENCODING_RUNS", ["nulls", "text"], ["few"]),
        ("DECODING_RUNS", ["nulls", "text"], ["few"]),
    ],
)
def test_what_gains_in_arrow_on_two_threads(family, gaining, others, monkeypatch):
    on_threads(monkeypatch, 2)
    for kind in gaining + others:
        values = _arrow_values(kind)
        values = pc.run_end_encode(values) if family == "DECODING_RUNS" else values
        saving = getattr(arrow_gains, family).saving(len(values), values)
        assert bool(saving) == (kind in gaining)


@pytest.mark.parametrize(
    "call",
    [
        lambda frame: frame.gpu.groupby(BY_DAY).number.sum(),
        lambda frame: frame.gpu.groupby("word").number.sum(),
        lambda frame: frame.number.gpu.rank(),
    ],
)
def test_large_gain_does_not_wait_for_kernels_to_pay_off(call, monkeypatch):
    monkeypatch.setattr(start_up, "_forgone", 0.0)
    names = ["DataFrame.groupby", "SeriesGroupBy.sum", "Series.rank"]
    monkeypatch.setattr(start_up, "_last_price", dict.fromkeys(names, start_up.COMPILE_SECONDS))
    settings = {"backend": "auto", "fallback": "allow", "compile": "now"}
    with gpuops.options(**settings), gpuops.profile() as profile:
        call(frame_of(999_953))
    assert profile.calls[-1].where.endswith(("cpu", "cuda"))

"""Installed, nothing but the speed changes."""

import inspect
import os
import pickle
import subprocess
import sys
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors import install, uninstall

pytestmark = pytest.mark.host_only

HOMES = (pd, pd.DataFrame, pd.Series, pd.Series.str, pd.api.typing.SeriesGroupBy)


def test_uninstall_restores_everything(df):
    df.gpu.groupby("key").x.max()  # Python makes some attributes of a class when they are read.
    before = [dict(vars(home)) for home in HOMES]
    install()
    install()
    _ = df.groupby("key").x.max(), df.url.str.split("?")
    assert all(vars(home) != old for home, old in zip(HOMES, before, strict=True))
    uninstall()
    assert [dict(vars(home)) for home in HOMES] == before


def test_signatures_and_docstrings(df):
    def described():
        functions = (
            pd.DataFrame.merge,
            df.merge,
            df.url.str.lower,
            pd.read_csv,
            df.groupby("key").sum,
        )
        texts = [(f.__name__, f.__doc__, inspect.signature(f)) for f in functions]
        return texts, type(df.time.dt).hour.__doc__, dir(df), type(df.groupby("key"))

    before = described()
    install()
    assert described() == before
    assert pickle.loads(pickle.dumps(pd.read_csv)) is pd.read_csv


def chained_assignment(df):
    df["x"][df.key > 2] = 0


def assignment_to_a_variable(df):
    column = df["x"]
    column.fillna(0, inplace=True)


WARNING = [
    lambda df: df[df.x.iloc[::-1] > 0],
    lambda df: df["x"].fillna(0, inplace=True),
    lambda df: df["x"].clip(0, 1, inplace=True),
    lambda df: df.copy().sort_values("x", inplace=True),
    lambda df: df.url.str.contains("(a)"),
    lambda df: df.time.dt.floor("d"),
    lambda df: df.time.dt.dayofweek,
    lambda df: df.time.dt.tz_localize("UTC").dt.to_period("M"),
    lambda df: pd.to_datetime(pd.Series(["13/01/2026"] * 3)),
    lambda df: df.describe(),
    lambda df: df.groupby("key").x.apply(len),
    chained_assignment,
    assignment_to_a_variable,
]


@pytest.mark.parametrize("call", WARNING)
def test_warnings_and_their_lines(call, df, both):
    def heard():
        with warnings.catch_warnings(record=True, action="always") as caught:
            call(df)
        return [(each.category, str(each.message), each.filename, each.lineno) for each in caught]

    expected, result, _ = both(heard)
    assert result == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda df: df.sort_values("absent"),
        lambda df: df.sort_values("x", absent=1),
        lambda df: df[[True, False]],
        lambda df: df.merge(df, on="key", validate="1:1"),
        lambda df: df.groupby("key")["url"].mean(),
        lambda df: df.url.str.split("(", regex=True),
        lambda df: pd.to_numeric(df.url),
        lambda df: df.x.astype({}),
        lambda df: pd.read_csv("absent.csv"),
        lambda df: df.to_csv("absent/file.csv"),
        lambda df: setattr(df.time.dt, "hour", 1),
    ],
)
def test_errors_and_their_tracebacks(call, df, both):
    def failure():
        with pytest.raises(Exception) as caught:
            call(df)
        frames = [(each.filename, each.lineno) for each in traceback.extract_tb(caught.tb)]
        return caught.type, str(caught.value), frames, type(caught.value.__context__)

    expected, result, _ = both(failure)
    assert result == expected


def test_subclasses_are_left_to_pandas(df, both):
    class Frame(pd.DataFrame):
        def sort_values(self, *args, **kwargs):
            return super().sort_values(*args, **kwargs).head(1)

    expected, result, places = both(lambda: Frame(df).sort_values("time"))
    assert not places
    pd.testing.assert_frame_equal(result, expected)


def test_small_frames_get_pandas_own_methods(df):
    theirs = df.sort_values
    with gpuops.options(backend="auto", fallback="allow"):
        install()
    assert df.sort_values == theirs


def test_middling_frames_load_nothing():
    script = """
import sys, numpy as np, pandas as pd, gpuops.accessors
gpuops.accessors.install()
df = pd.DataFrame({"a": np.arange(50_000) % 7})
df.sort_values("a").groupby("a").size()
print("gpuops.accessors.pandas.eager" in sys.modules)
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GPUOPS")}
    folder = Path(gpuops.__file__).parents[1]
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=folder, env=env) == b"False\n"
    )


def test_key_function_runs_once(df):
    install()
    calls = []
    df.sort_values("x", key=lambda column: calls.append(1) or column * 1j)
    assert calls == [1]


def test_threads(df):
    expected, filters = df.gpu.groupby("key").x.max(), list(warnings.filters)

    def job(_):
        with gpuops.options(backend="cpu"):
            return df.groupby("key").x.max()

    install()
    with ThreadPoolExecutor(4) as pool:
        assert all(each.equals(expected) for each in pool.map(job, range(40)))
    assert warnings.filters == filters


@pytest.mark.parametrize("last", [5.0, -0.0])
def test_memory_is_shared_only_if_a_call_changes_nothing(last):
    install()
    numbers = pd.Series([*range(1, 5000), last])
    result = numbers.mask(numbers == 0, 0.0)
    assert np.shares_memory(result, numbers) == bool(last)
    assert not np.signbit(result).any()
    result.iloc[0] = 7
    assert numbers[0] == 1


@pytest.mark.parametrize(
    ("name", "options"), [("a.zip", {"mode": "a"}), ("a.csv.bz2", {"encoding": "utf-16"})]
)
def test_a_warning_that_is_an_error_leaves_no_file(name, options, df, tmp_path):
    install()
    with warnings.catch_warnings(action="error"), pytest.raises(Warning):
        df.to_csv(tmp_path / name, **options)
    assert not any(tmp_path.iterdir())


def test_floating_point_errors_are_raised_from_a_function_of_groups(df):
    install()
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError):
        df.groupby("key").x.transform(lambda s: np.sqrt(s))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "call",
    [
        lambda df, _: df.x.count(numeric_only=True),
        lambda df, _: df[["x"]].max(numeric_only=1).tolist(),
        lambda *_: pd.Series(np.array([2**62, 0], "M8[s]")).dt.year.tolist(),
        lambda _, path: pd.read_csv(path, memory_map="yes").shape,
    ],
)
def test_what_pandas_refuses_is_still_refused(both, df, tmp_path, call):
    def outcome():
        try:
            return call(df, tmp_path / "a.csv")
        except (TypeError, ValueError, Warning) as error:
            return repr(error)

    df.to_csv(tmp_path / "a.csv")
    expected, result, _ = both(outcome)
    assert result == expected

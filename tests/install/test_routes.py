"""Installed, plain calls run natively and give pandas' results."""

import copy
import os
import pickle

import numpy as np
import pandas as pd
import pytest

from gpuops.accessors import install, uninstall
from gpuops.accessors.pandas.scans import whole_files
from tests.accessors.peer import assert_same

CALLS = {
    "DataFrame.sort_values": lambda df: df.sort_values(["key", "time"]),
    "DataFrame[mask]": lambda df: df[df.x > 0],
    "Series[mask]": lambda df: df.x[df.key > 3],
    "loc[mask]": lambda df: df.loc[df.x > 0, ["url", "key"]],
    "DataFrame.query": lambda df, limit=3: df.query("key > @limit"),
    "DataFrame.merge": lambda df: df.merge(df.head(9), on="key"),
    "pd.merge": lambda df: pd.merge(left=df, right=df.head(9), on="key"),
    "pd.cut": lambda df: pd.cut(df.x, [-1, 0, 1]),
    "Series.str.lower": lambda df: df.url.str.lower(),
    "Series.str.__getitem__": lambda df: df.url.str.split("?").str[1],
    "Series.str.len": lambda df: df.url.str.rsplit("/", n=1).str.len(),
    "Series.dt.hour": lambda df: df.time.dt.hour,
    "DataFrameGroupBy.agg": lambda df: df.groupby("key").agg(n=("x", "count")),
    "SeriesGroupBy.max": lambda df: df.groupby("key").x.max(),
    f"{type(pd.Series([0]).groupby([0]).rolling(1)).__name__}.max": lambda df: (
        df.groupby("key")["x"].rolling(2).max()
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_call_is_native(name, df, both):
    expected, result, places = both(lambda: CALLS[name](df))
    assert "pandas" not in places[name]
    assert_same(result, expected)


@pytest.mark.parametrize("options", [{}, {"subset": ["key", "x"]}])
@pytest.mark.parametrize("name", ["dropna", "drop_duplicates"])
def test_in_place(name, options, df, both, recwarn):
    def job():
        frame = df.copy()
        assert getattr(frame, name)(**options, inplace=True) is None
        return frame

    expected, result, places = both(job)
    assert places[f"DataFrame.{name}"] != "pandas"
    assert_same(result, expected)


@pytest.mark.parametrize(
    ("name", "options"), [("a.zip", {"mode": "a"}), ("a.xz", {"encoding": "utf-16"})]
)
def test_a_writer_warns_as_pandas_does(name, options, df, both, tmp_path):
    def job():
        with pytest.warns((RuntimeWarning, UnicodeWarning)) as caught:
            df.head(50).to_csv(tmp_path / name, **options)
        (tmp_path / name).unlink()
        return [str(each.message) for each in caught]

    expected, result, _ = both(job)
    assert result == expected


def test_groups_keep_their_keys_and_see_new_columns(df, both):
    def job():
        frame = df.copy()
        groups = frame.groupby("key")
        frame["key"], frame["y"] = 0, frame.x * 2
        return groups["y"].max()

    expected, result, places = both(job)
    assert places["SeriesGroupBy.max"] != "pandas"
    assert_same(result, expected)


@pytest.mark.parametrize(
    "use",
    [
        lambda lists: lists,
        lambda lists: pickle.loads(pickle.dumps(lists)),
        copy.copy,
        lambda lists: pd.concat([lists, lists]),
        lambda lists: lists.explode(),
        lambda lists: lists.str.join("-"),
        lambda lists: lists.str[:1],
        lambda lists: lists.str.get(5),
        lambda lists: (setattr(lists, "name", "other"), lists.str[0])[1],
        lambda lists: (lists.iloc[1].reverse(), lists.str[0])[1],
        lambda lists: (uninstall(), lists)[1],
    ],
)
def test_lists_of_a_split_are_made_when_needed(use, df, both):
    def job():
        strings = df.url.copy()
        lists = strings.str.split("?")
        strings.iloc[1] = "changed"
        return use(lists)

    expected, result, _ = both(job)
    pd.testing.assert_series_equal(result, expected)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_files(kind, df, both, tmp_path):
    def job():
        getattr(df, f"to_{kind}")(tmp_path / "file", index=False)
        return getattr(pd, f"read_{kind}")(tmp_path / "file")

    expected, result, places = both(job)
    assert "pandas" not in (places[f"DataFrame.to_{kind}"], places[f"pd.read_{kind}"])
    assert_same(result, expected)


def test_parquet_of_python_objects_is_read_by_pandas(df, both, tmp_path):
    df.assign(day=df.time.dt.date, flag=[True, None, False] * 100).to_parquet(tmp_path / "file")
    for columns in ["day"], ["flag"]:
        expected, result, _ = both(lambda c=columns: pd.read_parquet(tmp_path / "file", columns=c))
        pd.testing.assert_frame_equal(result, expected)


@pytest.mark.filterwarnings("ignore::pandas.errors.DtypeWarning")
@pytest.mark.parametrize(
    ("first", "options", "is_native"),
    [("c", {}, True), ("1", {}, False), ("1", {"low_memory": False}, True)]
    + [("c", {"dtype": {"0": "category"}}, False)],
)
def test_csv_whose_runs_of_rows_differ(first, options, is_native, both, tmp_path):
    width = 200
    rows = whole_files.rows_at_once(width)
    lines = [",".join(map(str, range(width)))]
    lines += [text + ",1" * (width - 1) for text in [first] * rows + ["b"] * 5]
    (tmp_path / "wide.csv").write_text("\n".join(lines))
    options = options | {"usecols": ["0", "1"]}
    expected, result, places = both(lambda: pd.read_csv(tmp_path / "wide.csv", **options))
    assert ("pandas" not in places["pd.read_csv"]) == is_native
    pd.testing.assert_frame_equal(result, expected)


def test_file_with_two_names_is_written_in_place(df, tmp_path):
    (tmp_path / "a.csv").touch()
    os.link(tmp_path / "a.csv", tmp_path / "b.csv")
    install()
    df.to_csv(tmp_path / "a.csv")
    assert len(pd.read_csv(tmp_path / "b.csv")) == len(df)


def test_wide_result_takes_further_columns_without_a_warning(recwarn):
    wide = pd.DataFrame(np.arange(600).reshape(5, 120))
    install()
    result = wide.sort_values(0, ascending=False)
    result["more"] = 1
    assert not recwarn.list

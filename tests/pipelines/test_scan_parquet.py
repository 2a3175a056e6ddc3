import datetime
import decimal
import io
import itertools
import sys
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuops
from gpuops.accessors import scan_parquet
from gpuops.accessors.pandas.scans.columns import Scanned
from gpuops.execute import scanning
from gpuops.io import reader
from gpuops.io.parquet.file import ParquetFile
from gpuops.table.columns.coded import CodedStrings

ROWS = 1000
WORDS = pd.DataFrame({"word": ["w5", "other"], "value": [1.5, 2.5]})


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 200)


@pytest.fixture
def reads(monkeypatch):
    """The (path, row group, column) of everything that is read whole."""
    seen, read, locate = set(), ParquetFile.read, ParquetFile.locate

    def noting(self, groups, names):
        seen.update((self.path, group, name) for group in groups for name in names)
        return read(self, groups, names)

    def locating(self, groups, names):
        seen.update((self.path, group, name) for group in groups for name in names)
        return locate(self, groups, names)

    monkeypatch.setattr(ParquetFile, "read", noting)
    monkeypatch.setattr(ParquetFile, "locate", locating)
    return seen


def sample():
    rng, n = np.random.default_rng(0), np.arange(ROWS)
    gaps = rng.random(ROWS) < 0.2
    return pd.DataFrame(
        {
            "n": n,
            "x": np.where(gaps, np.nan, n / 4),
            "city": pd.Series(rng.choice(["Oslo", "Århus", "", "Rome"], ROWS)).mask(gaps),
            "code": [f"item {each:04}" for each in n],
            "when": pd.Series(pd.date_range("2024-01-01", periods=ROWS, freq="h")).mask(gaps),
            "zoned": pd.date_range("2024-01-01", periods=ROWS, freq="D", tz="Europe/Oslo"),
            "count": pd.array(n % 7, "Int32").copy(),
            "flag": gaps,
            "size": pd.Categorical.from_codes(n // 400, ["small", "medium", "large"], ordered=True),
            "month": pd.period_range("2020-01", periods=ROWS, freq="M"),
        }
    )


def written(tmp_path, data, name="data.parquet", rows=100, **options):
    table = data if isinstance(data, pa.Table) else pa.table(data)
    pq.write_table(table, tmp_path / name, row_group_size=rows, **options)
    return tmp_path / name


def check(path, chain=lambda frame: frame):
    result = chain(scan_parquet(path)).collect()
    pd.testing.assert_frame_equal(result, chain(pd.read_parquet(path)))


@pytest.mark.emulated
@pytest.mark.parametrize("group_rows", [70, ROWS])
def test_a_file_reads_as_in_pandas(tmp_path, group_rows):
    check(written(tmp_path, sample(), rows=group_rows))


@pytest.mark.parametrize(
    "chain",
    [
        lambda f: f.query("x > 30 and city != 'Rome'"),
        lambda f: f.query("n > 5000"),
        lambda f: f.groupby("city").agg(total=("x", "sum"), last=("code", "last")),
        lambda f: f.groupby("size", observed=True).agg(middle=("x", "median")),
        lambda f: f.sort_values(["size", "n"], ascending=False).head(5),
        lambda f: f.head(250),
        lambda f: f[["city", "n"]].merge(pd.DataFrame({"city": ["Oslo"], "people": [7]})),
    ],
)
def test_steps_give_what_pandas_does(tmp_path, chain):
    check(written(tmp_path, sample()), chain)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 5 + 2 * ROWS, 2, name="id"),
        pd.Index(np.arange(ROWS) ** 2),
        pd.MultiIndex.from_frame(sample()[["code", "n"]], names=["a", "b"]),
    ],
)
def test_a_stored_index_comes_back(tmp_path, index):
    path = written(tmp_path, sample()[["x", "n"]].set_axis(index))
    check(path)
    check(path, lambda f: f.query("x > 100"))


def test_a_file_without_rows(tmp_path):
    check(written(tmp_path, sample().drop(columns="size").head(0)))


@pytest.mark.parametrize("statistics", [True, False])
def test_integers_with_a_null_in_a_late_row_group_are_floats(tmp_path, statistics):
    table = pa.table({"gaps": [*range(ROWS), None], "whole": range(ROWS + 1)})
    path = written(tmp_path, table, write_statistics=statistics)
    check(path)
    check(path, lambda f: f.assign(twice=lambda d: d["gaps"] * 2))


@pytest.mark.emulated
def test_what_pandas_would_box_stays_in_arrow(tmp_path):
    table = pa.table(
        {
            "n": range(ROWS),
            "price": [decimal.Decimal(each - 500) / 100 for each in range(ROWS)],
            "gaps": [decimal.Decimal("1.5"), None] * (ROWS // 2),
            "day": [datetime.date(2020, 1, 1), None] * (ROWS // 2),
            "raw": [b"\xff", None] * (ROWS // 2),
            "tags": [[each] * (each % 3) for each in range(ROWS)],
        }
    )
    expected = table.to_pandas(types_mapper=pd.ArrowDtype).astype({"n": np.int64})
    source = scan_parquet(written(tmp_path, table))
    pd.testing.assert_frame_equal(source.collect(), expected)
    pd.testing.assert_frame_equal(source.nlargest(3, "n").collect(), expected.nlargest(3, "n"))


@pytest.mark.parametrize(
    ("query", "groups"),
    [
        ("n >= 900", [9]),
        ("n > 899 or n < 100", [0, 9]),
        ("100 <= n <= 200", [1, 2]),
        ("n == 250", [2]),
        ("n < 99.5", [0]),
        ("x > 240", [9]),
        ("code < 'item 0100'", [0]),
        ("when < '2024-01-02'", [0]),
        ("zoned < '2024-01-05 00:00+00:00'", [0]),
        ("n < 0", []),
        ("x != 3", range(10)),
        ("not x < 240", range(10)),
        ("n > 900 or flag", range(10)),
        ("-n > -5", range(10)),
    ],
)
def test_only_the_row_groups_and_columns_that_matter_are_read(tmp_path, reads, query, groups):
    path = written(tmp_path, sample().drop(columns="size"))
    check(path, lambda f: f.query(query)[["count"]])
    assert {group for _, group, _ in reads} == set(groups)
    assert all(name == "count" or name in query for _, _, name in reads)


def test_row_groups_are_skipped_through_conversions(tmp_path, reads):
    days = pa.array(range(ROWS), pa.int32())
    table = pa.table({"day": days.cast(pa.date32()), "price": days.cast(pa.decimal128(15, 2))})
    converted = scan_parquet(written(tmp_path, table)).astype({"day": "M8[s]", "price": float})
    result = converted.query("day >= '1971-01-01'").query("price < 400").collect()
    assert result.index.tolist() == list(range(365, 400))
    assert {group for _, group, _ in reads} == {3}


def test_nulls_and_nan_pass_a_test_for_inequality(tmp_path):
    table = pa.table({"x": [4.0, None, float("nan"), 4.0], "s": ["a", None, "a", "a"]})
    for query in "x != 4", "s != 'a'", "not x == 4":
        check(written(tmp_path, table, rows=2), lambda f, query=query: f.query(query))


def test_a_partitioned_folder(tmp_path, reads):
    frame = sample()[["n", "x"]].assign(year=np.arange(ROWS) % 3 + 2020, side=["a b", "c"] * 500)
    frame.to_parquet(tmp_path, partition_cols=["year", "side"])
    (tmp_path / "_SUCCESS").touch()
    check(tmp_path)
    reads.clear()
    check(tmp_path, lambda f: f.query("year == 2021 and side == 'c'"))
    assert len({path for path, _, _ in reads}) == 1


def test_a_glob_of_files_that_differ_only_in_layout(tmp_path):
    written(tmp_path, pa.table({"s": pa.nulls(1), "n": [1]}), "1.parquet")
    written(tmp_path, pa.table({"n": [2], "s": pa.array(["b"], pa.string_view())}), "2.parquet")
    written(tmp_path, pa.table({"s": ["c"], "n": [3]}), "3.parquet")
    (tmp_path / "notes.txt").write_text("no table")
    expected = pd.DataFrame({"s": [None, "b", "c"], "n": [1, 2, 3]})
    pd.testing.assert_frame_equal(scan_parquet(tmp_path / "*.parquet").collect(), expected)


def test_a_name_that_looks_like_a_pattern(tmp_path):
    check(written(tmp_path, sample()[["n"]], "data[1].parquet"))


def test_writing_to_a_result_is_allowed(tmp_path):
    frame = sample().head(10)
    result = scan_parquet(written(tmp_path, frame)).collect()
    result.iloc[0] = frame.iloc[0] = frame.iloc[5]
    pd.testing.assert_frame_equal(result, frame)


@pytest.mark.host_only
@pytest.mark.parametrize("name", ["absent.parquet", "*.absent", ""])
def test_a_missing_input_is_named(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=tmp_path.name):
        scan_parquet(tmp_path / name)


@pytest.mark.host_only
@pytest.mark.parametrize("name", ["a.parquet", "z.parquet"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-50], lambda data: data[:4] + bytes(300) + data[304:]],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_file_is_named(tmp_path, name, damage):
    sound = written(tmp_path, sample()[["n", "code"]], "m.parquet")
    (tmp_path / name).write_bytes(damage(sound.read_bytes()))
    with pytest.raises(OSError, match=name):
        scan_parquet(tmp_path).collect()


@pytest.mark.host_only
@pytest.mark.parametrize(
    "other", [["1"], [0.5], [[1]], pa.array([2**63], pa.uint64()), pa.array([1], pa.date64())]
)
def test_a_conflict_names_both_files_and_spares_other_columns(tmp_path, other):
    written(tmp_path, {"n": [2**62 + 1], "m": [1]}, "a.parquet")
    written(tmp_path, {"n": other, "m": [2]}, "b.parquet")
    source = scan_parquet(tmp_path)
    assert source.m.sum().collect() == 3
    with pytest.raises(ValueError, match=r"(?=.*a\.parquet)(?=.*b\.parquet)"):
        source.collect()


@pytest.mark.host_only
def test_a_file_that_has_changed_is_not_read_by_its_old_footer(tmp_path):
    source = scan_parquet(path := written(tmp_path, {"n": [1, 2]}))
    source.query("n > 1").to_parquet(path)
    with pytest.raises(OSError, match=r"data\.parquet: it has changed"):
        source.collect()


@pytest.mark.host_only
@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_scan_shows_progress_on_a_terminal(tmp_path, monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(scanning, "_QUIET_SECONDS", 0)
    scan_parquet(written(tmp_path, sample()[["n"]])).collect()
    assert ("rows/s" in screen.getvalue()) == is_terminal


def test_a_damaged_code_is_not_taken_for_another_string(tmp_path):
    table = pa.table({"word": ["a", "b", "c", "a"] * 50})
    path = written(tmp_path, table, rows=200, compression="none")
    codes = bytes([0b00_10_01_00]) * 50  # four to a byte
    assert codes in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(codes, b"\xff" * 50))
    with pytest.raises(OSError, match=path.name):
        scan_parquet(path).collect()


@pytest.mark.emulated
def test_decimals_keep_their_extremes_and_their_nulls(tmp_path):
    def decimals(digits):
        values = [decimal.Decimal(n) / 100 for n in (1 - 10**digits, 10**digits - 1, -5)]
        return pa.array([*values, None] * 100, pa.decimal128(digits, 2))

    table = pa.table({f"d{n}": decimals(n) for n in (4, 18, 19)})
    path = written(tmp_path, table)
    assert scan_parquet(path).to_arrow().equals(table)
    kept = scan_parquet(path).query("d4 > 0").astype({"d18": "float64"}).d18.collect()
    assert kept.tolist() == [1e16] * 100


@pytest.mark.emulated
def test_pieces_long_enough_to_go_through_pinned_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 40_000)
    n = pa.array(np.arange(70_000, dtype=np.int32) - 35_000)
    table = pa.table({"price": n.cast(pa.decimal128(15, 2)), "t": np.array(n, "M8[us]")})
    result = scan_parquet(written(tmp_path, table, rows=35_000)).to_arrow()
    assert result.equals(table)


@pytest.mark.parametrize(
    "chain",
    [
        lambda f: f.query("n % 3 == 0").sort_values(["word", "n"], ascending=False),
        lambda f: f.groupby("word", dropna=False, sort=False).agg(n=("n", "sum")),
        lambda f: f.groupby("n").agg(low=("word", "min"), kinds=("word", "nunique")),
        lambda f: f.query("word > 'w1' and word.str.endswith('5')"),
        lambda f: f.query("word in ['w0', 'w10', 'absent', '']"),
        lambda f: f.query("word != 'w5'"),
        lambda f: f.drop_duplicates("word").fillna({"word": "none"}),
        lambda f: f.merge(WORDS, on="word", how="outer"),
        lambda f: f[["word"]].rank(method="dense"),
    ],
)
@pytest.mark.parametrize("distinct", [3, 300])
def test_strings_that_are_read_as_codes(tmp_path, monkeypatch, chain, distinct):
    monkeypatch.setattr(reader, "PIECE_ROWS", 6000)
    rng = np.random.default_rng(0)
    words = pd.Series([f"w{each}" for each in rng.integers(0, distinct, 12_000) * 5])
    frame = pd.DataFrame({"word": words.mask(words == "w0"), "n": rng.integers(0, 99, 12_000)})
    source = scan_parquet(path := written(tmp_path, frame, rows=3000))
    assert ParquetFile(str(path)).is_coded([0], "word")
    for start in source, source.persist():
        pd.testing.assert_frame_equal(chain(start).collect(), chain(frame))


@pytest.mark.parametrize("distinct", [3, 256])
def test_codes_compare_with_any_text_as_their_strings_do(tmp_path, monkeypatch, distinct):
    words = pd.Series([f"w{at:03}" for at in range(distinct)] * 20 + [None])
    rows = scan_parquet(written(tmp_path, words.to_frame("word"), rows=6000)).persist()
    texts = "", "w000", "w0005", "w001", f"w{distinct - 1:03}", "x"
    monkeypatch.delattr(CodedStrings, "words")
    for name, text in itertools.product(["eq", "ne", "lt", "le", "gt", "ge"], texts):
        got, want = getattr(rows.word, name)(text).collect(), getattr(words, name)(text)
        assert got.tolist() == want.tolist()


@pytest.mark.emulated
@pytest.mark.parametrize("kept", [1, 1900])
def test_a_filter_leaves_codes_as_codes(tmp_path, monkeypatch, kept):
    monkeypatch.setattr(reader, "PIECE_ROWS", 1000)
    frame = pd.DataFrame({"word": ["a", "b"] * 1000, "n": range(2000)})
    steps = scan_parquet(written(tmp_path, frame, rows=1000)).query("n % 1999 < @kept")
    with monkeypatch.context() as patch:
        patch.delattr(CodedStrings, "_spelled")
        result = steps.persist()
    pd.testing.assert_frame_equal(result.collect(), frame.query("n % 1999 < @kept"))


def test_scans_that_are_joined_start_together(tmp_path, monkeypatch):
    left = written(tmp_path, sample()[["n", "x"]], "left.parquet")
    right = written(tmp_path, sample()[["n", "code"]], "right.parquet")
    read, has_begun = ParquetFile.read, threading.Event()

    def waiting(self, groups, names):
        if self.path == str(right):
            has_begun.set()
        assert has_begun.wait(30)
        return read(self, groups, names)

    monkeypatch.setattr(ParquetFile, "read", waiting)
    result = scan_parquet(left).merge(scan_parquet(right), on="n").collect()
    pd.testing.assert_frame_equal(result, sample()[["n", "x", "code"]])


@pytest.mark.host_only
def test_all_cores_can_work_on_the_one_column_that_is_slow(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "thread_count", lambda: 8)
    table = pa.table(
        {"text": [f"{n:200}" for n in range(1600)], **dict.fromkeys("abc", [1] * 1600)}
    )
    read, all_at_work = ParquetFile.read, threading.Barrier(8, timeout=30)

    def waiting(self, groups, names):
        if "text" in names:
            all_at_work.wait()
        return read(self, groups, names)

    monkeypatch.setattr(ParquetFile, "read", waiting)
    assert scan_parquet(written(tmp_path, table, rows=200)).to_arrow()["a"] == table["a"]


def test_an_error_that_is_kept_holds_no_file_open(tmp_path, monkeypatch):
    pq.write_table(pa.table({"n": np.arange(100 * ROWS)}), tmp_path / "one_group.parquet")
    opened, open_file = [], ParquetFile._open

    def noting(*args, **options):
        opened.append(open_file(*args, **options))
        return opened[-1]

    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr(ParquetFile, "_open", noting)
    monkeypatch.setattr(Scanned, "prepare", fail)
    with pytest.raises(MemoryError) as kept:
        scan_parquet(tmp_path / "one_group.parquet").collect()
    assert kept.traceback
    assert [file.closed for file in opened] == [True]


def test_a_cut_among_missing_values_is_left_to_pandas(tmp_path):
    frame = pd.DataFrame({"a": pd.array([None] * 6, "UInt32"), "b": np.arange(6.0)})
    frame.to_parquet(tmp_path / "gaps.parquet")
    with gpuops.options(fallback="allow"):
        got = scan_parquet(tmp_path / "gaps.parquet").nlargest(1, ["a", "b"]).collect()
    pd.testing.assert_frame_equal(got, frame.nlargest(1, ["a", "b"]))


@pytest.mark.parametrize(
    "labels",
    [
        lambda n: [f"c{at}" for at in range(n)],
        range,
        lambda n: pd.Index(map(str, range(n)), name="k"),
    ],
)
def test_columns_that_are_stored_alike_keep_their_own_labels_and_dtypes(tmp_path, labels):
    dtypes = ["int64", "Int64", "int64[pyarrow]", "str", "string", "float64", "Float64"] * 3
    frame = pd.concat([pd.Series([at, 7]).astype(x) for at, x in enumerate(dtypes)], axis=1)
    frame.set_axis(labels(len(dtypes)), axis=1).to_parquet(path := tmp_path / "wide.parquet")
    pd.testing.assert_frame_equal(scan_parquet(path).collect(), pd.read_parquet(path))

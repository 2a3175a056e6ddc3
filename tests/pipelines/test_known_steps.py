"""Steps that are written again are not planned again, and nothing stale or dead is kept."""

import gc
import os
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from gpuops import UnsupportedError
from gpuops.accessors import scan_parquet
from gpuops.accessors.pandas.groups.functions import results
from gpuops.accessors.pandas.pipelines import known_steps, resolving
from gpuops.accessors.pandas.scans import recent
from gpuops.execute import collect as collecting
from gpuops.io import reader
from gpuops.io.parquet import file
from gpuops.io.parquet.dataset import ParquetReader
from gpuops.plan.expressions import references
from gpuops.plan.nodes import Project, Source
from gpuops.table.columns.layouts import FixedColumn
from tests.accessors.peer import assert_same
from tests.pipelines.chains import counting, ordered, orders, shops

pytestmark = pytest.mark.host_only

ORDERS = orders().drop(columns="note").astype({"day": "datetime64[us]"})


def kept(frame):
    return frame.gpu.lazy().persist()


def report(rows, places, least=2):
    rows = rows[rows.day > pd.Timestamp("2024-01-05")].query("count > @least")
    rows = rows.merge(places, on="shop").assign(total=lambda q: q.price * q.floors)
    return ordered(rows.groupby("city", as_index=False).agg(total=("total", "sum")), "total")


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def settled(monkeypatch):
    """Files count as old enough to be remembered."""
    monkeypatch.setattr(file, "_SETTLING_NS", -(10**9))
    monkeypatch.setattr(recent, "_scans", {})


def test_a_query_is_planned_once_and_run_each_time(monkeypatch):
    rows, places = kept(ORDERS), kept(shops())
    first = report(rows, places).collect()
    first.iloc[:, 1] = 0
    first.columns.name = "changed"
    with (
        counting(monkeypatch, resolving, "build") as built,
        counting(monkeypatch, collecting, "optimise") as optimised,
        counting(monkeypatch, collecting, "Executor") as run,
    ):
        assert_same(report(rows, places).collect(), report(ORDERS, shops()))
        assert (len(built), len(optimised), len(run)) == (0, 0, 1)
        assert_same(report(rows, places, 3).collect(), report(ORDERS, shops(), 3))
        assert built


def test_equal_arguments_of_other_types_are_other_steps():
    rows = kept(frame := pd.DataFrame({"n": [1, 2], "x": [1.0, -1.0]}))
    for value in 1, 1.0, True, np.int8(1), np.float32(1), "1", 0.0, -0.0, 0, False:
        got, want = rows.assign(v=value).collect(), frame.assign(v=value)
        assert_same(got, want)
        assert got.v.astype(str).tolist() == want.v.astype(str).tolist()
    for chain in (
        lambda q: q[["n"]],
        lambda q: q["n"],
        lambda q: q.assign(a=1, b=2),
        lambda q: q.assign(b=1, a=2),
        lambda q: q.x.clip(0.0),
        lambda q: q.x.clip(upper=0.0),
    ):
        assert_same(chain(rows).collect(), chain(frame))


def test_a_function_of_groups_is_traced_again_only_if_it_may_differ(monkeypatch):
    rows, traces = kept(ORDERS), []
    trace = results.traced
    monkeypatch.setattr(results, "traced", lambda *args: traces.append(1) or trace(*args))

    def agrees(function):
        found = rows.groupby("shop").price.transform(function).collect()
        assert_same(found, ORDERS.groupby("shop").price.transform(function), rtol=1e-12)

    def centred(prices):
        return np.abs(prices - prices.mean())

    for _ in range(3):
        agrees(centred)
    assert len(traces) == 1
    agrees(lambda prices: np.abs(prices - prices.max()))
    for factor in 2, 3:
        agrees(lambda prices: prices * factor)  # noqa: B023
    assert len(traces) == 4
    with np.errstate(all="raise"), pytest.raises(UnsupportedError, match="floating-point"):
        agrees(centred)


def test_a_list_that_was_changed_is_another_argument():
    rows, members = kept(ORDERS), [1]
    for member in 2, 3:
        assert_same(rows.shop.isin(members).collect(), ORDERS.shop.isin(members))
        members.append(member)


def test_pandas_options_are_part_of_a_step():
    rows = kept(frame := pd.DataFrame({"x": pd.array([0.0, 1.0], "Float64")}))
    for distinguishes in False, True, False:
        with pd.option_context("future.distinguish_nan_and_na", distinguishes):
            assert_same((rows.x / rows.x).isna().collect(), (frame.x / frame.x).isna())


@pytest.mark.parametrize("test", [lambda q: q[q.at_ < "now"], lambda q: q.query("at_ < 'now'")])
def test_the_clock_is_read_each_time(test, monkeypatch):
    rows = kept(pd.DataFrame({"at_": pd.to_datetime(["2020-01-01"])}))
    test(rows)
    with counting(monkeypatch, resolving, "build") as built:
        assert len(test(rows).collect()) == 1
    assert built


def test_a_warning_comes_each_time():
    rows = kept(ORDERS)
    with warnings.catch_warnings(record=True, action="always") as heard:
        for _ in range(3):
            rows.city.str.contains("(O)slo")
    assert len(heard) == 3


def test_a_warning_of_pandas_about_a_text_comes_each_time():
    rows = kept(pd.DataFrame({"took": pd.to_timedelta([2], "D")}))
    for _ in range(2):
        with pytest.warns(pd.errors.Pandas4Warning, match="'d' is deprecated"):
            rows.query("took > '1d'")


def test_renaming_the_labels_of_a_result_leaves_its_source_alone():
    rows = kept(pd.DataFrame({"n": [2, 1]}, index=[5, 7]))
    rows.n.argsort().collect().index.name = "changed"
    assert rows.collect().index.name is None


def test_what_the_values_decide_is_decided_anew_once_they_have_changed():
    left, places = pd.DataFrame({"shop": [7, 1]}), kept(shops())
    rows = kept(left)

    def doubled(a, b):
        return a.merge(b, on="shop", how="left").floors * 2

    for key in 1, 99, 99, 1:
        left.loc[1, "shop"] = np.from_dlpack(rows["shop"])[1] = key
        assert_same(doubled(rows, places).collect(), doubled(left, shops()))


def test_a_step_that_looks_at_values_is_not_remembered():
    rows, keys = kept(pd.DataFrame({"k": [1.0]})), kept(pd.DataFrame({"k": [1]}))
    with warnings.catch_warnings(action="error"):
        rows.merge(keys, on="k")
    np.from_dlpack(rows["k"])[0] = 1.5
    with pytest.warns(UserWarning, match="int and float"):
        rows.merge(keys, on="k")


@pytest.mark.parametrize("dropped", [0, 1])
def test_memory_goes_with_the_last_pipeline_on_it(dropped, no_collector):
    tables = [kept(ORDERS), kept(shops())]
    array = np.from_dlpack(tables[dropped]["shop"])
    memory = weakref.ref(tables[dropped]["shop"]._now.state.fields[0].name.column.values)
    for _ in range(2):
        report(*tables).collect()
        report(*tables).persist()
    assert memory() is not None
    del tables[dropped], array
    assert memory() is None


def test_an_array_among_the_arguments_is_not_kept(no_collector):
    rows, extra = kept(ORDERS), pd.Series(values := np.arange(len(ORDERS)), copy=False)
    rows.assign(extra=extra).query("extra > 5").collect()
    memory = weakref.ref(values)
    del extra, values
    assert memory() is None


def test_threads_share_a_bounded_table(monkeypatch):
    monkeypatch.setattr(known_steps, "_MOST_KNOWN", 16)
    monkeypatch.setattr(known_steps, "_known", {})
    rows, places = kept(ORDERS), kept(shops())
    limits = [*range(-3, 6)] * 6
    with ThreadPoolExecutor(4) as threads:
        plans = list(threads.map(lambda least: report(rows, places, least), limits))
    for plan, least in zip(plans, limits, strict=True):
        assert_same(plan.collect(), report(ORDERS, shops(), least))
    assert 0 < len(known_steps._known) <= 16 + 4


def test_fewer_steps_of_a_wide_frame_are_kept(monkeypatch):
    monkeypatch.setattr(known_steps, "_MOST_COLUMNS", 400)
    monkeypatch.setattr(known_steps, "_known", {})
    rows = kept(pd.DataFrame(np.zeros((2, 50))))
    for count in range(30):
        rows.head(count)
    assert 0 < len(known_steps._known) <= 8


def test_footers_are_read_once(tmp_path, settled, monkeypatch):
    ORDERS.to_parquet(path := tmp_path / "orders")
    changed = scan_parquet(path)
    changed["price"], changed.attrs["by"] = 0, "hand"
    with counting(monkeypatch, file, "read_tail") as footers:
        assert_same(scan_parquet(path).collect(), ORDERS)
        assert not footers
        assert_same(scan_parquet(path, ["shop"]).collect(), ORDERS[["shop"]])


@pytest.mark.parametrize(
    "categories_of",
    [
        lambda q: q.collect().part.cat.categories,
        lambda q: q.dtypes["part"].categories,
        lambda q: q.groupby("part").n.sum().collect().index.categories,
        lambda q: q.part.value_counts().collect().index.categories,
        lambda q: q.pivot(index="n", columns="part", values="x").collect().columns.categories,
    ],
)
def test_renaming_the_categories_of_a_result_leaves_later_scans_alone(
    tmp_path, settled, categories_of
):
    rows = pd.DataFrame({"part": ["a", "b"], "n": [1, 2], "x": 0.5})
    rows.to_parquet(tmp_path, partition_cols=["part"])
    categories_of(scan_parquet(tmp_path)).name = "changed"
    assert recent._scans
    assert categories_of(scan_parquet(tmp_path)).name is None
    assert scan_parquet(tmp_path).collect().part.cat.categories.name is None


def test_a_file_that_has_only_just_been_written_is_not_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "_SETTLING_NS", 1000 * 10**9)
    ORDERS.to_parquet(path := tmp_path / "orders")
    scan_parquet(path)
    with counting(monkeypatch, file, "read_tail") as footers:
        scan_parquet(path)
    assert footers


def test_any_change_to_the_files_is_seen(tmp_path, settled):
    def write(name, column):
        pd.DataFrame({column: [1]}).to_parquet(tmp_path / name)

    write("first", "a")
    assert list(scan_parquet(tmp_path)) == ["a"]
    before = os.stat(tmp_path / "first")
    while os.stat(tmp_path / "first").st_ctime_ns == before.st_ctime_ns:
        write("first", "b")  # of the same size
        os.utime(tmp_path / "first", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(scan_parquet(tmp_path)) == ["b"]
    write("second", "b")
    assert len(scan_parquet(tmp_path).collect()) == 2
    for name in "first", "second":
        os.remove(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        scan_parquet(tmp_path)


def test_a_relative_path_follows_the_working_folder(tmp_path, settled, monkeypatch):
    for name in "ab":
        (tmp_path / name).mkdir()
        pd.DataFrame({name: [1]}).to_parquet(tmp_path / name / "rows")
    for name in "aba":
        monkeypatch.chdir(tmp_path / name)
        assert list(scan_parquet("rows")) == [name]


def test_old_scans_are_let_go_with_their_plans(tmp_path, settled, monkeypatch, no_collector):
    monkeypatch.setattr(recent, "_MOST_SCANS", 2)
    readers = []
    for name in "abc":
        ORDERS.to_parquet(tmp_path / name)
        scan_parquet(tmp_path / name).query("shop > 3").price.sum().collect()
        readers.append(weakref.ref([*recent._scans.values()][-1].reader))
    assert [each() is not None for each in readers] == [False, True, True]


def test_row_groups_are_pruned_once_for_each_filter(tmp_path, settled, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 100)
    frame = pd.DataFrame({"n": range(1000)})
    frame.to_parquet(path := tmp_path / "rows", row_group_size=100)
    with counting(monkeypatch, ParquetReader, "_extent") as looks:
        for least, is_new in (850, True), (850, False), (50, True):
            rows = scan_parquet(path)
            assert_same(rows[rows.n > least].collect(), frame[frame.n > least])
            assert bool(looks) == is_new
            looks.clear()


def test_a_plan_keeps_its_optimised_form_for_the_same_columns_and_no_longer(no_collector):
    columns = {name: FixedColumn(np.arange(3)) for name in "abc"}
    plan = Project(Source(columns, 3), references("ab"))
    first = collecting.laid_out(plan, ["a"])
    assert collecting.laid_out(plan, ["a"]) is first
    for names in ["b"], ["a", "b"]:
        assert collecting.laid_out(plan, names).sources[0].columns.keys() == set(names)
    memory = weakref.ref(columns["a"])
    del columns, plan, first
    assert memory() is None

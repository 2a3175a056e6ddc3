"""A collection gives the answer of the whole frame, as it stood when the call was written."""

import datetime
import subprocess
import sys
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpuops
from tests.accessors.peer import assert_same

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

import gpuops.accessors.dask  # noqa: E402

each = pytest.mark.parametrize
pytestmark = pytest.mark.filterwarnings("ignore::gpuops.accessors.FallbackWarning")

ROWS = pd.DataFrame({"a": range(8), "b c": [3, 1] * 4, "s": list("xyzx" * 2)}).assign(
    t=pd.date_range("2020-12-29", periods=8)
)


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set({"scheduler": "sync", "dataframe.convert-string": False}):
        yield


@pytest.fixture
def _may_hand_over(backend):
    with gpuops.options(fallback="allow"):
        yield


hands_over = pytest.mark.usefixtures("_may_hand_over")


def split(rows, count=3):
    return dd.from_pandas(rows, npartitions=count, sort=False)


def of_parts(parts):
    return dd.from_delayed(list(map(dask.delayed, parts)), parts[0].iloc[:0], verify_meta=False)


@hands_over
@each(
    "text",
    [
        "a in @listed",
        "a.isin(@members)",
        "a in @array",
        "a in @series",
        "a > @config.limits.low",
        "a in @config.listed",
        "a == @table['k'][0]",
        "a < @array.max() and s != '@listed'",
        "a > @read()",
    ],
)
def test_a_query_keeps_the_values_that_its_variables_had(text):
    listed, members, array, series = [1, 2], {1, 2}, np.array([1, 2]), pd.Series([1, 2])
    config, table = SimpleNamespace(limits=SimpleNamespace(low=1), listed=listed), {"k": listed}

    def read():
        return listed[0]

    lazy, want = split(ROWS).gpu.query(text), ROWS.query(text)
    listed[0] = array[0] = series[0] = config.limits.low = 6
    members.add(6)
    table.clear()
    assert_same(lazy.compute(), want)


@hands_over
@each(
    "call",
    [
        lambda rows, labels: rows.sort_values(labels, kind="stable"),
        lambda rows, labels: rows.nlargest(3, labels),
        lambda rows, labels: rows.drop_duplicates(labels),
        lambda rows, labels: rows.value_counts(labels),
        lambda rows, labels: rows.filter(labels),
        lambda rows, labels: rows.merge(ROWS[["a", "b c"]], on=labels),
        lambda rows, labels: rows.groupby(labels).size(),
        lambda rows, labels: rows.groupby("s")[labels].sum(),
        lambda rows, labels: rows.groupby("s").a.agg({"b c": ["min"], "a": ["max"]}[labels[0]]),
        lambda rows, labels: rows.drop(columns=labels),
    ],
)
def test_a_list_of_labels_may_change_after_the_call(call):
    labels = ["b c"]
    lazy, want = call(split(ROWS).gpu, labels), call(ROWS, labels)
    labels[0] = "a"
    assert_same(lazy.compute(), want)


def test_nested_arguments_and_a_pandas_side_may_change_after_the_call():
    wanted, lookup = {"a": ["min"]}, pd.DataFrame({"a": [1], "v": [2]})
    frame = split(ROWS).gpu
    least, merged = frame.groupby("s").agg(wanted), frame.merge(lookup)
    wanted["a"][0], lookup.loc[0, "v"] = "max", 9
    assert least.compute().iloc[:, 0].tolist() == [0, 1, 2]
    assert merged.compute().v.tolist() == [2]


@hands_over
@each("method", ["query", "eval"])
@each(
    "text",
    [
        "a == a.max()",
        "a > `b c`.mean()",
        "a in `b c`",
        "a.isin(`b c`)",
        "3 in a",
        "a.shift() > 2",
        "~s.duplicated()",
        "a < a.size",
        "a == a[0]",
        "a == a.values[0]",
        "a > @np.mean(a)",
        "a > @centre(a)",
        "a in list(`b c`)",
        "s.str.cat() == s",
        "s.str.len().rank() > 1",
        "a in @frame.a",
    ],
)
def test_text_that_reads_a_whole_column_is_refused(method, text):
    frame, centre = split(ROWS), lambda values: values.mean()  # noqa: F841
    with pytest.raises(gpuops.UnsupportedError, match="whole"):
        getattr(frame.gpu, method)(text)


@hands_over
@each(
    "text",
    [
        "`b c` > 1 & a < 5 | s == 'y'",
        "s.str.upper().str[0] == 'X' and not a.between(1, 3)",
        "t.dt.year == 2021 and t < '2021-01-03'",
        "t >= @pd.Timestamp('2021-01-02')",
        "abs(a - 4) < 2 or @np.sqrt(a) > 2.5",
        "'x' in s and index not in [0, -1]",
        "~(a > 2) | (a % 2 == 0)",
    ],
)
def test_text_that_reads_one_row_at_a_time_runs(text):
    assert_same(split(ROWS).gpu.query(text).compute(), ROWS.query(text))
    assert_same(split(ROWS).gpu.eval(f"k = {text}").compute(), ROWS.eval(f"k = {text}"))


@hands_over
def test_the_ways_to_compare_with_a_whole_column():
    frame = split(ROWS)
    most = frame.a.max()
    assert frame.gpu.query("a == @most").compute().a.tolist() == [7]
    assert frame.gpu.query("a == @frame.a.min()").compute().a.tolist() == [0]
    assert frame.gpu.filter(frame.a == most).compute().a.tolist() == [7]
    assert split(ROWS, 1).gpu.query("a == a.max()").compute().a.tolist() == [7]


@hands_over
def test_other_calls_that_each_partition_would_misread():
    frame = split(ROWS)
    assert_same(frame.gpu.filter([7, 0], axis=0).compute(), ROWS.filter([7, 0], axis=0))
    with pytest.raises(SyntaxError):
        frame.gpu.query("a >")
    with pytest.raises(gpuops.UnsupportedError, match="a bool for each row"):
        frame.gpu.query("`b c`")
    with pytest.raises(gpuops.UnsupportedError, match="a Dask Series of bool"):
        frame.gpu.filter(ROWS.a > 3)
    with pytest.raises(gpuops.UnsupportedError, match="whole column"):
        frame.a.gpu.where(lambda values: values > values.mean())


def arrow(values, kind):
    return pd.Series(pd.array(pa.array(values).cast(kind), pd.ArrowDtype(kind)))


DAYS = [*(datetime.datetime(2020, 1, day) for day in range(1, 20)), None]
DATES = [day and day.date() for day in DAYS]
AMOUNTS = [*map(Decimal, range(19)), None]
UNLIKE_KEYS = {
    "units": (arrow(DAYS, pa.timestamp("us")), arrow(DAYS, pa.timestamp("ns"))),
    "NumPy's units": (pd.Series(DAYS, dtype="M8[s]"), pd.Series(DAYS, dtype="M8[ns]")),
    "zones": [arrow(DAYS, pa.timestamp("us", zone)) for zone in ("UTC", "Asia/Tokyo")],
    "durations": (
        arrow(range(20), pa.duration("s")),
        pd.Series(pd.to_timedelta(range(20), "s")).astype("duration[ms][pyarrow]"),
    ),
    "dates": (arrow(DATES, pa.date32()), pd.Series(DATES)),
    "decimals": (arrow(AMOUNTS, pa.decimal128(9, 0)), arrow(AMOUNTS, pa.decimal128(12, 2))),
    "decimals, ints": (arrow(AMOUNTS, pa.decimal128(9, 2)), arrow(range(20), pa.int64())),
    "decimals, floats": (arrow(AMOUNTS, pa.decimal128(9, 2)), arrow(range(20), pa.float64())),
    "bytes": [arrow(list("abcdefghij"), kind) for kind in (pa.binary(), pa.large_binary())],
}


@hands_over
@each("keys", UNLIKE_KEYS.values(), ids=UNLIKE_KEYS)
def test_a_merge_pairs_keys_of_two_dtypes(keys):
    left, right = (key.to_frame("k").reset_index() for key in keys)
    got, want = split(left).gpu.merge(split(right, 2), on="k").compute(), left.merge(right, on="k")
    assert sorted(got.index_x) == sorted(want.index_x)
    assert len(got) >= len(left) - 1


@hands_over
def test_dask_is_given_no_merge_that_would_lose_rows():
    left, right = (split(key.to_frame("k")) for key in UNLIKE_KEYS["units"])
    with pytest.raises(gpuops.UnsupportedError, match="would lose rows"):
        left.gpu.merge(right, on="k", shuffle_method="tasks")
    with pytest.raises(gpuops.UnsupportedError, match="would lose rows"):
        left.gpu.join(right.map_partitions(lambda rows: rows.set_index("k")), on="k")
    assert len(left.gpu.merge(left, on="k", shuffle_method="tasks").compute()) == len(DAYS)


@hands_over
def test_a_merge_pairs_index_levels_by_name():
    left, right = (
        of_parts([ROWS.set_index(labels)[["t"]].iloc[at : at + 4] for at in (0, 4)])
        for labels in (["a", "b c"], ["b c", "a"])
    )
    assert len(left.gpu.merge(right, left_index=True, right_index=True).compute()) == len(ROWS)


@each("side", ["head", "tail"])
@each(
    "then",
    [
        lambda rows: rows,
        lambda rows: rows.n,
        lambda rows: rows.assign(m=rows.n + 1),
        lambda rows: rows[rows.n.between(190, 196)],
        lambda rows: rows.gpu.query("190 < n < 197"),
    ],
)
@each("keywords", [{}, {"ascending": False, "ignore_index": True}])
def test_the_ends_of_a_sort_come_from_any_partition(side, then, keywords):
    rows = pd.DataFrame({"n": range(200)})
    lazy = split(rows, 10).gpu.query("n > 185").gpu.sort_values("n", **keywords)
    want = then(rows[rows.n > 185].sort_values("n", **keywords))
    assert_same(getattr(then(lazy), side)(5), getattr(want, side)(5))


def test_the_ends_of_a_sort_with_few_rows():
    lazy = split(ROWS).a.gpu.sort_values(ascending=False)
    for count in (0, 99, -2):
        assert lazy.head(count).tolist() == ROWS.a[::-1].head(count).tolist()
    none = split(ROWS).gpu.query("a < 0").gpu.sort_values("a")
    assert none.tail().empty
    assert none.gpu.nlargest(2, "a").compute().empty
    assert lazy.gpu.nlargest(2).compute().tolist() == [7, 6]


def uneven_parts(*values):
    return [pd.DataFrame({"k": [1, 2, 1], "v": part}) for part in values]


LARGE = [2**62, 2**62 + 1, 2**62]
UNEVEN = {
    "float last": uneven_parts([1, 2, 3], *[LARGE] * 4, [None, 0.5, 2]),
    "float first": uneven_parts([None, None, 2.0], [1, 2, 3]),
    "widths": uneven_parts(np.int8([100, 2, 100]), [1, 300, 3]),
    "masked": uneven_parts([1, 2, 3], pd.array([None, 2, 7], "Int64")),
}


@each("parts", UNEVEN.values(), ids=UNEVEN)
@each(
    "call",
    [
        lambda rows: rows.groupby("k").v.agg(["sum", "mean", "min", "last", "count", "size"]),
        lambda rows: rows.groupby("k").v.agg(["std", "max", "sum", "any", "first"]),
        lambda rows: rows.groupby("k").v.agg(["prod", "nunique", "median"]),
        lambda rows: rows.groupby("v").k.sum(),
        lambda rows: rows.groupby(["k", "v"], dropna=False, sort=False).size(),
        lambda rows: rows.value_counts("v", dropna=False),
        lambda rows: rows.sort_values("v", kind="stable"),
        lambda rows: rows.drop_duplicates("v"),
        lambda rows: rows.drop_duplicates("k", keep=False),
        lambda rows: rows.nsmallest(2, "v"),
        lambda rows: rows.merge(pd.DataFrame({"v": [2, 3]})),
    ],
)
def test_partitions_may_differ_in_their_numbers(parts, call):
    assert_same(call(of_parts(parts).gpu).compute(), call(pd.concat(parts)), 1e-12)


@each("broadcast", [True, False])
@each("on", ["k", "v"])
@each("wanted", [1, 99])
def test_a_partition_without_a_partner_still_widens_a_merge(on, wanted, broadcast):
    parts = [pd.DataFrame({"k": [1, 2], "v": [1, 2]}), pd.DataFrame({"k": 3, "v": [None, 3.0]})]
    right = pd.DataFrame({on: [wanted, 50], "w": [5, 6]})
    frame = of_parts([*parts, parts[0].iloc[:0].astype(object)])
    got = frame.gpu.merge(split(right, 2), on=on, broadcast=broadcast).compute()
    assert_same(got, pd.concat(parts).merge(right, on=on))


@hands_over
@each("name", ["sum", "median"])
@each("dtype", ["float32", "Float64"])
@each("grouping", [{}, {"dropna": False}, {"dropna": False, "sort": False}, {"as_index": False}])
def test_the_labels_of_several_keys_are_those_of_the_whole(name, dtype, grouping):
    zeros = pd.array([1, -0.0, 0.0, 0.0, None, -0.0, 0.0, 0.0], dtype)
    rows = ROWS.assign(x=zeros, k=[9, None, 1, 2, 3, 4, None, 5])
    got = split(rows).gpu.groupby(["k", "x"], **grouping).a.agg(name).compute()
    want = rows.groupby(["k", "x"], **grouping).a.agg(name)
    assert_same(got, want)
    assert repr(got.reset_index().x.tolist()) == repr(want.reset_index().x.tolist())
    assert got.index.union(want.index).size == len(want)


@hands_over
def test_objects_may_be_numbers_that_have_a_median():
    rows = ROWS.assign(a=ROWS.a.astype(object))
    got = split(rows).gpu.groupby("b c").a.median().compute()
    assert_same(got, rows.groupby("b c").a.median())


def test_an_index_level_may_differ_in_its_numbers():
    parts = [part.set_index("v") for part in UNEVEN["float last"]]
    got = of_parts(parts).gpu.groupby("v").k.sum().compute()
    assert_same(got, pd.concat(parts).groupby("v").k.sum())


@hands_over
@each("first", [[True, False, True], [4, 5, 4], ["x", "y", "x"]])
def test_a_missing_value_may_make_objects_of_a_partition(first):
    parts = uneven_parts(first, np.array([None, first[0], None], object), [None] * 3)
    frame, whole = of_parts(parts), pd.concat(parts)
    for call in (
        lambda rows: rows.groupby("k").v.count(),
        lambda rows: rows.groupby("k").v.last(),
        lambda rows: rows.groupby("v").k.sum(),
        lambda rows: rows.groupby("k").v.nunique(),
        lambda rows: rows.sort_values("v", kind="stable", ignore_index=True).k,
        lambda rows: rows.drop_duplicates("v", ignore_index=True).k,
    ):
        assert call(frame.gpu).compute().to_dict() == call(whole).to_dict()


def test_partitions_of_two_kinds_are_not_aggregated_as_one():
    frame = of_parts(uneven_parts([1, 2, 3], pd.date_range("2020", periods=3)))
    with pytest.raises(ValueError, match="'v' is dtype"):
        frame.gpu.groupby("k").max().compute()


WITHOUT_A_NAME = """
import warnings, dask, dask.dataframe as dd, pandas as pd
from dask.dataframe.dask_expr import _expr, _shuffle

hidden = [(_expr, "Expr"), (_expr, "are_co_aligned"), (_shuffle, "Shuffle")]
kept = [getattr(*each) for each in hidden]
for each in hidden:
    delattr(*each)
import gpuops.accessors.dask
for each, value in zip(hidden, kept):
    setattr(*each, value)

dask.config.set(scheduler="sync")
frame = dd.from_pandas(pd.DataFrame({"a": [2, 1, 2, 0]}), npartitions=2)
with warnings.catch_warnings(record=True, action="always") as caught:
    results = [frame.gpu.sort_values("a"), frame.gpu.filter(frame.a > 1), frame.gpu.merge(frame)]
    results += [frame.gpu.drop_duplicates(), frame.gpu.groupby("a").size()]
print([len(each.compute()) for each in results], sum("lacks" in str(x.message) for x in caught))
"""


@pytest.mark.host_only
def test_calls_go_to_a_dask_that_lacks_a_private_name():
    done = subprocess.run([sys.executable, "-c", WITHOUT_A_NAME], capture_output=True, text=True)
    assert done.stdout.strip() == "[4, 2, 6, 3, 3] 5", done.stderr


@each("keys", [[0, 1, 2, 3] * 2, [0, 0, 1, 1, 2, 2, 3, 3], [3, 3, 2, 2, 1, 1, 0, 0]])
@each("gap", [None, (0, "k"), (7, "k"), (7, "x")])
def test_a_shuffled_mean_of_float32_has_the_dtype_of_the_whole(keys, gap):
    rows = pd.DataFrame({"k": np.float64(keys), "x": np.arange(8, dtype=np.float32)})
    if gap:
        rows.loc[gap] = np.nan
    got = split(rows, 4).gpu.groupby("k").x.agg(["mean", "median"]).compute()
    assert_same(got, rows.groupby("k").x.agg(["mean", "median"]))


@hands_over
@each(
    "call",
    [
        lambda x: x.filter(lambda rows: rows.a > rows.a.mean()),
        lambda x: x.filter(pd.col("a") > pd.col("a").mean()),
        lambda x: x.sort_values("a", key=abs),
    ],
)
def test_a_function_that_dask_would_misapply_is_refused(call):
    with pytest.raises(gpuops.UnsupportedError, match="function"):
        call(split(ROWS).gpu)

"""Functions of a group, as one plan."""

import pickle
import random
import time

import numpy as np
import pandas as pd
import pytest

import gpuops
import gpuops.accessors
from tests.accessors.peer import assert_same

ROWS = 60
CALLS = []
LEAST = 3


def sample():
    dice = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "k": dice.choice(["a", "b", "c", "d", None], ROWS),
            "x": np.where(dice.random(ROWS) < 0.2, np.nan, dice.normal(size=ROWS)),
            "w": dice.integers(1, 9, ROWS),
            "small": dice.integers(1, 100, ROWS).astype("int8"),
            "t": pd.Timestamp("2021-03-27", tz="Europe/Oslo")
            + pd.to_timedelta(np.arange(ROWS) * 5, "h"),
        }
    )


def check(call, frame=None):
    frame = sample() if frame is None else frame
    want = call(frame.groupby("k"))
    assert_same(call(frame.gpu.groupby("k")), want, rtol=1e-12)
    assert_same(call(frame.gpu.lazy().groupby("k")).collect(), want, rtol=1e-12)


def z_score(s):
    return (s - s.mean()) / s.std()


def winsorized(s, share=0.1):
    low, high = s.quantile(share), s.quantile(1 - share)
    return z_score(s.clip(low, high))


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(z_score, marks=pytest.mark.emulated),
        winsorized,
        lambda s: s.shift().rolling(3, min_periods=1).mean(),
        lambda s: s.fillna(s.median()).cumsum() / len(s),
        lambda s: (s.diff() > 0).cumsum(),
        lambda s: s > s.ewm(span=3).mean(),
        lambda s: np.where(s > 0, s.max(), np.sqrt(s.count())),
        lambda s: s[s > 0].sum() * np.sqrt(252),
    ],
)
def test_transform(function):
    check(lambda groups: groups["x"].transform(function))


def test_transform_of_columns_times_and_arguments():
    check(lambda groups: groups[["x", "w"]].transform(z_score))
    check(lambda groups: groups["t"].transform(lambda s: (s - s.min()).dt.days))
    check(lambda groups: groups["x"].transform(winsorized, share=0.25))
    check(lambda g: g["x"].transform(lambda s: s.rolling("1D").sum()), sample().set_index("t"))


def test_agg_beside_names():
    spread = lambda s: s.max() - s.min()  # noqa: E731
    check(lambda groups: groups["x"].agg([spread, "sum", lambda s: s.iloc[-1], np.mean]))
    check(lambda groups: groups.agg({"w": [len, "max"], "t": spread}))
    check(lambda groups: groups.agg(a=("w", pd.Series.nunique), b=pd.NamedAgg("x", spread)))


@pytest.mark.parametrize(("function", "dtype"), [(len, "int8"), (lambda s: s.sum(), "int64")])
def test_agg_keeps_the_dtype_of_its_column_if_the_results_fit(function, dtype):
    check(lambda groups: groups["small"].agg(function))
    assert sample().gpu.groupby("k")["small"].agg(function).dtype == dtype


@pytest.mark.parametrize(
    "function",
    [
        lambda g: (g.x * g.w).sum() / g.w.sum(),
        lambda g: np.average(g["w"], weights=g["w"]),
        lambda g: pd.Series({"n": len(g[g.w > 3]), "x": g.loc[g.w > 3, "x"].mean()}),
        lambda g: g.x - g.tail(3).w.mean(),
        lambda g: g.x.corr(g.w) * (g.t.max() - g.t.min()).total_seconds(),
        lambda g: g.sort_values("w", ascending=False, kind="stable").x.iloc[-1],
        lambda g: g.nlargest(2, "x"),
        lambda g: g[g.w == g.w.max()].assign(share=g.x.sum())[["share", "t"]],
    ],
)
def test_apply(function):
    check(lambda groups: groups.apply(function))


@pytest.mark.parametrize("sort", [True, False])
@pytest.mark.parametrize("by", ["k", "w", ["k", "w"], ["w", "k"], ["kind", "w"]], ids=str)
def test_a_group_that_gives_no_rows_keeps_its_key_in_the_levels(by, sort):
    frame = sample().assign(kind=lambda rows: rows.k.astype("category"))
    frame.loc[(frame.k == "b") | (frame.w == 3), "x"] = -1

    def positive(rows):
        return rows.groupby(by, sort=sort).x.apply(lambda s: s[s > 0])

    want = positive(frame)
    for got in positive(frame.gpu), positive(frame.gpu.lazy().query("small > 0")).collect():
        assert_same(got, want)
        assert_same(got.unstack(), want.unstack())
        assert_same(got.unstack(0), want.unstack(0))
    for ours, theirs in zip(positive(frame.gpu).index.levels, want.index.levels, strict=True):
        pd.testing.assert_index_equal(ours, theirs)


def test_filter():
    check(lambda groups: groups.filter(lambda g: len(g) > 11))
    check(lambda groups: groups["x"].filter(lambda s: (s > 1).any()))


def appends(s):
    CALLS.append(len(s))
    return s.sum()


def appends_by_an_alias(s, seen=CALLS):
    seen += [len(s)]
    return s.sum()


def calls_one_that_appends(s):
    return appends(s) + 1


@pytest.mark.parametrize("function", [appends, appends_by_an_alias, calls_one_that_appends])
@pytest.mark.parametrize("name", ["agg", "transform", "apply"])
def test_an_effect_runs_once_for_each_group(function, name):
    frame = sample()
    starts = [lambda: frame, lambda: frame.gpu, frame.gpu.lazy]
    for start in starts:
        CALLS.clear()
        with gpuops.options(fallback="allow"):
            len(getattr(start().groupby("k")["x"], name)(function))
        assert frame.groupby("k").size().tolist() == CALLS


@pytest.mark.parametrize(
    "function",
    [
        lambda s: s.sum() if len(s) > 1 else 0,
        lambda s: s.sum() + random.random(),
        lambda s: s.sum() + np.random.rand(),  # noqa: NPY002
        lambda s: s.sum() + time.time(),
        lambda s: s.sum() + pd.Timestamp.now().second,
        lambda s: s.sample(1).sum(),
        lambda s: print(s) or s.sum(),
        lambda s: len(s.name),
        lambda s: len("%s" % s),  # noqa: UP031
        lambda s: s.sum() / (len(s) - len(s)),
    ],
)
def test_what_needs_real_values_is_declined_without_a_trace(function, capsys):
    state = np.random.get_state()[2], random.getstate()  # noqa: NPY002
    with pytest.raises(gpuops.UnsupportedError):
        sample().gpu.groupby("k")["x"].agg(function)
    assert state == (np.random.get_state()[2], random.getstate())  # noqa: NPY002
    assert not capsys.readouterr().out


def test_pandas_calls_the_function_itself_and_no_copy():
    with gpuops.options(fallback="allow"):
        check(lambda groups: groups.apply(lambda g: g.query("w > @LEAST").x.sum()))


def test_agg_gives_nullable_integers_their_dtype_if_every_result_is_nan():
    frame = sample().assign(n=pd.array([0] * ROWS, "Int64"))
    with gpuops.options(fallback="allow"), np.errstate(invalid="ignore"):
        check(lambda groups: groups["n"].agg(lambda s: s.sum() / s.sum()), frame)


def test_agg_does_not_narrow_to_integers_that_have_become_floats():
    def sizes(rows):
        return rows.assign(n=rows.small.shift()).groupby("k")["n"].agg(lambda s: s.size)

    with gpuops.options(fallback="allow"):
        assert_same(sizes(sample().gpu.lazy()).collect(), sizes(sample()))


@pytest.mark.parametrize("least", [0, 100])
def test_apply_is_not_called_without_rows(least):
    def copied(rows):
        groups = rows[rows.w > least].groupby("w", group_keys=False)
        return groups.apply(lambda g: g.assign(z=g.x)[["z", "x"]])

    with gpuops.options(fallback="allow" if least else "error"):
        assert_same(copied(sample().gpu.lazy()).collect(), copied(sample()))


def test_transform_may_give_a_mask_a_whole_frame():
    frame = sample().assign(x=np.arange(ROWS) % 3)
    frame.loc[frame.k == "a", ["x", "w"]] = 1
    with gpuops.options(fallback="allow"):
        check(lambda groups: groups[["x", "w"]].transform(lambda s: s - len(s[s > 0])), frame)


def test_a_pipeline_keeps_the_variables_of_the_moment_and_can_be_pickled():
    frame, factor = sample(), 2
    rows = frame.gpu.lazy().merge(pd.DataFrame({"w": [1, 2, 3], "n": [4, 5, 6]}), how="left")
    plan = rows.groupby("k").agg(total=("n", lambda s: np.sum(s) * factor))
    factor = 3  # The merge leaves gaps, so the steps are planned again after this.
    want = rows.collect().groupby("k").agg(total=("n", "sum")) * 2
    for each in pickle.loads(pickle.dumps(plan)), plan:
        assert_same(each.collect(), want)


@pytest.mark.host_only
def test_a_function_takes_no_more_steps_than_the_same_written_out(capsys):
    rows = sample().assign(k=lambda frame: frame.w).gpu.lazy()
    groups = rows.groupby("k")["x"]
    counts = []
    for plan in (
        groups.transform(z_score),
        (rows.x - groups.transform("mean")) / groups.transform("std"),
    ):
        plan.explain()
        counts.append(capsys.readouterr().out.lower().count("aggregate"))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize("labels", [range(ROWS), range(5, 5 + 3 * ROWS, 3)])
@pytest.mark.parametrize(
    "call",
    [
        lambda groups: groups["x"].apply(lambda s: s.tail(2)),
        lambda groups: groups["x"].nlargest(2),
        lambda groups: groups["x"].rolling(2).max(),
    ],
)
def test_dropped_rows_leave_no_labels_behind(call, labels):
    frame = sample().set_axis(labels)
    got, want = call(frame.gpu.groupby("k")), call(frame.groupby("k"))
    assert_same(got, want)
    assert got.index.levshape == want.index.levshape
    assert_same(got.unstack(), want.unstack())

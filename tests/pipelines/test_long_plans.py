"""Pipelines of thousands of steps. Work is counted in calls, which no other process can disturb."""

import cProfile
import pstats

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.execute import collect
from tests.pipelines.chains import assert_chain_agrees, counting, ordered, plan_lines

pytestmark = pytest.mark.host_only
KEYS = pd.DataFrame({"k": np.arange(7), "w": np.arange(7)})
STEPS = {
    "assign": lambda q, at: q.assign(x=q.x + 1),
    "filter": lambda q, at: q[q.x != -at],
    "both": lambda q, at: q.assign(x=q.x + q.k).query("x > -1"),
    "sort": lambda q, at: ordered(q, "kx"[at % 2]),
    "merge": lambda q, at: q.merge(KEYS, on="k").drop(columns="w"),
    "groupby": lambda q, at: q.groupby("k", as_index=False).x.max(),
    "having": lambda q, at: (
        q.groupby("k", as_index=False).x.max().query("k > -1").reset_index(drop=True)
    ),
    "window": lambda q, at: q.assign(x=q.groupby("k").x.transform("max")),
    "subquery": lambda q, at: q[q.x >= q.x.min()],
}


def frame():
    return pd.DataFrame({"k": np.arange(50) % 7, "x": np.arange(50.0)})


def repeated(step, times):
    def chain(q):
        for at in range(times):
            q = step(q, at)
        return q

    return chain


@pytest.mark.parametrize("step", STEPS)
def test_planning_is_linear_in_the_steps(step):
    def calls(times):
        with cProfile.Profile() as profile:
            plan_lines(repeated(STEPS[step], times)(frame().gpu.lazy()))
        return pstats.Stats(profile).total_calls

    assert calls(160) < 4.6 * calls(40)


def test_few_runs_find_an_early_step_that_its_values_send_to_pandas(monkeypatch):
    def chain(q):
        return repeated(STEPS["assign"], 100)(q.assign(x=q.k % q.k))

    with gpuops.options(fallback="allow"), counting(monkeypatch, collect, "run") as runs:
        assert_chain_agrees(frame(), chain)
    assert len(runs) < 20


def test_one_run_finds_the_gaps_of_many_left_merges(monkeypatch):
    def chain(q):
        for at in range(6):
            q = q.merge(KEYS.head(at + 1).rename(columns={"w": f"w{at}"}), on="k", how="left")
        return sum(q[f"w{at}"].fillna(0) for at in range(6))

    with counting(monkeypatch, collect, "run") as runs:
        assert_chain_agrees(frame(), chain)
    assert len(runs) == 2


@pytest.mark.parametrize("step", ["both", "subquery"])
def test_a_plan_may_be_deeper_than_the_stack(step):
    assert_chain_agrees(frame(), repeated(STEPS[step], 1000))

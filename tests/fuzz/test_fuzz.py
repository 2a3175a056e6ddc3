import numpy as np
import pandas as pd
import pytest

import gpuops
from tests.fuzz import cases, steps
from tests.fuzz.chains import Chain


def run(family, backend, count):
    with gpuops.profile() as profile:
        for number in range(count):
            cases.run(family, number, "cpu" if backend == "cpu" else "cuda", most_rows=5000)
    return profile.calls


@pytest.mark.parametrize("family", [x for x in cases.FAMILIES if x != "large"])
def test_first_cases_agree_and_run_natively(backend, family):
    calls = run(family, backend, count=5)
    assert sum(call.where in ("cpu", "cuda") for call in calls) > len(calls) / 2


def test_default_options_agree_above_the_thresholds(backend):
    story = cases.run("large", 0, "cpu" if backend == "cpu" else "cuda", most_rows=150_000)
    assert "backend=auto" in story


@pytest.mark.host_only
def test_a_case_repeats_from_its_number():
    stories = [cases.run("scans", number, "cpu", most_rows=5000) for number in (0, 1, 0)]
    assert stories[0] == stories[2] != stories[1]


@pytest.mark.host_only
def test_a_wrong_answer_is_found(monkeypatch):
    monkeypatch.setattr(pd.DataFrame, "gpu", property(lambda frame: frame[::-1]))
    with pytest.raises(cases.MismatchError):
        run("eager", "cpu", count=5)


@pytest.mark.host_only
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "sem", "cumsum"])
def test_only_rounding_is_let_through(name, dtype):
    """The first group's huge values give no leeway to the second."""
    frame = pd.DataFrame({"k": [0, 1, 0, 1, 1], "x": dtype([1e9, 0.1, -1e8, 0.7, 2.3])})
    step = steps.call("groupby", ["k"]).then("__getitem__", "x").then(name)
    chain = Chain(frame).add(step.computing([name], frame.x))

    def off_by(last_places):
        got = chain.want.copy()
        got.iloc[-1] += last_places * np.spacing(dtype(got.iloc[-1]))
        return got

    for sign in 1, -1:
        chain.check(off_by(sign))
        with pytest.raises(AssertionError, match="the exact answer lies between"):
            chain.check(off_by(sign * 1000))


@pytest.mark.host_only
def test_a_call_that_crashes_pandas_is_still_checked():
    frame = pd.DataFrame({"k": [np.nan, np.nan], "x": [1.0, 2.0]})
    step = steps.call("groupby", ["k"]).then("__getitem__", ["x"]).then("transform", "median")
    chain = Chain(frame).add(step.computing(["median"], frame[["x"]]))
    chain.check(frame[["x"]] * np.nan)
    with pytest.raises(AssertionError):
        chain.check(frame[["x"]])


@pytest.mark.host_only
def test_members_are_not_told_apart_by_identity():
    def row():
        return pd.Series([np.float64("nan"), pd.NA], dtype=object)

    class Dice:
        def options(self, **_):
            return {}

        def pick(self, choices):
            return next(each for each in choices if each.calls[0][0] == "isin")

    step = steps._whole(Dice(), drawn_for := row())
    assert step(drawn_for).equals(step(row()))

"""With default options, pandas does a pipeline's quick steps as they are written."""

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors.pandas.pipelines.steps import history
from gpuops.runtime import trace
from tests.accessors.peer import assert_same
from tests.pipelines.chains import assert_chain_agrees, ordered, orders, shops
from tests.pipelines.test_steps import CHAINS

pytestmark = pytest.mark.host_only


@pytest.fixture(autouse=True)
def defaults(backend):
    with gpuops.options(backend="auto", fallback="allow"):
        yield


@pytest.mark.parametrize("name", CHAINS)
def test_small_chain_runs_in_pandas_alone(name):
    with trace.recording() as recorded:
        assert_chain_agrees(orders(), CHAINS[name])
    assert {each.where for each in recorded.decisions} <= {"pandas"}


@pytest.mark.parametrize("name", sorted(CHAINS.keys() - {"no step", "rename and drop"}))
def test_options_at_the_time_of_collecting_count(name):
    def natively(plan):
        with gpuops.options(backend="cpu", fallback="error"), trace.recording() as recorded:
            result = plan.collect()
        assert {each.where for each in recorded.decisions} == {"cpu"}
        return pd.Series([result]) if np.ndim(result) == 0 else result

    want = CHAINS[name](orders())
    want = pd.Series([want]) if np.ndim(want) == 0 else want
    assert_same(natively(CHAINS[name](orders().gpu.lazy())), want, rtol=1e-12)


def test_explain_shows_the_steps_that_pandas_has_run(capsys):
    places = shops().gpu.lazy().query("floors < 4")
    ordered(orders().gpu.lazy().merge(places, on="shop"), "price").head(3).explain()
    text = capsys.readouterr().out
    assert all(part in text for part in ("Top 3", "floors < 4", "pandas runs these steps"))


def test_plan_starts_where_a_step_is_worth_planning(capsys):
    frame = pd.DataFrame({"a": np.random.default_rng(0).random(200_000), "b": 1})
    plan = ordered(frame.gpu.lazy().rename(columns={"a": "c"}), "c").head(3)
    with trace.recording() as recorded:
        assert_same(plan.collect(), frame.rename(columns={"a": "c"}).nsmallest(3, "c"))
    assert "pandas" not in {each.where for each in recorded.decisions}
    plan.explain()
    assert "DataFrame.rename" in capsys.readouterr().out


def test_results_and_steps_that_write_leave_the_pipeline_as_it_was():
    plan = orders().gpu.lazy().query("shop > 3")
    result = plan.collect()
    result.iloc[:, 0] = -1
    plan.copy().pop("price")
    plan.shop.unique().collect()[:] = -1
    assert_same(plan.collect(), orders().query("shop > 3"))


def test_fault_in_the_values_is_raised_when_they_are_collected():
    plan = orders().gpu.lazy().astype({"price": "int64"})
    with pytest.raises(pd.errors.IntCastingNaNError):
        plan.collect()


def test_filter_takes_a_mask_in_any_form():
    plan, want = orders().gpu.lazy(), orders().query("shop > 5")
    for mask in orders().shop > 5, plan.shop > 5, pd.col("shop") > 5, lambda rows: rows.shop.gt(5):
        assert_same(plan.filter(mask).collect(), want)


def test_function_is_called_once(capsys):
    calls = []
    plan = orders().gpu.lazy().sort_values("shop", key=lambda shop: calls.append(1) or -shop)
    plan.explain()
    assert (plan.collect().shop.iloc[0], calls) == (11, [1])


def test_long_chain_remembers_only_its_last_steps():
    def chain(q):
        for _ in range(200):
            q = q.assign(shop=q.shop + 1)
        return q

    assert len(history(chain(orders().gpu.lazy())._now.step)) < 100
    assert_chain_agrees(orders(), chain)

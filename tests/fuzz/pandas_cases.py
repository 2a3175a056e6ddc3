"""A chain of calls on a frame: one by one through `.gpu`, or as a pipeline."""

import numpy as np
import pandas as pd
import pyarrow as pa

import gpuops
from gpuops.runtime import options
from gpuops.runtime.launch import driver
from tests.accessors.peer import Plain
from tests.fuzz import differences, frames, rounding, steps
from tests.fuzz.equality import assert_same
from tests.fuzz.outcomes import assert_same_outcome, outcome


def eager(dice, story):
    obj = frames.frame(dice, dice.size())
    for _ in range(dice.between(2, 6)):
        step = _draw(dice, obj, is_lazy=False)
        story[:] = [steps.brief(obj), ".gpu", step]
        before, want = obj.copy(), outcome(step, _Pandas(obj))
        if step.calls[0][0] != "__getitem__" and not differences.is_accident(want):
            assert_same_outcome(outcome(step, obj.gpu), want, _comparison([step]))
            assert_same(obj, before)
        if _can_go_on(want) and (dice.chance() or step.calls[0][0] == "__getitem__"):
            obj = want


def lazy(dice, story):
    start = want = frames.frame(dice, dice.size())
    before, chain, plan, source = start.copy(), [], start.gpu.lazy(), ".gpu.lazy()"
    if dice.chance(0.3) and not any(isinstance(x, pd.ArrowDtype) for x in start.dtypes):
        # A column of only None has the null type, which a scan keeps in Arrow.
        table = pa.Table.from_pandas(
            start.astype(dict.fromkeys(start.select_dtypes(object), "str"))
        )
        want, plan, source = table.to_pandas(), gpuops.accessors.scan(table), " scanned"
    limit = dice.pick([None, 100_000, 400_000]) if options.backend() == "cuda" else None
    story += [f"limit={limit} " * bool(limit), steps.brief(start), source]
    for _ in range(dice.between(1, 5)):
        step = _draw(dice, want, is_lazy=True)
        result = outcome(step, _Pandas(want))
        if differences.is_accident(result) or (isinstance(result, Exception) and dice.chance(0.8)):
            continue
        chain.append(step)
        story.append(step)
        want = result
        # A later step would turn a last digit into another order or other groups.
        if not _can_go_on(want) or any(map(rounding.rounds, step.computes)):
            break
    persisted = dice.between(0, 3 * len(chain))
    story.append(f" persisted before step {persisted}" * (persisted < len(chain)))

    def run(plan):
        for at, step in enumerate(chain):
            plan = step(plan.persist() if at == persisted else plan)
        return plan.collect()

    with gpuops.options(device_memory_limit=limit and limit + driver.current_gpu().used_bytes()):
        got = outcome(run, plan)
    assert_same_outcome(got, want, _comparison(chain))
    assert_same(start, before)


class _Pandas(Plain):
    def __getitem__(self, key):
        return self._obj[key]

    def argsort(self, kind):
        return self._obj.argsort(kind=kind)


def _can_go_on(result):
    if isinstance(result, pd.DataFrame):
        return result.columns.is_unique and result.shape[1] > 0 and len(result) < 500_000
    return isinstance(result, pd.Series)


def _draw(dice, obj, is_lazy):
    """A step that has one right answer, which pandas gives."""
    while True:
        step = steps.draw(dice, obj, is_lazy)
        is_open = any(rounding.may_overflow(*each) for each in _computed(step))
        if not is_open and not differences.apply_to(step, obj):
            return step


def _computed(step):
    """Each function that rounds, with each input as plain numbers."""
    for values in step.inputs:
        kind = values.dtype.kind
        if kind in "biuf":
            numbers = values.dropna().to_numpy(getattr(values.dtype, "numpy_dtype", None))
            yield from ((name, numbers) for name in step.computes if rounding.rounds(name))


def _comparison(chain):
    bounds = [rounding.tolerance(*each) for step in chain for each in _computed(step)]
    rtol, atol = np.max([(0, 0), *bounds], axis=0)
    computes = {name for step in chain for name in step.computes}
    # Which of two zeros is the least is open, and so is the sign of their sum.
    signed = not any(rounding.rounds(name) or name[-3:] in ("min", "max") for name in computes)
    in_floats = any(map(rounding.rounds, computes - {"sum", "cumsum"}))
    return lambda got, want: assert_same(got, want, rtol, atol, signed, in_floats)

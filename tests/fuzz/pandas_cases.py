"""A chain of calls on a frame: one by one through `.gpu`, or as a pipeline."""

import pickle

import pandas as pd
import pyarrow as pa

import gpuops
from gpuops.accessors import scan, scan_parquet
from tests.fuzz import frames, steps
from tests.fuzz.chains import Chain
from tests.fuzz.equality import assert_same
from tests.fuzz.outcomes import outcome


def eager(case):
    dice = case.dice
    obj = frames.frame(dice, dice.height())
    for _ in range(dice.between(2, 6)):
        step, before = steps.draw(dice, obj, is_lazy=False), obj.copy()
        case.story[:] = [steps.brief(obj), ".gpu", step]
        chain, only_selects = Chain(obj).add(step), step.calls[0][0] == "__getitem__"
        if not only_selects:
            chain.check(outcome(step, obj.gpu))
            assert_same(obj, before)
        if chain.can_go_on() and (dice.chance() or only_selects):
            obj = chain.want


def lazy(case):
    dice = case.dice
    start = frames.frame(dice, dice.height())
    before, limit = start.copy(), dice.pick([None, 100_000, 400_000])
    case.tell(steps.brief(start))
    plan, rows = source(case, start, dice.pick(["frame", "frame", "table"]))
    chain = Chain(rows).grow(dice, dice.between(1, 5))
    persisted = dice.between(0, 3 * len(chain.steps))

    def run(plan):
        for at, step in enumerate(chain.steps):
            plan = step(plan.persist() if at == persisted else plan)
        return plan.collect()

    case.tell(chain, f" persisted before step {persisted}" * (persisted < len(chain.steps)))
    case.tell(f" in {limit} bytes of GPU memory" * bool(limit and case.backend == "cuda"))
    with gpuops.options(device_memory_limit=limit):
        chain.check(outcome(run, plan))
    assert_same(start, before)


def pickled(case):
    """A pipeline is pickled after any of its steps. The copy goes on, and so does the original."""
    dice = case.dice
    start = frames.frame(dice, dice.height())
    case.tell(steps.brief(start))
    plan, rows = source(case, start, dice.pick(["frame", "file"]))
    chain = Chain(rows).grow(dice, dice.between(1, 4))
    cut = dice.between(0, len(chain.steps))
    case.tell(chain, f" pickled after {cut} steps")

    def run(plan, copy):
        for step in chain.steps[:cut]:
            plan = step(plan)
        plan = copy(plan)
        for step in chain.steps[cut:]:
            plan = step(plan)
        return plan.collect()

    def original(plan):
        pickle.dumps(plan)
        return plan

    chain.check(outcome(run, plan, lambda plan: pickle.loads(pickle.dumps(plan))))
    chain.check(outcome(run, plan, original))


def source(case, frame, kind):
    """A pipeline from a "frame", a "table" or a "file", and its rows as pandas has them."""
    if kind == "frame" or any(isinstance(x, pd.ArrowDtype) for x in frame.dtypes):
        case.tell(".gpu.lazy()")
        return frame.gpu.lazy(), frame
    case.tell(f" scanned as a {kind}")
    # A scan keeps in Arrow what pandas has as Python objects. The family "scans" covers those.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(object), "str"))
    if kind == "table":
        table = pa.Table.from_pandas(frame)
        return scan(table), table.to_pandas()
    path = case.new_path()
    frame.to_parquet(path, row_group_size=len(frame) // case.dice.between(1, 6) + 1)
    return scan_parquet(path), pd.read_parquet(path)

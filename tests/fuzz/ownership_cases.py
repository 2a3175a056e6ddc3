"""Writes to results and to sources. Each must succeed, and none may show anywhere else."""

import contextlib
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.fuzz import frames, pandas_cases, steps
from tests.fuzz.chains import Chain
from tests.fuzz.equality import assert_same
from tests.fuzz.outcomes import outcome

_WRITTEN_IN_PLACE = ["category", "category", "Int64", "boolean", "zoned", "period", "object"]
_SAME_BYTES = {"int64": "Int64", "float64": "Float64", "bool": "boolean"}
_SAME_BYTES |= {masked: plain for plain, masked in _SAME_BYTES.items()}


def ownership(case):
    dice = case.dice
    frame = frames.frame(dice, dice.height())
    for label in "fg":
        frame[label] = frames.column(dice, dice.pick(_WRITTEN_IN_PLACE), len(frame)).array
    case.tell(steps.brief(frame))
    way = dice.pick(["call", "call", "frame", "frame", "persisted", "persisted", "table", "file"])
    scanned = None
    if way in ("table", "file"):
        scanned, frame = pandas_cases.source(case, _snapshot(frame), way)
    else:
        case.tell(".gpu", ".lazy()" * (way != "call"), ".persist()" * (way == "persisted"))
    chain, is_lazy = Chain(frame), way != "call"
    for _ in range(dice.between(1, 3) if is_lazy else 1):
        if chain.can_go_on():
            draw = _sharing_step if dice.chance() else steps.draw
            chain.add_if_valid(draw(dice, chain.want, is_lazy))
    case.tell(chain)
    if isinstance(chain.want, pd.DataFrame | pd.Series | np.ndarray) and chain.steps:
        _check(chain, frame, way, scanned)


def _sharing_step(dice, obj, is_lazy):
    """A step that leaves values as they are, and so has the most to share."""
    choices = [
        steps.call("filter", np.ones(len(obj), bool)),
        steps.call("sort_index", kind="stable"),
    ]
    if is_lazy:
        choices += [steps.call("head", len(obj)), steps.call("reset_index"), steps.call("copy")]
    if obj.ndim == 1:
        return dice.pick(choices)
    choices += [
        steps.call("query", "row >= 0"),
        steps.call("sort_values", "row", kind="stable"),
        steps.call("drop_duplicates", "row"),
        steps.call("merge", pd.DataFrame({"row": [1], "w": [2]}), "left", on="row"),
    ]
    if is_lazy:
        label = dice.pick(obj)
        choices += [steps.call("assign", twin=pd.col(label)), steps.call("__getitem__", label)]
        column = pd.col(label)
        same = [column.notna(), column.where(pd.col("row") >= 0), column.fillna(column)]
        choices += [steps.call("assign", twin=each) for each in same]
        casts = {label: _SAME_BYTES.get(str(dtype)) for label, dtype in obj.dtypes.items()}
        choices += [steps.call("astype", {x: cast for x, cast in casts.items() if cast})] * 3
    return dice.pick(choices)


def _check(chain, frame, way, scanned):
    def start(source):
        """Return a function that gives the result, and the persisted frame if there is one."""
        if way == "call":
            only_selects = chain.steps[0].calls[0][0] == "__getitem__"
            return lambda: chain(source if only_selects else source.gpu), None
        plan = source.gpu.lazy() if scanned is None else scanned
        kept = plan.persist() if way == "persisted" else None
        return chain(plan if kept is None else kept).collect, kept

    def in_pandas(source):
        return lambda: chain.in_pandas(source), None

    # What pandas itself lets through is allowed.
    faults = _faults(start, frame, way != "call") - _faults(in_pandas, frame, False)
    assert not faults, "; ".join(sorted(faults))


def _faults(start, frame, is_pipeline):
    """Write to everything in turn, and list what else has changed."""
    source, faults = _snapshot(frame), set()
    run, kept = start(source)
    result, sibling = run(), run()
    watched = {"the source": lambda: source, "another result": lambda: sibling}
    watched |= {"a later result": run} | ({} if kept is None else {"the kept frame": kept.collect})

    def write(name, target, watched):
        before = {other: _snapshot(look()) for other, look in watched.items()}
        faults.update(f"{name}: {fault}" for fault in _scribble(target))
        for other, look in watched.items():
            if isinstance(outcome(assert_same, look(), before[other]), Exception):
                faults.add(f"a write to {name} changes {other}")

    write("a result", result, watched)
    if kept is not None:
        write("a collected frame", kept.collect(), watched)
    del watched["the source"]
    if not is_pipeline:
        del watched["a later result"]
    write("the source", source, watched)
    # Once nothing else refers to its memory, pandas writes to a result in place.
    write("a result whose source is gone", start(_snapshot(frame))[0](), {})
    return faults


def _snapshot(obj):
    """A copy that shares nothing, not even the Arrow buffers that `copy` would."""
    return pickle.loads(pickle.dumps(obj, protocol=4))


def _scribble(obj):
    """Change the first value of each column in place, and yield what goes wrong."""
    if isinstance(obj, np.ndarray):
        if not obj.flags.writeable:
            yield "the array is read-only"
            return
        obj[:] = obj[::-1].copy()
        return
    obj.attrs["scribbled"] = True
    for at in range(pd.DataFrame(obj).shape[1] if len(obj) else 0):
        others = _snapshot(pd.DataFrame(obj))
        value = _another_value(others.iloc[:, at])
        try:
            obj.iloc[(0, at) if obj.ndim == 2 else 0] = value
        except (ValueError, TypeError, pa.ArrowException) as error:
            yield f"column {at} refuses a write with {type(error).__name__}"
            continue
        rest = [each for each in range(others.shape[1]) if each != at]
        both = (pd.DataFrame(x).iloc[:, rest] for x in (_snapshot(obj), others))
        if isinstance(outcome(assert_same, *both), Exception):
            yield f"a write to column {at} changes another column"


def _another_value(values):
    first = values.iloc[0]
    if values.dtype.kind == "b":
        return pd.isna(first) or not first
    if values.dtype.kind in "iuf":
        return 77 if pd.isna(first) or first != 77 else 78
    with contextlib.suppress(IndexError, TypeError, ValueError):
        return values.dropna().iloc[0] if pd.isna(first) else None
    return None

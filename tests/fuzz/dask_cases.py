"""Calls on a Dask collection, against pandas on the whole frame."""

import contextlib
import itertools

import dask
import dask.dataframe as dd
import numpy as np

import gpuops
import gpuops.accessors.dask
from gpuops.accessors.pandas.frames import quirks
from tests.fuzz import frames, queries, steps
from tests.fuzz.chains import Chain
from tests.fuzz.outcomes import outcome

_WHOLE_COLUMNS = ["{0} == {0}.max()", "{0} > {0}.median()", "{0} != {0}.shift(1)", "{0}.rank() < 4"]
_REDUCTIONS = ["count", "size", "first", "last", "min", "max", "sum", "prod", "mean", "var", "std"]
_REDUCTIONS += ["median", "nunique", "idxmin", "idxmax"]


def partitioned(case):
    """A call may be refused. Otherwise Dask would run it, whose answers are not pandas'."""
    config = {"scheduler": "synchronous", "dataframe.convert-string": case.dice.chance(0.3)}
    with (
        dask.config.set(config),
        gpuops.options(fallback="error"),
        contextlib.suppress(gpuops.UnsupportedError),
    ):
        dice, parts = case.dice, _partitions(case)
        calls = [_sort, _sort, _one_step, _one_step, _group, _group, _merge, _merge]
        is_mixed, (collection, frame) = _leave_a_gap(case, parts), _joined(parts)
        if not is_mixed:  # A query computes in each partition's own dtypes.
            calls += [_query, _query, _filter]
            if dice.chance(0.3):  # to leave partitions short or empty
                text = f"row {dice.pick('<>')} {dice.between(0, len(frame))}"
                case.tell(f".gpu.query('{text}')")
                collection, frame = collection.gpu.query(text), frame.query(text)
        dice.pick(calls)(case, collection, frame)


def _partitions(case):
    """Uneven parts of a frame, without the labels and attrs that Dask does not keep."""
    dice = case.dice
    frame = frames.frame(dice, dice.height())
    if frame.index.nlevels > 1 or frame.index.hasnans or hasattr(frame.index, "freq"):
        frame = frame.reset_index(drop=True)
    frame.attrs = {}
    cuts = np.sort(dice.random.integers(len(frame) + 1, size=dice.pick([0, 1, 2, 4])))
    parts = [frame.iloc[a:b] for a, b in itertools.pairwise([0, *cuts, len(frame)])]
    case.tell(steps.brief(frame), f" in partitions of {[len(part) for part in parts]}")
    return parts


def _leave_a_gap(case, parts):
    """Maybe turn one partition's integers into floats, as a null in one file does."""
    last = parts[-1]
    integers = [label for label in last if last[label].dtype in ("int8", "uint16", "int32")]
    if len(parts) == 1 or last.empty or not integers or case.dice.chance():
        return False
    label = case.dice.pick(integers)
    case.tell(f", the last with a gap in {label},")
    parts[-1] = last.assign(**{label: last[label].astype(float).mask(last.row == last.row.min())})
    return True


def _joined(parts):
    """The collection, and the whole frame as Dask computes it."""
    meta, numbers = parts[0].iloc[:0], range(len(parts))
    collection = dd.from_map(lambda at: parts[at], numbers, meta=meta, enforce_metadata=False)
    return collection, collection.compute()


def _check(case, chain, compute):
    case.tell(".gpu", chain)
    got = outcome(compute)
    if isinstance(got, gpuops.UnsupportedError):
        raise got
    chain.check(got)


def _check_step(case, collection, frame, step):
    _check(case, Chain(frame).add(step), lambda: step(collection.gpu).compute())


def _query(case, collection, frame):
    """The variables change after the call is written."""
    dice, variables = case.dice, {}
    text = queries.condition(dice, frame, variables)
    if dice.chance(0.2):
        text = dice.pick(_WHOLE_COLUMNS).format(dice.pick(queries.names(frame, "iu") or ["row"]))

    def compute():
        copies = {name: x.copy() if isinstance(x, list) else x for name, x in variables.items()}
        result = collection.gpu.query(text, local_dict=copies)
        for each in [*(x for x in copies.values() if isinstance(x, list)), copies]:
            each.clear()
        return result.compute()

    step = steps.call("query", text, local_dict=variables)
    chain, got = Chain(frame).add(step), outcome(compute)
    if isinstance(chain.want, Exception) and type(got) is not type(chain.want):
        # Text with two faults may meet only the later one in some partition.
        own = (outcome(step.in_pandas, part.compute()) for part in collection.partitions)
        faults = (each for each in own if isinstance(each, Exception))
        chain.want = next((each for each in faults if type(each) is type(got)), chain.want)
    _check(case, chain, lambda: got)


def _filter(case, collection, frame):
    step = case.dice.between(2, 5)
    chain = Chain(frame).add(steps.call("filter", frame.row % step > 0))
    _check(case, chain, lambda: collection.gpu.filter(collection.row % step > 0).compute())


def _sort(case, collection, frame):
    dice = case.dice
    by = dice.some(frame)
    options = dice.options(ascending=[False, [dice.chance() for _ in by]], na_position=["first"])
    chain = Chain(frame).add(steps.call("sort_values", by, kind="stable", **options))
    end, count = dice.pick(["head", "tail", None]), dice.pick([1, 3, 40])
    end = end if chain.can_go_on() else None
    if end:
        chain.add(steps.call(end, count))

    def compute():
        result = collection.gpu.sort_values(by, **options)
        return getattr(result, end)(count) if end else result.compute()

    _check(case, chain, compute)


def _one_step(case, collection, frame):
    dice, labels = case.dice, case.dice.some(frame, 2)
    choices = [
        steps.call(dice.pick(["nlargest", "nsmallest"]), dice.pick([1, 3, 50]), labels),
        steps.call("drop_duplicates", labels, **dice.options(keep=["last", False])),
        steps.call("drop_duplicates", labels, ignore_index=True),
        steps.call("value_counts", labels, **dice.options(dropna=[False], ascending=[True])),
    ]
    step, keys = dice.pick(choices), frame[labels]
    is_mixed = len({each == "category" for each in keys.dtypes}) > 1 and keys.isna().any(axis=None)
    if step is choices[-1] and is_mixed and quirks.counts_rows_with_missing_keys():
        # pandas 3.0 gives a dropped row's place to some other group, so compare by labels.
        chain, in_order = Chain(frame).add(step), steps.call("sort_index")
        if chain.can_go_on():
            _check(case, chain.add(in_order), lambda: in_order(step(collection.gpu).compute()))
            return
    _check_step(case, collection, frame, step)


def _group(case, collection, frame):
    dice = case.dice
    by = dice.some(frame.columns[:-1], 2)
    rest = [label for label in frame if label not in by]
    step = steps.call("groupby", by, **dice.options(sort=[False], dropna=[False], as_index=[False]))
    pairs = [(dice.pick(rest), name) for name in dice.some(_REDUCTIONS)]
    if dice.chance():
        step = step.then("agg", **{f"{name}_": (label, name) for label, name in pairs})
    else:
        del pairs[1:]
        step = step.then("__getitem__", pairs[0][0]).then(pairs[0][1])
    step = step.computing([name for _, name in pairs], frame[[label for label, _ in pairs]])
    _check_step(case, collection, frame, step)


def _merge(case, collection, frame):
    """The order of a shuffled merge is not pandas', so both results are sorted."""
    dice, on = case.dice, case.dice.some(frame, 2)
    rows = dice.random.integers(len(frame) or 1, size=min(dice.size(), len(frame), 300))
    right = frame[on].take(rows).reset_index(drop=True)
    if len(frame) * len(right) > 200_000:
        right = right.drop_duplicates(on)
    if right[on[0]].dtype in ("int8", "uint16", "int32", "float32") and dice.chance():
        right = right.astype({on[0]: dice.pick(["float64", "Float64"])})
    elif right[on[0]].dtype in ("M8[s]", "timestamp[ms][pyarrow]") and dice.chance():
        right[on[0]] = right[on[0]].dt.as_unit("ns")
    right["partner"] = np.arange(len(right))
    how = dice.pick(["inner", "inner", "left", "right", "outer", "left_anti"])
    other = dd.from_pandas(right, npartitions=dice.between(1, 3), sort=False)
    right, is_pandas = other.compute(), dice.chance(0.3)
    case.tell(f" with {'a frame' if is_pandas else f'{other.npartitions} partitions'} on the right")
    chain = Chain(frame).add(steps.call("merge", right, how, on=on))
    in_order = steps.call("sort_values", ["row", "partner"], ignore_index=True)
    if chain.can_go_on():
        chain.add(in_order)

    def compute():
        return in_order(
            collection.gpu.merge(right if is_pandas else other, how=how, on=on).compute()
        )

    _check(case, chain, compute)

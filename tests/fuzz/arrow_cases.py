"""One Arrow function, against pyarrow's."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuops.accessors import compute as gc
from tests.fuzz import arrays, rounding
from tests.fuzz.outcomes import assert_same_outcome, outcome

_KEYS = [*arrays.FLAT, arrays.DICTIONARY]
_ANY = [*_KEYS, *arrays.NESTED]
_ORDERS, _PLACES = ["ascending", "descending"], ["at_start", "at_end"]
_LENIENCY = {"skip_nulls": [False], "min_count": [0, 3]}
_MODES = {"mode": ["only_null", "all"]}
_WAYS = ["linear", "lower", "higher", "nearest", "midpoint"]
# The types and the options of each function of one array.
_UNARY = {
    "array_sort_indices": (_KEYS, {"order": _ORDERS, "null_placement": _PLACES}),
    "rank": (arrays.FLAT, {"sort_keys": _ORDERS, "tiebreaker": ["min", "max", "dense"]}),
    "drop_null": (_ANY, {}),
    "indices_nonzero": ([*arrays.NUMBERS, pa.bool_()], {}),
    "unique": (_KEYS, {}),
    "value_counts": (_KEYS, {}),
    "dictionary_encode": (arrays.FLAT, {"null_encoding": ["encode"]}),
    "run_end_encode": (arrays.FLAT, {"run_end_type": [pa.int16(), pa.int64()]}),
    "count": (_ANY, _MODES),
    "count_distinct": (arrays.FLAT, _MODES),
    "quantile": (arrays.NUMBERS, {"q": [0, [0.3, 1, 0.5]], "interpolation": _WAYS, **_LENIENCY}),
    **dict.fromkeys(["min", "max", "min_max"], (arrays.FLAT, _LENIENCY)),
    **dict.fromkeys(["sum", "mean"], ([*arrays.NUMBERS, *arrays.DECIMALS, pa.bool_()], _LENIENCY)),
    **dict.fromkeys(["variance", "stddev"], (arrays.NUMBERS, {"ddof": [1, 2], **_LENIENCY})),
    **dict.fromkeys(
        ["cumulative_sum", "cumulative_min", "cumulative_max"],
        (arrays.NUMBERS, {"start": [5], "skip_nulls": [True]}),
    ),
}
_AGGREGATES = {
    **dict.fromkeys(
        ["sum", "product", "mean", "min", "max", "min_max", "first", "last", "any", "all"],
        (pc.ScalarAggregateOptions, _LENIENCY),
    ),
    **dict.fromkeys(["variance", "stddev"], (pc.VarianceOptions, {"ddof": [1], **_LENIENCY})),
    **dict.fromkeys(["count", "count_distinct"], (pc.CountOptions, _MODES)),
    "list": (lambda: None, {}),
}


def arrow(case):
    makers = [_unary] * 5 + [_sort, _sort, _select, _select, _lookup, _group, _group, _group, _join]
    case.dice.pick(makers)(case, case.dice, case.dice.height())


def _table(dice, size, keys):
    kinds = [*keys, dice.pick(_ANY)]
    return pa.table({f"c{at}": arrays.column(dice, kind, size) for at, kind in enumerate(kinds)})


def _brief(value):
    if isinstance(value, pa.Table):
        return f"<{len(value)} rows of {', '.join(map(str, value.schema.types))}>"
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return f"<{type(value).__name__} of {len(value)} {value.type}>"
    return repr(value)


def _tell(case, name, *args, **kwargs):
    words = [*map(_brief, args), *(f"{key}={each}" for key, each in kwargs.items())]
    case.tell(f"{name}({', '.join(words)}) ")


def _check(case, name, *args, **kwargs):
    _tell(case, name, *args, **kwargs)
    got, want = (outcome(lambda m: getattr(m, name)(*args, **kwargs), each) for each in (gc, pc))

    def judge(row, got, want):
        values = _numbers(args[0][: row + 1] if name == "cumulative_sum" else args[0])
        if "start" in kwargs:
            values = np.append(values, values.dtype.type(kwargs["start"]))
        rounding.assert_right(name, got, want, [values], kwargs.get("ddof", 0))

    assert_same_outcome(got, want, lambda got, want: assert_equal(got, want, name, judge))


def _numbers(values):
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.float64())
    return np.asarray(values.drop_null())


def _unary(case, dice, size):
    name = dice.pick(_UNARY)
    kinds, options = _UNARY[name]
    values = arrays.column(dice, dice.pick(kinds), size)
    _check(case, name, values, **dice.options(**options))


def _sort(case, dice, size):
    table = _table(dice, size, dice.some(arrays.FLAT))
    keys = [(name, dice.pick(_ORDERS), dice.pick(_PLACES)) for name in table.column_names[:-1]]
    _check(case, "sort_indices", table, keys)
    assert_equal(gc.sort_by(table, keys), table.sort_by(keys))
    count = dice.pick([0, 1, 5, 100, size + 1])
    _tell(case, "select_k_unstable", k=count)
    rows = gc.select_k_unstable(table, count, keys)
    if case.backend == "auto":  # pyarrow may have run it, and chosen among ties.
        ranks = _dense_ranks(table, keys)
        assert len(pc.unique(rows)) == len(rows)
        assert ranks[rows.to_numpy()].tolist() == np.sort(ranks)[:count].tolist()
    else:
        assert_equal(rows, pc.sort_indices(table, keys)[:count])


def _dense_ranks(table, keys):
    """Number the rows so that those tie which a sort does not tell apart."""
    numbered = table.append_column("place", pa.array(np.arange(len(table))))
    up, down = (
        pc.sort_indices(numbered, [*keys, ("place", order, "at_end")]).to_numpy()
        for order in _ORDERS
    )
    # A run of ties is reversed in place, so it starts where the rows so far are the same set.
    ends = np.cumsum(up) == np.cumsum(down)
    ranks = np.empty(len(table), np.int64)
    ranks[up] = np.cumsum(ends) - ends
    return ranks


def _select(case, dice, size):
    values = arrays.column(dice, dice.pick(_ANY), size)
    values = _table(dice, size, dice.some(_ANY)) if dice.chance(0.3) else values
    if dice.chance():
        mask = arrays.column(dice, pa.bool_(), size)
        _check(case, "filter", values, mask, dice.pick(["drop", "emit_null"]))
    else:
        count = dice.size()
        rows = dice.random.integers(size + dice.chance(0.05) or 1, size=count)
        rows = pa.array(rows, dice.pick([pa.int32(), pa.uint64()]), mask=dice.gaps(count))
        _check(case, "take", values, rows)


def _lookup(case, dice, size):
    kind = dice.pick(arrays.FLAT)
    values = arrays.column(dice, kind, size)
    known = pa.chunked_array([arrays.array(dice, kind, dice.size()), pa.array(values[:3], kind)])
    _check(case, dice.pick(["is_in", "index_in"]), values, known, skip_nulls=dice.chance())


def _group(case, dice, size):
    table = _table(dice, size, dice.some(_KEYS))
    keys, asked, given = table.column_names[:-1], [], {}
    for at, name in enumerate(dice.some(_AGGREGATES)):
        kinds = [pa.bool_()] if name in ("any", "all") else arrays.FLAT
        values = arrays.column(dice, dice.pick(kinds if dice.chance() else arrays.NUMBERS), size)
        make, options = _AGGREGATES[name]
        table = table.append_column(f"v{at}", values)
        given[f"v{at}"] = dice.options(**options)
        asked.append((f"v{at}", name, make(**given[f"v{at}"])))
    _tell(case, "group_by", table, keys, asked)

    def by_first_row(asked):
        numbered = table.append_column("row", pa.array(np.arange(size)))
        groups = numbered.group_by(keys, use_threads=False).aggregate([*asked, ("row", "min")])
        return groups.sort_by("row_min").drop_columns("row_min")

    members = functools.cache(lambda: by_first_row([("row", "list")])["row_list"])

    def judge(label, name, group, got, want):
        values = _numbers(table[label].take(members()[group].values))
        rounding.assert_right(name, got, want, [values], given[label].get("ddof", 0))

    def assert_same(got, want):
        assert got.schema == want.schema, f"{got.schema} instead of {want.schema}"
        assert_equal(got.select(keys), want.select(keys))
        for label, name, _ in asked:
            both = got[f"{label}_{name}"], want[f"{label}_{name}"]
            assert_equal(*both, name, functools.partial(judge, label, name))

    got = outcome(lambda: gc.group_by(table, keys).aggregate(asked))
    assert_same_outcome(got, outcome(by_first_row, asked), assert_same)


def _join(case, dice, size):
    kinds, sides = dice.some(arrays.FLAT, 2), []
    for name, rows in ("left", size), ("right", min(dice.size(), 300_000 // (size + 1))):
        table = _table(dice, rows, [*kinds, dice.pick(arrays.FLAT)])
        table = table.remove_column(table.num_columns - 1)
        sides.append(table.append_column(name, pa.array(np.arange(rows))))
    keys = sides[0].column_names[: len(kinds)]
    hows = [f"{side} {how}" for side in ("left", "right") for how in ("outer", "semi", "anti")]
    arguments = (keys, None, dice.pick([*hows, "inner", "full outer"]), "_l", "_r", dice.chance())
    _tell(case, "join", *sides, *arguments)

    def joined(join):
        rows = join(*sides, *arguments)
        return rows.sort_by([(x, "ascending") for x in rows.column_names if x[0] != "c"])

    assert_same_outcome(outcome(joined, gc.join), outcome(joined, pa.Table.join), assert_equal)


def assert_equal(got, want, name="", judge=None):
    """Compare two results of the function `name`. `judge` checks a row whose floats differ."""
    assert type(got) is type(want), f"{type(got)} instead of {type(want)}"
    # pyarrow lets a sum or a product of decimals outgrow its precision.
    got.validate(full=not rounding.rounds(name))
    if isinstance(want, pa.Table):
        assert got.schema == want.schema, f"{got.schema} instead of {want.schema}"
        for ours, theirs in zip(got.columns, want.columns, strict=True):
            assert_equal(ours, theirs)
        return
    assert got.type == want.type, f"{got.type} instead of {want.type}"
    got, want = (pa.repeat(x, 1) if isinstance(x, pa.Scalar) else x for x in (got, want))
    if rounding.rounds(name) and pa.types.is_floating(want.type):
        np.testing.assert_array_equal(got.is_null(), want.is_null(), "nulls differ")
        ours, theirs = np.asarray(got, float), np.asarray(want, float)
        for row in rounding.suspects(ours, theirs):
            judge(row, float(ours[row]), float(theirs[row]))
    elif not got.equals(want) or "float" in str(want.type) or "double" in str(want.type):
        # As text, NaN equals NaN and the two zeros differ, except where either is the least.
        ours, theirs = ([repr(each) for each in x.to_pylist()] for x in (got, want))
        if name[-3:] in ("min", "max"):
            ours, theirs = ([_unsigned(each) for each in x] for x in (ours, theirs))
        np.testing.assert_array_equal(np.array(ours, object), np.array(theirs, object))


def _unsigned(text):
    return "0.0" if text == "-0.0" else text.replace("-0.0,", "0.0,").replace("-0.0}", "0.0}")

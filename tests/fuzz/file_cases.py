"""Scans of Parquet files against `pandas.read_parquet`, and copies against their source."""

import operator
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gpuops.accessors import scan_parquet
from tests.fuzz import arrow_cases, datasets, queries, steps, writers
from tests.fuzz.chains import Chain
from tests.fuzz.equality import assert_same_items
from tests.fuzz.outcomes import outcome

_COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
_FOLDER_NAMES = ["a", "b c", "é", "x/y", "../z", "k=v", "50%", "_u", ".v"]


def scans(case):
    """Filters on any column, and then maybe steps on those that are no Python objects."""
    dice, dataset = case.dice, datasets.draw(case)
    frame, options = dataset.frame, {}
    if dice.chance(0.15):
        options["columns"] = dice.some(frame, 4)
        frame = frame[options["columns"]]
    chain = Chain(frame)
    for _ in range(dice.between(0, 2)):
        chain.add_if_valid(_filter(dice, chain.want))
    plain = list(frame.drop(columns=_objects(frame)))
    has_steps = bool(plain) and dice.chance()
    if has_steps:
        chain.add(steps.call("__getitem__", plain)).grow(dice, dice.between(1, 3))
    case.tell(f"\nscan_parquet({options or ''})", chain)
    got = outcome(lambda: chain(scan_parquet(dataset.source, **options)).collect())
    chain.check(got if has_steps or isinstance(got, Exception) else _as_objects(got, chain.want))


def _filter(dice, frame):
    label, variables = dice.pick(frame), {}
    if dice.chance(0.4):
        text = queries.condition(dice, frame.drop(columns=_objects(frame)), variables)
        # Text without a column is no filter: pandas takes its value for the label of a row.
        text = text if {*re.findall(r"\w+", text)} & {*frame} else f"({text}) & (index == index)"
        return steps.call("query", text, local_dict=variables)
    column, held = pd.col(label), frame[label].dropna()
    tests = [column.isna(), column.notna()]
    if len(held) and not pd.api.types.is_list_like(held.iloc[0]):
        value = held.iloc[dice.between(0, len(held) - 1)]
        tests += [column.isin([value]), *(compare(column, value) for compare in _COMPARISONS)]
    return steps.call("__getitem__", dice.pick(tests))


def _objects(frame):
    return [label for label, dtype in frame.dtypes.items() if pd.api.types.is_object_dtype(dtype)]


def _as_objects(got, want):
    """Where pandas has Python objects, a scan has Arrow's types. The items must be the same."""
    assert list(got) == list(want), f"columns {list(got)} instead of {list(want)}"
    for label in _objects(want):
        assert_same_items(f"column {label}", got[label].tolist(), want[label].tolist())
        got[label] = pd.Series(want[label].to_numpy(), got.index, object)
    return got


def copies(case):
    """Columns that only pass through keep their type and every value."""
    dice, dataset = case.dice, datasets.draw(case)
    plan, frame = scan_parquet(dataset.source), dataset.frame
    table = dataset.table
    case.tell("\nscan_parquet()")
    for _ in range(dice.between(0, 2)):
        bound = dice.between(0, len(frame))
        step = dice.pick(
            [
                steps.call("query", f"row {dice.pick(['<', '>=', '// 3 * 3 == row >='])} {bound}"),
                steps.call("sort_values", "row", ascending=False),
                steps.call("head", bound),
                steps.call("__getitem__", list(dict.fromkeys([*dice.some(frame), "row"]))),
            ]
        )
        case.tell(step)
        plan, frame = step(plan), step(frame)
    rows = pd.Index(table["row"].to_numpy()).get_indexer(frame["row"])
    table = table.select(list(frame)).take(rows).replace_schema_metadata()
    dice.pick([_to_arrow, _to_file, _to_file, _to_partitions])(case, plan, table, frame)


def _to_arrow(case, plan, table, frame):
    case.tell(".to_arrow(index=False)")
    _assert_kept(plan.to_arrow(index=False), table)


def _to_file(case, plan, table, frame):
    options = case.dice.options(index=[True, False], compression=["zstd", None], engine=["pyarrow"])
    case.tell(f".to_parquet({options})")
    plan.to_parquet(path := case.new_path(), **options)
    _assert_kept(pq.read_table(path).select(table.column_names), _stored(case, table))
    again = scan_parquet(path).to_arrow(index=False)
    _assert_kept(again, pq.read_table(path).select(table.column_names))
    back = pd.read_parquet(path)
    frame = frame.reset_index(drop=True) if options.get("index") is False else frame
    assert back.attrs == frame.attrs, f"attrs {back.attrs} instead of {frame.attrs}"
    assert back.index.names == frame.index.names, f"the index is named {back.index.names}"
    assert_same_items("the index", back.index, frame.index)
    for label in frame:
        assert_same_items(f"pandas' column {label}", back[label].tolist(), frame[label].tolist())
    pq.write_table(table, reference := case.new_path())
    theirs = writers.rows_seen_by_others(reference)
    for reader, rows in writers.rows_seen_by_others(path).items():
        assert theirs[reader] in (None, rows), f"{reader} reads {rows} rows of {len(table)}"


def _to_partitions(case, plan, table, frame):
    names = case.dice.some(_FOLDER_NAMES)
    keys = case.dice.spread(np.array(names), len(table)).tolist()
    step = steps.call("assign", key=pd.array(keys, "str") if len(names) > 1 else names[0])
    case.tell(step, f".to_parquet(partition_cols=['key'], index=False) into {names}")
    path, before = case.new_path(), set(case.folder.iterdir())
    step(plan).to_parquet(path, partition_cols=["key"], index=False)
    assert set(case.folder.iterdir()) <= before | {path}, "a file lies outside the folder"
    if not keys:
        return
    want = _stored(case, table).append_column("key", [keys])
    for got in pq.read_table(path), scan_parquet(path).to_arrow(index=False):
        order = pd.Index(got["row"].to_numpy()).get_indexer(frame["row"])
        assert len(got) == len(want), f"{len(got)} rows instead of {len(want)}"
        got = got.set_column(got.num_columns - 1, "key", got["key"].cast(pa.string()))
        _assert_kept(got.take(order), want)


def _stored(case, table):
    """The table as it comes back from a file: Parquet has no dictionary of numbers, for one."""
    pq.write_table(table, path := case.new_path())
    return pq.read_table(path)


def _assert_kept(got, want):
    assert got.column_names == want.column_names, f"the columns are {got.column_names}"
    for name in want.column_names:
        ours, theirs = _meaning(got[name].type), _meaning(want[name].type)
        assert ours == theirs, f"column {name} is {got[name].type} instead of {want[name].type}"
        arrow_cases.assert_equal(got[name].cast(ours), want[name].cast(theirs))


def _meaning(kind):
    """A type without the details of its layout, which Parquet does not store."""
    if pa.types.is_dictionary(kind):
        return _meaning(kind.value_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_meaning(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _meaning(field.type)) for field in kind])
    if kind in (pa.string(), pa.string_view()):
        return pa.large_string()
    return pa.large_binary() if kind in (pa.binary(), pa.binary_view()) else kind

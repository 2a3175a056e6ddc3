"""Random Parquet data on disk: a file, a folder, partitions, or files whose columns changed."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.fuzz import frames, steps, writers
from tests.fuzz.outcomes import outcome

_WIDENINGS = [
    (pa.int8(), pa.int32()),
    (pa.int32(), pa.int64()),
    (pa.uint16(), pa.int64()),
    (pa.int32(), pa.float64()),
    (pa.float32(), pa.float64()),
    (pa.timestamp("ms"), pa.timestamp("ns")),
    (pa.decimal128(9, 2), pa.decimal128(30, 2)),
    (pa.string(), pa.large_string()),
    (pa.null(), pa.string()),
    (pa.null(), pa.int64()),
]
_PARTITIONS = {"year": ["2025", "2026", "7"], "shop": ["north", "a%2Fb", "%C3%A9%20x"]}
_STAGING = ["_temporary/0/part.parquet", ".staging/part.parquet", "_part.parquet", ".part.parquet"]


@dataclasses.dataclass
class Dataset:
    """What a scan is given, and what pyarrow and pandas read. The column `row` tells rows apart."""

    source: Path | str | list
    table: pa.Table
    frame: pd.DataFrame


def draw(case):
    """A dataset that its writer could write and that pandas can read."""
    told = len(case.story)
    for _ in range(20):
        del case.story[told:]
        make = case.dice.pick([_frame_file, _file, _file, _folder, _partitions, _changed])
        dataset = outcome(make, case, case.new_path())
        if isinstance(dataset, Dataset):
            return dataset
    raise dataset


def _read(source, path):
    """pandas writes integers as floats in a file where they have a gap, so types may widen."""
    files = pq.ParquetDataset(path)
    schemas, options = [each.physical_schema for each in files.fragments], {}
    if any(each != schemas[0] for each in schemas):
        options["schema"] = pa.unify_schemas([files.schema, *schemas], promote_options="permissive")
    return Dataset(source, pq.read_table(path, **options), pd.read_parquet(path, **options))


def _frame_file(case, path):
    """A frame with its index and its attrs."""
    frame = frames.frame(case.dice, case.dice.height())
    options = case.dice.options(index=[True, False], version=["1.0"], coerce_timestamps=["us"])
    case.tell(steps.brief(frame), f".to_parquet({options})")
    frame.to_parquet(path, row_group_size=_row_group(case.dice, frame), **options)
    return _read(path, path)


def _file(case, path):
    _write(case, [_table(case.dice, case.dice.height())], [path])
    return _read(path, path)


def _folder(case, path):
    parts = _cut(case.dice, _table(case.dice, case.dice.height()), case.dice.between(1, 4))
    paths = [path / f"{case.dice.pick(['', '', 'more/'])}{at}.parquet" for at in range(len(parts))]
    _write(case, parts, paths)
    return _read(_spelled(case, path, paths, parts[0]), path)


def _partitions(case, path):
    dice = case.dice
    levels = [
        [f"{key}={value}" for value in dice.some(_PARTITIONS[key])]
        for key in dice.some(_PARTITIONS)
    ]
    paths = [path.joinpath(*folders, "0.parquet") for folders in itertools.product(*levels)]
    parts = _cut(dice, _table(dice, dice.height()), len(paths))
    _write(case, parts, paths)
    return _read(_spelled(case, path, paths, parts[0]), path)


def _changed(case, path):
    """pandas takes the first file's columns for those of all, so pyarrow joins the files."""
    dice, count = case.dice, case.dice.between(2, 3)
    kinds, added = dice.pick(_WIDENINGS), dice.pick(writers.KINDS)
    parts = []
    for part in _cut(dice, _table(dice, dice.height()), count):
        part = part.append_column("w", writers.column(dice, dice.pick(kinds), len(part)))
        if dice.chance():
            part = part.append_column("n", writers.column(dice, added, len(part)))
        parts.append(part)
    paths = [path / f"{at}.parquet" for at in range(count)]
    _write(case, parts, paths)
    tables = [pq.read_table(each).replace_schema_metadata() for each in paths]
    if pq.read_schema(paths[0]).pandas_metadata:
        raise ValueError("which file's dtypes count is open")
    table = pa.concat_tables(tables, promote_options="permissive")
    return Dataset(_spelled(case, path, paths, parts[0]), table, table.to_pandas())


def _table(dice, size):
    kinds = dice.some(writers.KINDS, 4)
    columns = {name: writers.column(dice, x, size) for name, x in zip("abcd", kinds, strict=False)}
    return pa.table(columns | {"row": np.arange(size)})


def _cut(dice, table, count):
    ends = [0, *np.sort(dice.random.integers(len(table) + 1, size=count - 1)), len(table)]
    return [table.slice(start, end - start) for start, end in itertools.pairwise(ends)]


def _row_group(dice, rows):
    return len(rows) // dice.pick([1, 1, 2, 3, 8]) + 1


def _write(case, tables, paths):
    writer, write = writers.draw(case.dice, tables[0])
    case.tell(f"written by {writer}:")
    for table, path in zip(tables, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        write(table, path, _row_group(case.dice, table))
        fields = ", ".join(f"{field.name}:{field.type}" for field in table.schema)
        case.tell(f"\n  {path.relative_to(case.folder)} <{len(table)} rows, {fields}>")


def _spelled(case, folder, paths, litter):
    """The folder, a pattern or a list. Files that a writer has not finished lie among them."""
    if case.dice.chance(0.3):
        path = folder / case.dice.pick(_STAGING)
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(litter, path)
        (folder / "_SUCCESS").touch()
        case.tell(f"\n  {path.relative_to(case.folder)}")
    forms = {
        "the folder": folder,
        "**/*.parquet": f"{folder}/**/*.parquet",
        "*": f"{folder}/*",
        "a list": sorted(map(str, paths)),
    }
    form = case.dice.pick([*forms, "the folder"])
    case.tell(f"\n  given as {form}")
    return forms[form]

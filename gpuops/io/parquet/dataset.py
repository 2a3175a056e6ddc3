"""The reader of a Parquet file, folder or glob."""

import functools
import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import accumulate, compress

import pyarrow as pa
import pyarrow.dataset as ds

from ...runtime.threads.pool import thread_count
from ..arrow_columns import is_bytes, plain_type
from ..reader import Extent, Piece, Pieces, Reader, Sieve, pieces_of
from .file import ParquetFile

_SIEVED_AT_ONCE = 128
# A row group of more pieces than this is read a piece at a time, with less parallelism.
_LONGEST_PIECE = 2


class ParquetReader(Reader):
    """Files with the same columns. Folders named `key=value` add the column `key`."""

    shares_memory = False

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.title = os.fspath(path)
        paths, self._keys = _discover(os.path.expanduser(self.title))
        with ThreadPoolExecutor(thread_count()) as pool:
            self._files = list(pool.map(ParquetFile, paths))
        self.schema = _common_schema(self._files)
        self._keys = {k: each for k, each in self._keys.items() if k not in self.schema.names}
        for key, values in self._keys.items():
            self.schema = self.schema.append(pa.field(key, values.type))
        self.size = sum(sum(file.group_sizes) for file in self._files)

    def pieces(self, names: Sequence[str], sieve: Sieve | None) -> Pieces:
        start, rows = 0, self.piece_rows(names)
        stored = [name for name in names if name not in self._keys]
        for at, file in enumerate(self._files):
            starts = list(accumulate(file.group_sizes, initial=start))
            for run in _runs(self._sieved(at, sieve), starts, rows):
                first, size = starts[run[0]], starts[run[-1] + 1] - starts[run[0]]
                pieces: Iterable[Piece] = [Piece(first, size, functools.partial(file.read, run))]
                with closing(file.stream(run[0], stored, rows)) as tables:
                    if size > _LONGEST_PIECE * rows and stored:
                        pieces = pieces_of(tables, first)
                    for piece in pieces:
                        yield piece._replace(read=functools.partial(self._read, at, piece))
            start = starts[-1]

    def has_nulls(self, name: str) -> bool | None:
        answers = [file.has_nulls(name) for file in self._files]
        return any(answers) or (None if None in answers else False)

    def is_constant(self, name: str) -> bool:
        return name in self._keys

    def width(self, name: str) -> float:
        if name in self._keys:
            return 4
        if is_bytes(self.schema.field(name).type):
            return 4 + self._files[0].stored_width(name)
        return super().width(name)

    def effort(self, name: str) -> float:
        return 1 + self._files[0].stored_width(name)

    def _sieved(self, file: int, sieve: Sieve | None) -> Iterator[int]:
        """Yield the row groups of a file that may have a wanted row."""
        filled = [group for group, size in enumerate(self._files[file].group_sizes) if size]
        for start in range(0, len(filled), _SIEVED_AT_ONCE):
            groups = filled[start : start + _SIEVED_AT_ONCE]
            extent = functools.partial(self._extent, file, groups)
            yield from compress(groups, sieve(len(groups), extent)) if sieve else groups

    def _read(self, file: int, piece: Piece, name: str) -> pa.ChunkedArray:
        if name in self._keys:
            return pa.chunked_array([self._key(file, name, piece.size)])
        return piece.read(name)

    def _extent(self, file: int, groups: Sequence[int], name: str) -> Extent | None:
        if name in self._keys:
            return Extent(*[self._key(file, name, len(groups))] * 2)
        return self._files[file].extent(groups, name)

    def _key(self, file: int, name: str, size: int) -> pa.Array:
        values = self._keys[name]
        codes = pa.repeat(values.indices[file], size)
        return pa.DictionaryArray.from_arrays(codes, values.dictionary, safe=False)


def _discover(path: str) -> tuple[list[str], dict[str, pa.DictionaryArray]]:
    """Return the files, and for each key in the names of their folders its value for each."""
    keys: list[dict[str, object]] = []
    if os.path.isdir(path):
        options = ds.FileSystemFactoryOptions(path := os.path.abspath(path))
        options.partitioning_factory = ds.HivePartitioning.discover()
        selector = pa.fs.FileSelector(path, recursive=True)
        factory = ds.FileSystemDatasetFactory(
            pa.fs.LocalFileSystem(), selector, ds.ParquetFileFormat(), options
        )
        fragments = list(factory.finish(factory.inspect(fragments=0)).get_fragments())
        paths = [fragment.path for fragment in fragments]
        keys = [ds.get_partition_keys(fragment.partition_expression) for fragment in fragments]
    elif os.path.lexists(path):
        paths = [path]
    else:
        matches = sorted(filter(os.path.isfile, glob.glob(path, recursive=True)))
        paths = [match for match in matches if not os.path.basename(match).startswith("_")]
    if not paths:
        raise FileNotFoundError(f"there is no Parquet file at {path}")
    names = dict.fromkeys(name for each in keys for name in reversed(each))
    columns = {name: pa.array([each.get(name) for each in keys]) for name in names}
    return list(map(os.path.abspath, paths)), {
        name: (each.cast(pa.int32()) if each.type == pa.int64() else each).dictionary_encode()
        for name, each in columns.items()
    }


def _common_schema(files: Sequence[ParquetFile]) -> pa.Schema:
    """Return the first file's schema. A column of nothing but nulls takes another file's type."""
    first, *others = files
    fields = {field.name: (field, first) for field in first.schema}
    for file in others:
        for name in fields.keys() ^ set(file.schema.names):
            has, lacks = (first, file) if name in fields else (file, first)
            raise ValueError(f"{has.path} has a column {name!r}, and {lacks.path} has none")
        for field in file.schema:
            known, origin = fields[field.name]
            if pa.types.is_null(known.type):
                fields[field.name] = field, file
            elif plain_type(field.type) not in (plain_type(known.type), pa.null()):
                raise ValueError(
                    f"the column {field.name!r} is {known.type} in {origin.path}, "
                    f"but {field.type} in {file.path}"
                )
    return pa.schema([fields[name][0] for name in first.schema.names], first.schema.metadata)


def _runs(groups: Iterable[int], starts: Sequence[int], rows: int) -> Iterator[list[int]]:
    """Yield the row groups in unbroken runs of at most this many rows, or else alone."""
    run: list[int] = []
    for group in groups:
        if run and (group != run[-1] + 1 or starts[group + 1] - starts[run[0]] > rows):
            yield run
            run = []
        run.append(group)
    if run:
        yield run

"""The reader of Parquet files."""

import contextlib
import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from itertools import compress, groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...runtime.memory.spaces import HOST, Space
from ...runtime.threads.pool import thread_count
from ..arrow_columns import as_type, is_bytes, plain_type
from ..paths import Location, Path, list_files
from ..reader import Demand, Extent, Piece, Pieces, Pruning, Reader, Target, read_ahead
from ..workers import Workers
from .bounds import as_arrays
from .decoder import Decoder
from .evolution import CommonSchema
from .file import ParquetFile

_PRUNED_AT_ONCE = 1024
_FILES_A_JOB = 64
_FILES_A_PIECE = 256
_SAMPLED_GROUPS = 16
# A row group of more pieces than this is read a piece at a time.
_LONGEST_PIECE = 2
_DECODED_IN_HAND = 2
# A piece takes about this many times as long to reach a GPU and be decoded as to be read.
_SIDE_STREAMS = 4
# Longer pieces make up for their launches, and save joining the rows that are all kept. They have
# up to this many times the rows, this many bytes of pages, and this share of the space's memory.
_LONG_FACTOR, _LONG_BYTES, _LONG_SHARE = 8, 192 << 20, 1 / 32
# Those that stream through a CPU have this many times the rows, and as many bytes of columns.
_STREAMED_FACTOR = 3
# Even with thousands of columns, a piece should have a whole page of each.
_PAGE_BYTES = 1 << 18
# Each job opens a piece's files anew, which takes about as long as reading this many values.
_VALUES_AN_OPENING, _VALUES_A_COLUMN = 20_000, 200

_Columns = Mapping[str, pa.ChunkedArray]


class _RowGroup(NamedTuple):
    """A file's position, the group's position in it, and its rows among those of all files."""

    file: int
    position: int
    start: int
    size: int


class ParquetReader(Reader):
    """Files as one table. Folders named `key=value` add the column `key`."""

    size: int
    shares_memory = False

    def __init__(
        self, source: Path | Sequence[Path], filesystem: Any = None, storage_options: Any = None
    ) -> None:
        locations, partitions = list_files(source, filesystem, storage_options)
        is_one = isinstance(source, str | os.PathLike)
        self.title = os.fspath(source) if is_one else f"{len(locations):,} Parquet file(s)"  # type: ignore[arg-type]
        self._files = _with_footers(locations)
        self._common = CommonSchema(self._files)
        self._keys = {
            key: each for key, each in partitions.items() if key not in self._common.origins
        }
        keys = [pa.field(key, values.type) for key, values in self._keys.items()]
        self.schema = reduce(pa.Schema.append, keys, self._common.schema)
        self.widened = self._common.widened
        self.size = sum(sum(file.group_sizes) for file in self._files)
        self._decoder, self._demand = Decoder({}, HOST), Demand.SOME

    def decoding(self, targets: Mapping[str, Target], space: Space, demand: Demand) -> Reader:
        reader = copy.copy(self)
        reader._decoder, reader._demand = Decoder(self._in_files(targets), space), demand
        reader.decoding_threads = _SIDE_STREAMS if reader._decoder.side_streams else 1
        return reader

    def left_to_pyarrow(self, names: Sequence[str], targets: Mapping[str, Target]) -> list[str]:
        ours = {*self._keys, *Decoder(self._in_files(targets), HOST).expected(self._files)}
        return [name for name in names if name not in ours]

    def in_hand(self, names: Sequence[str]) -> int:
        # Our kernels keep all cores busy with one piece, while the next is read.
        decoded = max(_DECODED_IN_HAND, self.decoding_threads)
        return decoded if self._decodes_all(names) else super().in_hand(names)

    def is_one_piece(self, names: Sequence[str]) -> bool:
        return len(self._files) <= _FILES_A_PIECE and self.size <= self._piece_sizes(names)[0]

    def pieces(self, names: Sequence[str], pruning: Pruning | None) -> Pieces:
        for name in names:
            if name in self._common.conflicts:
                raise ValueError(self._common.conflicts[name])
        rows, longest = self._piece_sizes(names)
        opening = _VALUES_AN_OPENING + _VALUES_A_COLUMN * len(self.schema)
        for run in _runs(self._pruned(pruning), rows, longest):
            first, size = run[0], sum(group.size for group in run)
            if size > _LONGEST_PIECE * longest and any(n in self._files[first.file] for n in names):
                yield from self._streamed(first, names, longest)
            else:
                jobs = size * len(names) // (opening * (run[-1].file - first.file + 1))
                decode = partial(self._decoder.start, list(self._by_file(run)))
                yield Piece(
                    first.start, size, partial(self._read, run), max(jobs, 1), decode=decode
                )

    def find_nulls(self, names: Sequence[str]) -> dict[str, bool]:
        """Ask the footers, and read the columns of which they do not tell."""
        found = {}
        for name in names:
            answers = {file.has_nulls(name) for file in self._files}
            if True in answers or None not in answers:
                found[name] = True in answers
        untold = [
            name for name in names if name not in found and name not in self._common.conflicts
        ]
        if untold:
            tasks = {name: partial(_has_nulls, name) for name in untold}
            # A column that cannot be read is an error only for a query that needs it.
            with contextlib.suppress(OSError, ValueError), read_ahead(self, tasks) as pieces:
                gapped = {name for _, read in pieces for name in untold if read[name]}
                found |= {name: name in gapped for name in untold}
        return found

    def origin(self, name: str) -> pa.Schema:
        return self.schema if name in self._keys else self._common.origins[name].schema

    def dictionary(self, name: str) -> pa.Array | None:
        return self._keys[name].dictionary if name in self._keys else None

    def some_bounds(self, name: str) -> Extent | None:
        if name in self._common.conflicts or not (groups := self._row_groups):
            return None
        step = -(-len(groups) // _SAMPLED_GROUPS)
        return self._extent([*groups[::step], groups[-1]], name)

    def is_constant(self, name: str) -> bool:
        return name in self._keys

    def width(self, name: str) -> float:
        if name in self._keys:
            return 4
        if is_bytes(self.types[name]):
            return 4 + self._common.origins[name].stored_width(name)
        return super().width(name)

    def packed_width(self, name: str) -> float | None:
        file = self._common.origins.get(name)
        return file.stored_width(name) if file and file.is_usual(name) else None

    def effort(self, name: str) -> float:
        return 1 if name in self._keys else 1 + self._common.origins[name].stored_width(name)

    def _piece_sizes(self, names: Sequence[str]) -> tuple[int, int]:
        """Return the most rows of the first piece, and of any."""
        space = self._decoder.space
        room, factor = space.available_bytes() * _LONG_SHARE, _LONG_FACTOR
        usual = self.piece_rows(names, 0 if space.on_gpu else min(room, _PAGE_BYTES * len(names)))
        if not self._decodes_all(names):
            return usual, usual
        width, stored_width = sum(map(self.width, names)), sum(map(self.effort, names))
        if not space.on_gpu and self._demand is not Demand.KEPT:
            room, factor = min(room, _LONG_BYTES), _STREAMED_FACTOR
        fitting = min(room / max(width, 1), _LONG_BYTES / max(stored_width, 1))
        longest = int(max(usual, min(factor * usual, fitting)))
        # A plan may need only a few rows, and a GPU should have something to work on soon.
        return usual if space.on_gpu or self._demand is Demand.SOME else longest, longest

    def _decodes_all(self, names: Sequence[str]) -> bool:
        """Guess, from the first file, whether pyarrow has none of these columns to decode."""
        file = self._files[0]
        ours = self._decoder.decodings(file)
        return all(n in self._keys or (n in ours and file.is_usual(n)) for n in names)

    def _in_files(self, targets: Mapping[str, Target]) -> dict[str, Target]:
        return {name: each for name, each in targets.items() if name not in self._keys}

    @cached_property
    def _row_groups(self) -> list[_RowGroup]:
        """The row groups that have rows."""
        filled, start = [], 0
        for at, file in enumerate(self._files):
            for position, size in enumerate(file.group_sizes):
                if size:
                    filled.append(_RowGroup(at, position, start, size))
                start += size
        return filled

    def _pruned(self, pruning: Pruning | None) -> Iterator[_RowGroup]:
        """Yield the row groups that may have a wanted row."""
        for start in range(0, len(self._row_groups), _PRUNED_AT_ONCE):
            groups = self._row_groups[start : start + _PRUNED_AT_ONCE]
            extent = partial(self._extent, groups)
            yield from compress(groups, pruning(len(groups), extent)) if pruning else groups

    def _extent(self, groups: Sequence[_RowGroup], name: str) -> Extent:
        if name in self._keys:
            return Extent(*[self._keys[name].take([group.file for group in groups])] * 2)
        kind, found = plain_type(self.types[name]), []
        for stored, files in groupby(
            self._by_file(groups),
            lambda each: each[0].schema.field(name).type if name in each[0] else kind,
        ):
            bounds = [each for file, positions in files for each in file.bounds(positions, name)]
            found.append(as_arrays(bounds, stored, kind))
        return Extent(*map(pa.concat_arrays, zip(*found, strict=True)))

    def _by_file(self, groups: Sequence[_RowGroup]) -> Iterator[tuple[ParquetFile, list[int]]]:
        for at, own in groupby(groups, attrgetter("file")):
            yield self._files[at], [group.position for group in own]

    def _read(self, run: Sequence[_RowGroup], names: Sequence[str]) -> _Columns:
        parts = []
        for file, groups in self._by_file(run):
            stored = [name for name in names if name in file]
            size = sum(file.group_sizes[at] for at in groups)
            parts.append((file, size, file.read(groups, stored) if stored else {}))
        return self._joined(run, parts, names)

    def _streamed(self, group: _RowGroup, names: Sequence[str], rows: int) -> Pieces:
        file, start = self._files[group.file], group.start
        indexes = self._decoder.index(file, group.position, _LONGEST_PIECE * rows)
        others = [name for name in names if name in file and name not in indexes]
        with contextlib.closing(file.stream(group.position, others, rows)) as batches:
            for size, columns in batches:
                read = partial(self._joined, [group._replace(size=size)], [(file, size, columns)])
                decode = partial(self._decoder.start_part, file, indexes, start - group.start, size)
                yield Piece(start, size, read, decode=decode)
                start += size

    def _joined(
        self,
        run: Sequence[_RowGroup],
        parts: Sequence[tuple[ParquetFile, int, _Columns]],
        names: Sequence[str],
    ) -> _Columns:
        """Return whole columns, given each file's number of rows and the columns that it has."""

        def column(name: str) -> pa.ChunkedArray:
            if name in self._keys:
                return _repeated(self._keys[name], run)
            kind = self.types[name]
            arrays = [
                self._common.conformed(name, columns[name], file)
                if name in columns
                else pa.chunked_array([pa.nulls(size, kind)])
                for file, size, columns in parts
            ]
            if len(arrays) == 1:
                return arrays[0]
            if any(each.type != arrays[0].type for each in arrays):
                is_coded = pa.types.is_dictionary(kind)
                arrays = [
                    _as_codes(each, kind) if is_coded else as_type(each, plain_type(kind))
                    for each in arrays
                ]
            return pa.chunked_array([c for each in arrays for c in each.chunks], arrays[0].type)

        return {name: column(name) for name in names}


def _with_footers(locations: Sequence[Location]) -> list[ParquetFile]:
    def opened(start: int) -> list[ParquetFile]:
        return [ParquetFile(path, system) for system, path, _ in locations[start : start + step]]

    step = min(_FILES_A_JOB, -(-len(locations) // thread_count()))
    if len(locations) == 1:
        return opened(0)
    with Workers(thread_count(), "gpuops-read") as workers:
        jobs = workers.map(opened, range(0, len(locations), step))
        return [file for files in jobs for file in files]


def _has_nulls(name: str, piece: Piece) -> bool:
    return piece.read(name).null_count > 0


def _repeated(key: pa.DictionaryArray, run: Sequence[_RowGroup]) -> pa.ChunkedArray:
    """Return a key's value for each row, given its value for each file."""
    files = np.array([group.file for group in run], np.int32)
    return pa.chunked_array([key.take(files.repeat([group.size for group in run]))])


def _as_codes(values: pa.ChunkedArray, kind: pa.DictionaryType) -> pa.ChunkedArray:
    return values.dictionary_encode().cast(pa.dictionary(pa.int32(), plain_type(kind)))


def _runs(groups: Iterable[_RowGroup], rows: int, longest: int) -> Iterator[list[_RowGroup]]:
    """Yield the row groups in unbroken runs, or alone. The limit doubles from `rows` on."""
    run: list[_RowGroup] = []
    for group in groups:
        if run and (
            group.start != run[-1].start + run[-1].size
            or group.start + group.size - run[0].start > rows
            or group.file - run[0].file >= _FILES_A_PIECE
        ):
            yield run
            run, rows = [], min(2 * rows, longest)
        run.append(group)
    if run:
        yield run

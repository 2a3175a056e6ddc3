"""The reader of Parquet files."""

import contextlib
import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Any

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
_UNPRUNED_SHARE = 0.1  # So much of a piece is read in the time that pruning it would take.
_FILES_A_JOB = 64
_FILES_A_PIECE = 256
_SAMPLED_GROUPS = 16
_PARSED_FOOTER_BYTES = 16 << 10
# A row group of more pieces than this is read a piece at a time.
_LONGEST_PIECE = 2
_DECODED_IN_HAND = 2
_SIDE_STREAMS = 2  # One piece has the bus while another is decoded.
# Longer pieces make up for their launches, and save joining the rows that are all kept. They have
# up to this many times the rows, this many bytes of pages, and this share of the space's memory.
_LONG_FACTOR, _LONG_BYTES, _LONG_SHARE = 8, 192 << 20, 1 / 32
# A GPU's work on a shorter piece takes less time than the Python around it.
_GPU_FACTOR, _GPU_BYTES = 96, 3 << 30
# Those that stream through a CPU have this many times the rows, and as many bytes of columns.
_STREAMED_FACTOR = 3
# Even with thousands of columns, a piece should have a whole page of each.
_PAGE_BYTES = 1 << 18
# Each job opens a piece's files anew, which takes about as long as reading this many values.
_VALUES_AN_OPENING, _VALUES_A_COLUMN = 20_000, 200

_Columns = Mapping[str, pa.ChunkedArray]


# A file's position, the group's position in it, and its rows among those of all files.
_ROW_GROUP = np.dtype([(name, np.int64) for name in ("file", "position", "start", "size")])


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
        self._decoded_first = set(self._keys)

    @property
    def is_settled(self) -> bool:
        """Whether `is_current` is sure to notice any later change."""
        return all(file.is_settled for file in self._files)

    def is_current(self, source: Path | Sequence[Path]) -> bool:
        """Tell whether its source still stands for the same local files, none of them changed."""
        paths = [each.path for each in list_files(source).files]
        is_same = paths == [file.path for file in self._files]
        return is_same and all(file.is_current() for file in self._files)

    @cached_property
    def footer_bytes(self) -> int:
        """About the memory that its files' footers take."""
        return sum(_PARSED_FOOTER_BYTES + 3 * file.footer_bytes for file in self._files)

    @property
    def stores_categories(self) -> bool:
        """Whether any column of its files is a dictionary."""
        return any(map(pa.types.is_dictionary, self._common.schema.types))

    def decoding(self, targets: Mapping[str, Target], space: Space, demand: Demand) -> Reader:
        reader = copy.copy(self)
        reader._decoder, reader._demand = Decoder(self._in_files(targets), space), demand
        reader._decoded_first = {*self._keys, *reader._decoder.expected(self._files[:1])}
        reader.decoding_threads = _SIDE_STREAMS if reader._decoder.side_streams else 1
        return reader

    @property
    def can_be_abandoned(self) -> bool:
        return self._decoder.side_streams is not None

    def abandon(self) -> None:
        self._decoder.is_abandoned = True

    def left_to_pyarrow(self, names: Sequence[str], targets: Mapping[str, Target]) -> list[str]:
        ours = {*self._keys, *Decoder(self._in_files(targets), HOST).expected(self._files)}
        return [name for name in names if name not in ours]

    def in_hand(self, names: Sequence[str]) -> int:
        # Our kernels keep all cores busy with one piece, while the next is read.
        decoded = max(_DECODED_IN_HAND, self.decoding_threads)
        return decoded if self._decodes_all(names) else super().in_hand(names)

    def reads_ahead(self, names: Sequence[str]) -> bool:
        if not self._decoder.space.on_gpu and self._decodes_all(names):
            return False  # Reading would wait for the plan's own threads, and fill fresh memory.
        return len(self._files) > _FILES_A_PIECE or self.size > self._piece_sizes(names)[0]

    def pieces(self, names: Sequence[str], pruning: Pruning | None) -> Pieces:
        for name in names:
            if name in self._common.conflicts:
                raise ValueError(self._common.conflicts[name])
        rows, longest = self._piece_sizes(names)
        if len(self._files) == 1 and self.size < self.piece_rows(names) * _UNPRUNED_SHARE:
            pruning = None
        opening = _VALUES_AN_OPENING + _VALUES_A_COLUMN * len(self.schema)
        for run in _runs(self._pruned(pruning), rows, longest):
            (first, _, start, _), size = run[0].item(), int(run["size"].sum())
            if size > _LONGEST_PIECE * longest and any(n in self._files[first] for n in names):
                yield from self._streamed(run, names, longest)
            else:
                jobs = size * len(names) // (opening * (int(run["file"][-1]) - first + 1))
                decode = partial(self._decoder.start, list(self._by_file(run)))
                yield Piece(start, size, partial(self._read, run), max(jobs, 1), decode=decode)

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
        if name in self._common.conflicts or not len(groups := self._row_groups):
            return None
        step = -(-len(groups) // _SAMPLED_GROUPS)
        return self._extent(groups[[*range(0, len(groups), step), -1]], name)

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
        decoder, on_gpu = self._decoder, self._decoder.space.on_gpu
        room, factor, stored = decoder.room * _LONG_SHARE, _LONG_FACTOR, _LONG_BYTES
        usual = self.piece_rows(names, 0 if on_gpu else min(room, _PAGE_BYTES * len(names)))
        if not self._decodes_all(names):
            return usual, usual
        is_kept = self._demand is Demand.KEPT
        if is_kept and decoder.side_streams:
            room, factor, stored = 2 * room, _GPU_FACTOR, _GPU_BYTES
            if not self._files[0].has_only_snappy:  # Its pages pass through host memory.
                stored //= 4
        elif not is_kept and not on_gpu:
            room, factor = min(room, _LONG_BYTES), _STREAMED_FACTOR
        width, stored_width = sum(map(self.width, names)), sum(map(self.effort, names))
        fitting = min(room / max(width, 1), stored / max(stored_width, 1))
        longest = int(max(usual, min(factor * usual, fitting)))
        return usual if self._demand is Demand.SOME else longest, longest

    def _decodes_all(self, names: Sequence[str]) -> bool:
        """Guess, from the first file, whether pyarrow has none of these columns to decode."""
        return self._decoded_first.issuperset(names)

    def _in_files(self, targets: Mapping[str, Target]) -> dict[str, Target]:
        return {name: each for name, each in targets.items() if name not in self._keys}

    @cached_property
    def _row_groups(self) -> np.ndarray:
        """The row groups that have rows."""
        counts = np.array([len(file.group_sizes) for file in self._files])
        groups = np.empty(counts.sum(), _ROW_GROUP)
        groups["file"] = np.arange(len(counts)).repeat(counts)
        groups["position"] = np.arange(len(groups)) - (counts.cumsum() - counts).repeat(counts)
        groups["size"] = [size for file in self._files for size in file.group_sizes]
        groups["start"] = groups["size"].cumsum() - groups["size"]
        return groups[groups["size"] != 0]

    def _pruned(self, pruning: Pruning | None) -> Iterator[np.ndarray]:
        """Yield the row groups that may have a wanted row, several at a time."""
        for start in range(0, len(self._row_groups), _PRUNED_AT_ONCE):
            groups = self._row_groups[start : start + _PRUNED_AT_ONCE]
            numbers = range(start, start + len(groups))
            yield groups[pruning(numbers, partial(self._extent, groups))] if pruning else groups

    def _extent(self, groups: np.ndarray, name: str) -> Extent:
        if name in self._keys:
            return Extent(*[self._keys[name].take(groups["file"])] * 2)
        bounds = [file.bounds(positions, name) for file, positions in self._by_file(groups)]
        return Extent(*as_arrays(bounds, plain_type(self.types[name])))

    def _by_file(self, groups: np.ndarray) -> Iterator[tuple[ParquetFile, list[int]]]:
        files, positions = groups["file"], groups["position"].tolist()
        cuts = np.flatnonzero(files[1:] != files[:-1]) + 1
        for start, stop in pairwise([0, *cuts.tolist(), len(files)]):
            yield self._files[files[start]], positions[start:stop]

    def _read(self, run: np.ndarray, names: Sequence[str]) -> _Columns:
        parts = []
        for file, groups in self._by_file(run):
            stored = [name for name in names if name in file]
            size = sum(file.group_sizes[at] for at in groups)
            parts.append((file, size, file.read(groups, stored) if stored else {}))
        return self._joined(run, parts, names)

    def _streamed(self, alone: np.ndarray, names: Sequence[str], rows: int) -> Pieces:
        at, position, start, _ = alone[0].item()
        file, done = self._files[at], 0
        indexes = self._decoder.index(file, position, _LONGEST_PIECE * rows)
        others = [name for name in names if name in file and name not in indexes]
        with contextlib.closing(file.stream(position, others, rows)) as batches:
            for size, columns in batches:
                part = np.array([(at, position, start + done, size)], _ROW_GROUP)
                read = partial(self._joined, part, [(file, size, columns)])
                decode = partial(self._decoder.start_part, file, indexes, done, size)
                yield Piece(start + done, size, read, decode=decode)
                done += size

    def _joined(
        self,
        run: np.ndarray,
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


def _repeated(key: pa.DictionaryArray, run: np.ndarray) -> pa.ChunkedArray:
    """Return a key's value for each row, given its value for each file."""
    return pa.chunked_array([key.take(run["file"].astype(np.int32).repeat(run["size"]))])


def _as_codes(values: pa.ChunkedArray, kind: pa.DictionaryType) -> pa.ChunkedArray:
    return values.dictionary_encode().cast(pa.dictionary(pa.int32(), plain_type(kind)))


def _runs(blocks: Iterable[np.ndarray], rows: int, longest: int) -> Iterator[np.ndarray]:
    """Yield the row groups in unbroken runs, or alone. The limit doubles from `rows` on."""
    left = np.empty(0, _ROW_GROUP)
    for block in blocks:
        left = np.concatenate([left, block]) if len(left) else block
        while len(left) > 1:
            reach = left["start"] + left["size"] - left["start"][0]
            is_beyond = (reach > rows) | (reach != left["size"].cumsum())
            is_beyond |= left["file"] - left["file"][0] >= _FILES_A_PIECE
            if not is_beyond.any():
                break
            count = max(int(is_beyond.argmax()), 1)
            yield left[:count]
            left, rows = left[count:], min(2 * rows, longest)
    if len(left):
        yield left

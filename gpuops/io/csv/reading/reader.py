"""The reader of CSV files.

A plan needs types before it runs, and a column's type depends on all its rows. So the types of the
first rows are assumed, and the first scan checks every column that is not text while it reads
those that are wanted. Only if that fails, or never comes, are the files read for their types alone.
"""

import contextlib
import copy
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NoReturn

import numpy as np
import pyarrow as pa

from ....runtime.errors import WrongAssumptionError
from ....runtime.memory.gpu import SideStreams
from ....runtime.memory.spaces import HOST, Space
from ....runtime.threads.pool import thread_count
from ....table.columns.layouts import Loaded
from ...positional import side_streams_of
from ...reader import Demand, Loader, Piece, Pieces, Pruning, Reader, Target
from .blocks import Block, blocks_of
from .categories import Coder
from .convert import Converter
from .dialect import Dialect, IrregularError
from .files import CsvFile
from .forms import TEXT
from .inference import CsvColumn, Survey, survey

SAMPLE_BYTES = 1 << 20
# A block is long enough to make up for its launches. Up to six are in memory at once.
_BYTES_A_THREAD, _MOST_BYTES, _GPU_SHARE = 8 << 20, 128 << 20, 1 / 64
_BYTES_A_COLUMN = 1 << 14  # Each column of a block costs some time in Python.
_FEWEST_BYTES = 1 << 12
_COMPRESSION_RATIO = 4
_SIDE_STREAMS = 3


@dataclass(frozen=True)
class CsvTable:
    """Files whose rows have `width` fields, and their size on disk."""

    files: Sequence[CsvFile]
    dialect: Dialect
    width: int
    nbytes: int

    @property
    def title(self) -> str:
        """What to call the files."""
        first, more = self.files[0].path, len(self.files) - 1
        return f"{first} and {more} more CSV files" if more else first

    @property
    def text_bytes(self) -> int:
        """About the size of the text."""
        return self.nbytes * (_COMPRESSION_RATIO if self.files[0].codec else 1)

    def block_bytes(self, gpu_room: int | None = None, demand: Demand = Demand.ALL) -> int:
        """Return how much text to parse at a time, on the host or on a GPU with so much room."""
        if gpu_room is not None:
            size = int(gpu_room * _GPU_SHARE)
        else:
            size = max(_BYTES_A_THREAD * thread_count(), _BYTES_A_COLUMN * self.width)
            size *= 2 if demand is Demand.KEPT else 1
        return min(max(size, _FEWEST_BYTES), _MOST_BYTES, self.text_bytes + _FEWEST_BYTES)

    def survey(self, columns: Sequence[CsvColumn], *, is_whole: bool) -> Survey:
        """Learn the columns' types on the host, from all rows or from the first ones."""
        size = self.block_bytes() if is_whole else min(self.block_bytes(), SAMPLE_BYTES)
        with contextlib.closing(blocks_of(self.files, self.dialect, size, HOST)) as blocks:
            wanted = itertools.islice(blocks, None if is_whole else 1)
            return survey(wanted, Converter(self.dialect, self.width, HOST), columns)


@dataclass
class Verdict:
    """Whether all rows have the assumed types, or None until that is known."""

    holds: bool | None = None


class CsvReader(Reader):
    """Parses each column straight to the type that a survey has found.

    Until the `verdict` is in their favour, rows that contradict those types raise
    WrongAssumptionError.
    """

    shares_memory = False

    def __init__(self, table: CsvTable, found: Survey, verdict: Verdict) -> None:
        self._table, self._found, self.verdict = table, found, verdict
        self._columns = {column.name: column for column in found.columns}
        self._space: Space = HOST
        self._block_bytes = table.block_bytes()
        self._coders: dict[str, Coder] = {}
        self.side_streams: SideStreams | None = None
        self.parsed_bytes = found.nbytes / found.rows
        self.title = table.title
        self.schema = pa.schema({column.name: _arrow_type(column) for column in found.columns})

    @property
    def expected_size(self) -> int:
        return max(self._found.rows * self._table.text_bytes // self._found.nbytes, 1)

    def decoding(self, targets: Mapping[str, Target], space: Space, demand: Demand) -> Reader:
        reader = copy.copy(self)
        reader._space = space if targets else HOST
        room = space.available_bytes() if reader._space.on_gpu else None
        reader._block_bytes = self._table.block_bytes(room, demand)
        reader.side_streams = side_streams_of(reader._space, room or 0)
        reader.decoding_threads = _SIDE_STREAMS if reader.side_streams else 1
        reader._coders = {
            name: Coder(column.words, _code_dtype(targets.get(name)), reader._space)
            for name, column in self._columns.items()
            if column.words and (name in targets or not self.verdict.holds)
        }
        return reader

    def reads_ahead(self, names: Sequence[str]) -> bool:
        return self._space.on_gpu or not self._table.files[0].is_read_by_all_threads

    def in_hand(self, names: Sequence[str]) -> int:
        return self.decoding_threads + 1  # One more is being read.

    def pieces(self, names: Sequence[str], pruning: Pruning | None) -> Pieces:
        if self.verdict.holds is False:
            raise WrongAssumptionError
        table, space, start = self._table, self._space, 0
        unwanted = () if self.verdict.holds else self._columns.keys() - set(names)
        wanted, others = ([self._columns[name] for name in each] for each in (names, unwanted))
        converter = partial(Converter, table.dialect, table.width, space)
        scan = _Scan(self, converter, self._coders, wanted, [c for c in others if c.is_open])
        blocks = blocks_of(table.files, table.dialect, self._block_bytes, space)
        try:
            for block in blocks:
                yield scan.piece(start, block)
                start += block.census.rows
        except IrregularError as error:
            self.contradicted(str(error))
        finally:
            blocks.close()
        scan.count_off()

    def contradicted(self, what: str) -> NoReturn:
        """Raise the error for rows that are not as they were taken to be."""
        if self.verdict.holds:
            raise OSError(f"cannot read {self.title}: it has changed, and now has {what}")
        raise WrongAssumptionError


class _Scan:
    """One pass over the files. One thread starts its blocks, and others finish them."""

    def __init__(
        self,
        reader: CsvReader,
        new_converter: Callable[[], Converter],
        coders: Mapping[str, Coder],
        wanted: Sequence[CsvColumn],
        checked: Sequence[CsvColumn],
    ) -> None:
        self._reader, self._coders = reader, coders
        # A converter's tables are ready only for the stream that has uploaded them.
        self._converter = new_converter if reader.side_streams else cache(new_converter)
        self._names, self._columns = [column.name for column in wanted], [*wanted, *checked]
        self._requests = [column.request(is_kept=True) for column in wanted]
        self._requests += [column.request(is_kept=False) for column in checked]
        self._unfinished: list[None] = [None]  # one for each block, and one for the files' end

    def piece(self, start: int, block: Block) -> Piece:
        """Return a block's rows. The first column that is asked for has them all parsed."""
        pending, columns = [block], dict[str, Loaded]()

        def load(name: str) -> Loaded:
            if pending:
                columns.update(self._parse(pending.pop()))
            return columns.pop(name)

        def parse_ahead(side_streams: SideStreams) -> Mapping[str, Loader]:
            with side_streams():
                columns.update(self._parse(pending.pop()))
            return loaders

        self._unfinished.append(None)
        loaders = {name: partial(load, name) for name in self._names}
        piece = Piece(start, block.census.rows, _never, decoded=loaders)
        if not self._names:  # Only the rows are counted, so nobody else would check the block.
            self._parse(block)
        elif self._reader.side_streams:
            return piece._replace(decode=partial(parse_ahead, self._reader.side_streams))
        return piece

    def count_off(self) -> None:
        """Note that a block has passed, or that there are no more."""
        self._unfinished.pop()
        if not self._unfinished:
            self._reader.verdict.holds = True

    def _parse(self, block: Block) -> dict[str, Loaded]:
        converter = self._converter()
        fields = converter.cut(block.deliver(), block.census)
        try:
            reports = converter.convert(fields, self._requests)
        except IrregularError as error:
            self._reader.contradicted(str(error))
        made = {}
        for column, report in zip(self._columns, reports, strict=True):
            if not column.agrees_with(report):
                self._reader.contradicted(f"a value of another type in {column.name!r}")
            if report.column is not None:
                made[column.name] = self._coded(column.name, report.column)
        self.count_off()
        return made

    def _coded(self, name: str, column: Loaded) -> Loaded:
        if name not in self._coders:
            return column
        if (codes := self._coders[name].codes(column)) is None:
            self._reader.contradicted(f"another category in {name!r}")
        return codes


def _code_dtype(target: Target | None) -> np.dtype:
    return np.dtype(np.int32 if target is None else target.code_dtype)


def _arrow_type(column: CsvColumn) -> pa.DataType:
    return pa.large_string() if column.form == TEXT else pa.from_numpy_dtype(column.form.dtype)


def _never(names: Sequence[str]) -> NoReturn:
    raise AssertionError("each column of a CSV file is decoded to its target")

"""Columns as the lines of a CSV file, on a GPU or on CPU threads."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....device import unchecked
from ....runtime.errors import UnsupportedError
from ....runtime.language import atomic
from ....runtime.language.arrays import start_of
from ....runtime.language.core import Items, advance, device
from ....runtime.launch.kernels import for_each
from ....runtime.launch.placement import Work, place, run_or_spill
from ....runtime.memory.spaces import Array, Space, to_host
from ....runtime.threads.pool import Chunks, split
from ....table.columns.bitmaps import unpack_bits
from ....table.columns.gather import gather_or_missing
from ....table.columns.layouts import Column, FixedColumn, Loaded, MaskedColumn, StringColumn
from ....table.columns.loading import load
from ....table.columns.strings import copy_strings
from ....table.scalar.times.ticks import SECOND, tick_of
from ....thread import operators
from ....thread.digits import TENS
from ....thread.float_digits import powers_of_ten
from ....thread.iterators import Cast
from ....thread.strings import Strings
from . import cells, lines
from .styles import Dialect, Kind, Styled, byte_classes

_CELL_BYTES = 8  # of a typical value's text
_CELL_TRAFFIC = 100
_CELL_NANOSECONDS = 20
_RUN_CELLS = 1 << 13  # The fewest for a CPU's task. A GPU's thread takes one row.

# For each kind: its longest text, and the characters that this is made of.
_TEXTS = {
    Kind.TEXT: (0, ""),
    Kind.BOOL: (5, "TrueFals"),
    Kind.SIGNED: (20, "0123456789-"),
    Kind.UNSIGNED: (20, "0123456789"),
    Kind.FLOAT: (24, "0123456789-+einfa"),
    Kind.DECIMAL: (22, "0123456789-."),
    Kind.DATE: (10, "0123456789-"),
    Kind.TIME: (38, "0123456789-+ :."),
}


class UnspellableError(UnsupportedError):
    """A value is out of the kernel's range, or needs an escape character."""

    def __init__(self, position: int, kind: Kind) -> None:
        causes = {
            Kind.FLOAT: "a float of 2**63 or more with fixed decimals",
            Kind.DECIMAL: "a decimal of more than 18 digits",
            Kind.DATE: "a date outside the years 1 to 9999",
            Kind.TIME: "a time outside the years 1000 to 9999",
        }
        super().__init__(" or ".join(filter(None, [causes.get(kind), "a value to be escaped"])))
        self.position = position


def format_rows(columns: Sequence[Styled], dialect: Dialect) -> list[np.ndarray]:
    """Return the UTF-8 lines of one or more columns with one or more rows, in pieces.

    Raises:
        UnsupportedError: For a dialect or a value that the kernel cannot write as Python would.
    """
    count, nbytes = len(columns) * len(columns[0]), sum(each.column.nbytes for each in columns)
    work = Work(nbytes, max(nbytes, count * _CELL_BYTES), count * _CELL_TRAFFIC + nbytes)
    return run_or_spill(place(work).space, functools.partial(_format_in, columns, dialect))


def _format_in(columns: Sequence[Styled], dialect: Dialect, space: Space) -> list[np.ndarray]:
    marks, speller = _marks(dialect, len(columns), space), speller_of(dialect, space)
    records = Records(columns, dialect, space)
    size = len(columns[0])
    runs = Chunks(size, size, 1) if space.on_gpu else split(size, _RUN_CELLS // len(columns))
    rows, count = lines.Rows(records.table, len(columns), runs), runs.count

    sizes = space.empty(count, np.int64)
    row_bytes = sum(longest(each, dialect) + 3 + marks.missing_size for each in columns)
    for_each(lines.measure_slot, count, rows, row_bytes + marks.size, sizes, cost=len(columns))
    starts = unchecked.scan(sizes, count, operators.add, np.int64(0))
    room = int(unchecked.only_item(starts[count - 1 :]) + unchecked.only_item(sizes[count - 1 :]))
    slots = Strings(starts, sizes, space.empty(room, np.uint8), room)

    refused, cost = space.put(np.array([-1])), _CELL_NANOSECONDS * runs.length * len(columns)
    for_each(lines.fill_slot, count, rows, marks, speller, slots, refused, cost=cost)
    if (position := int(unchecked.only_item(refused))) >= 0:
        raise UnspellableError(position, columns[position].kind)
    if space.on_gpu:
        return [to_host(copy_strings(slots, None).data)]
    return [slots.data[slots.starts[run] : slots.stops[run]] for run in range(count)]


def speller_of(dialect: Dialect, space: Space) -> cells.Speller:
    """Return the speller whose tables are in this space."""
    pattern, tables = dialect.time_pattern.encode(), (space.put(TENS), space.put(powers_of_ten()))
    return cells.Speller(*tables, _put_bytes(pattern, space), len(pattern))


def longest(styled: Styled, dialect: Dialect) -> int:
    """Return the most bytes that a value other than text takes."""
    pattern_bytes = 3 * len(dialect.time_pattern.encode()) if styled.is_patterned else 0
    return _TEXTS[styled.kind][0] + (styled.decimals or 0) + pattern_bytes


def _marks(dialect: Dialect, columns: int, space: Space) -> lines.Marks:
    special = dialect.delimiter + (dialect.quotechar or "") + (dialect.escapechar or "")
    if not special.isascii() or max(dialect.lineterminator) >= " ":
        raise UnsupportedError("marks other than ASCII, or a line end of printable characters")
    missing = dialect.line([dialect.missing] * min(columns, 2))
    missing = missing if columns == 1 else missing[: len(missing) // 2]
    if columns == 1:
        dialect.line([""])  # Without quotes, Python refuses to write an empty row.
    text = (missing + dialect.lineterminator).encode()
    return lines.Marks(
        classes=space.put(byte_classes(dialect)),
        suspects=tuple(np.uint8(ord(each)) for each in special[1:].ljust(2, "\0")),
        delimiter=np.uint8(ord(dialect.delimiter)),
        quote=ord(dialect.quotechar or "\0"),
        text=_put_bytes(text, space),
        missing_size=len(missing.encode()),
        size=len(text),
        quotes_empty=columns == 1,
    )


def _put_bytes(text: bytes, space: Space) -> Array:
    return space.put(np.frombuffer(text or b"\0", np.uint8).copy())


class Records:
    """The table of the columns' records. It keeps alive the arrays whose addresses it holds."""

    def __init__(self, columns: Sequence[Styled], dialect: Dialect, space: Space) -> None:
        self._space, self._arrays = space, list[Array]()
        size = len(columns[0])
        table = np.zeros((len(columns), cells.RECORD_SIZE), np.int64)
        for record, styled in zip(table, columns, strict=True):
            self._describe(record, styled)
            record[cells.QUOTING] = _quoting(styled, dialect)
        self.table = space.put(table.ravel())
        for at in np.flatnonzero(table[:, cells.PRECISIONS]).tolist():
            for_each(_note_precision, size, self.table, at, cost=5)

    def _describe(self, record: np.ndarray, styled: Styled) -> None:
        column = self._loaded(styled)
        record[cells.KIND], record[cells.VALIDITY] = styled.kind, self._address(column.validity)
        if isinstance(column, StringColumn):
            record[cells.VALUES], record[cells.SIZE] = (
                self._address(column.offsets),
                len(column.data),
            )
            record[cells.SECOND] = self._address(column.data)
            return
        record[cells.VALUES], record[cells.SIZE] = (
            self._address(column.values),
            column.dtype.itemsize,
        )
        record[cells.HAS_SENTINEL] = column.sentinel and styled.kind in (Kind.FLOAT, Kind.TIME)
        record[cells.DECIMALS] = -1 if styled.decimals is None else styled.decimals
        if styled.kind is Kind.FLOAT:
            record[cells.HAS_SENTINEL] |= styled.hides_nan
            record[cells.POINT] = ord(styled.point)
            record[cells.IS_SINGLE] = column.dtype.itemsize == 4 and not styled.is_widened
            record[cells.SCIENTIFIC_FROM] = np.float64(styled.scientific_from).view(np.int64)
        elif styled.kind is Kind.TIME:
            record[cells.SIZE] = SECOND // tick_of(column.dtype)
            record[cells.IS_PATTERNED] = styled.is_patterned
            if styled.utc is not None:
                utc = load(styled.utc, self._space)
                assert isinstance(utc, FixedColumn)
                record[cells.SECOND] = self._address(utc.values)
            if styled.chunk_rows and not styled.is_patterned:
                precisions = self._space.zeros(-(-len(column) // styled.chunk_rows), np.int32)
                record[cells.PRECISIONS] = self._address(precisions)
                record[cells.CHUNK_ROWS] = styled.chunk_rows

    def _loaded(self, styled: Styled) -> Loaded:
        column = _load(styled.column, self._space)
        if styled.codes is None:
            return column
        rows = unchecked.materialize(Cast(self._space.put(styled.codes), np.int64), len(styled))
        return gather_or_missing(column, rows)

    def _address(self, array: Any) -> int:
        self._arrays.append(array)  # to keep it alive
        return start_of(array)


def _load(column: Column, space: Space) -> Loaded:
    """Load a column, but leave a slice of the host's strings with the offsets that it has."""
    bare = column.column if isinstance(column, MaskedColumn) else column
    if space.on_gpu or type(bare) is not StringColumn or bare.offsets.dtype != np.int64:
        return load(column, space)
    if isinstance(column, MaskedColumn):
        return replace(bare, validity=unpack_bits([column.validity], space))
    return bare


def _quoting(styled: Styled, dialect: Dialect) -> int:
    if styled.is_quoted:
        return lines.ALWAYS
    characters = _TEXTS[styled.kind][1] + (styled.point if styled.kind is Kind.FLOAT else "")
    characters += dialect.time_pattern if styled.is_patterned else ""
    return lines.IF_NEEDED if _calls_for_any(characters, dialect) else lines.NEVER


@functools.lru_cache(maxsize=64)
def _calls_for_any(characters: str, dialect: Dialect) -> bool:
    return bool(byte_classes(dialect)[list(characters.encode())].any())


@device
def _note_precision(row: int, records: Items, column: int) -> None:
    record = advance(records, column * cells.RECORD_SIZE)
    if not cells.is_missing(record, row):
        precisions = cells.array_in(record, cells.PRECISIONS, np.int32)
        chunk, needed = row // record[cells.CHUNK_ROWS], np.int32(cells.precision_of(record, row))
        if atomic.load(precisions, chunk) < needed:
            atomic.maximum(precisions, chunk, needed)

"""Finding the first of some forms that all fields of a column have."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .blocks import Block
from .categories import words_in
from .convert import Converter, Report, Request
from .dialect import IrregularError
from .fields import Fields
from .forms import TEXT, Form
from .missing import Missing


class CsvColumn(NamedTuple):
    """What is known of a column, from the rows so far.

    Attributes:
        position: Which field of a row it is.
        forms: The one that those rows have, and then those to try if others do not.
        words: If its text is to be categorical, its distinct strings.
    """

    name: str
    position: int
    forms: tuple[Form, ...]
    missing: Missing
    words: frozenset[str] | None = None
    has_values: bool = False
    has_missing: bool = False

    @property
    def form(self) -> Form:
        """How to read it."""
        form = self.forms[0]
        return form._replace(dtype=form.gapped) if self.has_missing else form  # type: ignore[arg-type]

    @property
    def is_filled(self) -> bool:
        """Whether its type relies on no value being missing."""
        return self.form.gapped is None or self.form.gapped != self.form.dtype

    @property
    def is_open(self) -> bool:
        """Whether more rows could change its type."""
        return self.form != TEXT or self.words is not None

    def request(self, *, is_kept: bool) -> Request:
        """Return the request to read or check it."""
        return Request(self.position, self.form, self.missing, is_kept or self.words is not None)

    def agrees_with(self, report: Report) -> bool:
        """Tell whether more rows leave its type as it is."""
        return report.failed_row is None and not (report.has_missing and self.is_filled)


class Survey(NamedTuple):
    """The columns as some blocks have shown them, the size of those, and whether they are all."""

    columns: list[CsvColumn]
    rows: int
    nbytes: int
    is_whole: bool


def survey(blocks: Iterable[Block], converter: Converter, columns: Sequence[CsvColumn]) -> Survey:
    """Check each field of the blocks, unless its column's type is final."""
    found, rows, nbytes, is_whole = list(columns), 0, 0, False
    for block in blocks:
        _learn(converter, converter.cut(block.deliver(), block.census), found)
        rows, nbytes, is_whole = rows + block.census.rows, nbytes + block.nbytes, block.is_last
    return Survey(found, rows, nbytes, is_whole)


def _learn(converter: Converter, fields: Fields, columns: list[CsvColumn]) -> None:
    unchecked = list(range(len(columns)))
    while True:
        checked = [at for at in unchecked if columns[at].is_open]
        reports = converter.convert(fields, [columns[at].request(is_kept=False) for at in checked])
        failed = []
        for at, report in zip(checked, reports, strict=True):
            columns[at] = _updated(columns[at], report)
            if report.failed_row is not None:
                failed.append(at)
        if not (unchecked := failed):
            return


def _updated(column: CsvColumn, report: Report) -> CsvColumn:
    if report.failed_row is None:
        if report.has_missing and column.form.gapped is None:
            raise IrregularError(f"a missing value in {column.name!r}, whose dtype has none")
        return column._replace(
            words=None if column.words is None else column.words | words_in(report.column),  # type: ignore[arg-type]
            has_values=column.has_values or report.has_values,
            has_missing=column.has_missing or report.has_missing,
        )
    failed, *others = column.forms
    if column.has_values:  # Earlier blocks are not read again.
        others = [form for form in others if form.includes(failed)]
    if report.is_unsure or not others:
        raise IrregularError(f"a value in {column.name!r} that is no plain {failed.syntax}")
    return column._replace(forms=tuple(others))

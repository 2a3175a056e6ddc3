"""Telling the user where a CSV file is plainly not what the arguments say, and what cures that.

Nothing here changes how a file is read. The advice is a warning, or a note on pandas' error.
"""

import contextlib
import csv
import itertools
import re
import reprlib
import warnings
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from pandas.errors import ParserError, ParserWarning

from ....io.paths import Location, encoded
from ...dispatch.fallback import warn
from ..internals import open_text
from .csv_arguments import header_of, separator_of, usual_missing

_SEPARATORS = ",;\t|"
_UNDECODED = "\N{REPLACEMENT CHARACTER}"
_FIRST_LINES, _FIRST_VALUES = 20, 1000
_NUMBER = re.compile(r"(?ai)\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)\s*")
# Other spellings of numbers, and the arguments that read them.
_SPELLINGS = {
    r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}": "thousands=','",
    r"\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,}": "thousands='.' and decimal=','",
    r"\d{1,3},\d{3}": "thousands=',' or decimal=',', whichever it is",
    r"\d+,\d+": "decimal=','",
    r"\d{1,3}( \d{3})+([.,]\d+)?": "thousands=' '",
    r"\d{1,3}('\d{3})+([.,]\d+)?": 'thousands="\'"',
}
_DECORATED = re.compile(r"[\W_]*\d[\d\W_]*")
_DATE = re.compile(r"\d[-/:]\d")

Rows = Generator[tuple[int, list[str]], None, None]


class Adviser:
    """Reads files again with Python's `csv`, which counts lines."""

    def __init__(
        self,
        files: Sequence[Location],
        options: Mapping[str, Any],
        compression: Callable[[Location], Any],
    ) -> None:
        self._files, self._options, self._compression = files, options, compression
        self._separator, self._header = separator_of(options), header_of(options)
        skipped = options.get("skiprows", 0)
        self._skipped = range(skipped) if isinstance(skipped, int) else skipped
        is_plain = isinstance(self._separator, str) and len(self._separator) == 1
        is_plain &= isinstance(self._header, int | None) and not callable(skipped)
        if not is_plain or options.keys() & {"dialect", "comment", "lineterminator", "escapechar"}:
            self._files = []

    def check_start(self) -> None:
        """Warn of a first file that pandas has read, but surely not as was meant."""
        for file in self._files[:1]:
            if advice := self._on_layout(file) or self._on_names(self._named("dtype", "na_values")):
                warn(advice, ParserWarning)

    def check_other(self, file: Location, usual: Iterable[Hashable]) -> None:
        """Warn of a file whose columns are surely meant to be those of the first."""
        if not self._files:
            return
        if near := next(self._near_names(file, usual), None):
            warn(
                f"{near[0]} They become two columns, unless you pass header=0 and names.",
                ParserWarning,
            )
        elif advice := self._on_layout(file):
            warn(f"{advice} The first file differs, so give each a scan of its own.", ParserWarning)

    def on_reading(self, file: Location, error: Exception) -> str | None:
        """Return the advice on pandas' error in reading a file."""
        if not self._files:
            return None
        if isinstance(error, UnicodeError):
            return self._on_encoding(file)
        if advice := self._on_layout(file):
            return advice
        if isinstance(error, ParserError):
            if "fields in line" not in str(error):
                return "If quotes are ordinary characters there, pass quoting=csv.QUOTE_NONE."
            return "To leave such rows out pass on_bad_lines='skip', or to cut them short usecols."
        names = list(self._named("usecols", "parse_dates", "index_col"))
        advice = self._on_names(names, file) or self._on_later_header(names)
        return advice or self.on_text(self._numeric_labels(), is_sure=True)

    def on_absent(self, error: Exception) -> str | None:
        """Return the advice on an error that quotes the names of columns which are not there."""
        if not self._files:
            return None
        file, names = self._files[0], re.findall(r"'([^']+)'", str(error))
        advice = self._on_layout(file) or self._on_names(names) or self._on_later_header(names[:1])
        if advice:
            return advice
        first = self._first_rows(file)
        if not first or not names or names[0] in first[0][1] or "names" in self._options:
            return None
        return f"Line {first[0][0]} of {file.path} has {reprlib.repr(first[0][1])}."

    def on_text(self, labels: Iterable[Hashable], *, is_sure: bool = False) -> str | None:
        """Return the advice on the first of these columns that is text, though it has numbers."""
        for label in labels if self._files else ():
            with contextlib.closing(self._values(label)) as values:
                first = list(itertools.islice(values, _FIRST_VALUES))
                texts = [text for *_, text in first if not _DATE.search(text)]
                if is_sure or 2 * sum(map(bool, map(_DECORATED.fullmatch, texts))) > len(first):
                    for path, line, text in itertools.chain(first, values):
                        if not _NUMBER.fullmatch(self._plainly(text)):
                            where = f"line {line} of {path} has {text!r}"
                            cure = self._on_units(path, line) or _cure(label, text)
                            return f"{label!r} is text, since {where}. {cure}"
        return None

    def on_dates(self, labels: Iterable[Hashable]) -> str | None:
        """Return the advice on the first of these columns of text, where dates are wanted."""
        for label in labels if self._files else ():
            if label not in self._named("parse_dates"):
                return f"{label!r} is text. To read it as dates, pass parse_dates=[{label!r}]."
            if odd := self._first_non_date(label):
                path, line, text = odd
                cure = self._on_units(path, line) or (
                    f"Pass a date_format, or na_values=[{text!r}] if that means a missing value."
                )
                return f"{label!r} is text, since line {line} of {path} has {text!r}. {cure}"
        return None

    def _first_non_date(self, label: Hashable) -> tuple[str, int, str] | None:
        """As in pandas, the format is that of the first value unless one is given."""
        pattern = self._options.get("date_format")
        pattern = pattern.get(label) if isinstance(pattern, dict) else pattern
        how = {"format": pattern, "dayfirst": self._options.get("dayfirst", False), "utc": True}
        with contextlib.closing(self._values(label)) as values:
            first = list(itertools.islice(values, 1))
            while rows := first + list(itertools.islice(values, _FIRST_VALUES)):
                with warnings.catch_warnings(action="ignore"):
                    dates = pd.to_datetime([text for *_, text in rows], errors="coerce", **how)
                if dates.hasnans or len(rows) <= _FIRST_VALUES:
                    return next(itertools.compress(rows, dates.isna()), None)
        return None

    def _on_later_header(self, wanted: Iterable[Hashable]) -> str | None:
        """Return the cure if a name is not in the header, but in one of the next lines."""
        if "names" in self._options or not (first := self._first_rows(file := self._files[0])):
            return None
        for name, (line, row) in itertools.product(wanted, first):
            if name in row and name not in first[0][1]:
                where = f"Line {line} of {file.path} has {name!r}."
                return f"{where} If that is the header, {_skip_to(line)}"
        return None

    def _on_units(self, path: str, line: int) -> str | None:
        """Return the cure if this line is the one below the header, and has no number at all."""
        for number, row in self._first_rows(self._files[0])[1:2]:
            is_wordy = len(row) > 1 and not any(map(_NUMBER.fullmatch, row))
            if is_wordy and (path, line) == (self._files[0].path, number):
                return f"If that line belongs to the header, pass skiprows=[{line - 1}]."
        return None

    def _on_layout(self, file: Location) -> str | None:
        if not (first := self._first_rows(file)):
            return None
        (line, top), where = first[0], f"Line {first[0][0]} of {file.path}"
        if len(top) <= 2 and (hint := re.fullmatch("sep=(.?)", self._separator.join(top))):
            return f"{where} is no header. Pass sep={hint[1]!r} and skiprows={line}."
        for other in _SEPARATORS.replace(self._separator, "") if len(top) == 1 else "":
            if other in top[0] and all(other in row[0] for _, row in first):
                return f"{where} is one column, with {other!r} in it. Pass sep={other!r}."
        if self._header is not None and top[0].strip() and not any(map(str.strip, top[1:])):
            for number, row in first[1:-1]:
                if len(row) > 1 and all(re.search(r"[^\W\d]", cell) for cell in row):
                    return (
                        f"{where} looks like a title, and line {number} like the header. "
                        f"If so, {_skip_to(number)}"
                    )
        return None

    def _on_names(self, wanted: Iterable[Hashable], file: Location | None = None) -> str | None:
        for cause, is_indented in self._near_names(file or self._files[0], wanted):
            cure = "skipinitialspace=True" if is_indented else "header=0 and names"
            return f"{cause} Use that, or pass {cure}."
        return None

    def _near_names(self, file: Location, wanted: Iterable[Hashable]) -> Iterator[tuple[str, bool]]:
        """Say which names a header spells otherwise, and whether only by spaces in front."""
        if self._header is None or "names" in self._options:
            return
        line, header = next(iter(self._first_rows(file)), (0, []))
        spellings, exact = {_folded(name): name for name in header}, set(header)
        for name in wanted:
            if isinstance(name, str) and name not in exact and _folded(name) in spellings:
                near = spellings[_folded(name)]
                yield (
                    f"Line {line} of {file.path} has {near!r}, not {name!r}.",
                    near.lstrip() == name,
                )

    def _on_encoding(self, file: Location) -> str | None:
        encoding = self._options.get("encoding") or "utf-8"
        with contextlib.suppress(Exception), self._opened(file) as lines:
            for number, line in enumerate(lines, 1):
                if _UNDECODED in line:
                    likely = "utf-16" if "\0" in line else "cp1252"
                    cure = f"Pass the file's encoding, such as encoding={likely!r}."
                    return f"Line {number} is not {encoding}. {cure}"
        return None

    def _named(self, *arguments: str) -> Iterator[Hashable]:
        for name in arguments:
            value = self._options.get(name)
            if isinstance(value, dict) or (name != "na_values" and isinstance(value, list | tuple)):
                yield from value
            elif name == "index_col":
                yield value

    def _numeric_labels(self) -> list[Hashable]:
        dtypes = self._options.get("dtype")
        pairs = dtypes.items() if isinstance(dtypes, dict) else ()
        return [label for label, dtype in pairs if pd.api.types.is_any_real_numeric_dtype(dtype)]

    def _plainly(self, text: str) -> str:
        """Return a number as it would be spelled without `thousands` and `decimal`."""
        text, point = (
            text.replace(self._options.get("thousands", ""), ""),
            self._options.get("decimal", "."),
        )
        return text.translate({ord(point): ".", ord("."): point})

    def _values(self, label: Hashable) -> Generator[tuple[str, int, str], None, None]:
        """Yield the file, the line and the text of each value of a column that is not missing."""
        missing = self._missing(label)
        for file in self._files:
            rows = self._rows(file)
            header = [] if self._header is None else next(rows, (0, []))[1]
            names = list(self._options.get("names", header))
            at = names.index(label) if label in names else label
            if not isinstance(at, int):
                return
            for line, row in rows:
                if at < len(row) and row[at] not in missing:
                    yield file.path, line, row[at]

    def _missing(self, label: Hashable) -> set[str]:
        own = self._options.get("na_values", ())
        own = own.get(label, ()) if isinstance(own, dict) else own
        own = set(map(str, own if pd.api.types.is_list_like(own) else [own]))
        usual = usual_missing() if self._options.get("keep_default_na", True) else set()
        return own | usual if self._options.get("na_filter", True) else set()

    def _first_rows(self, file: Location) -> list[tuple[int, list[str]]]:
        with contextlib.closing(self._rows(file)) as rows:
            return list(itertools.islice(rows, _FIRST_LINES))

    def _rows(self, file: Location) -> Rows:
        """Yield the header and the rows, each with the number of its last line."""
        spelling = {"quotechar", "quoting", "skipinitialspace"} & self._options.keys()
        # Each codec has errors of its own, and pandas reports them all.
        with contextlib.suppress(Exception), self._opened(file) as lines:
            reader = csv.reader(
                lines, delimiter=self._separator, **{n: self._options[n] for n in spelling}
            )
            rows = (row for at, row in enumerate(reader) if row and at not in self._skipped)
            for row in itertools.islice(rows, self._header or 0, None):
                yield reader.line_num, [row[0].removeprefix("\ufeff"), *row[1:]]

    @contextlib.contextmanager
    def _opened(self, file: Location) -> Iterator[Any]:
        how = {"encoding": self._options.get("encoding"), "compression": self._compression(file)}
        with (
            file.filesystem.open_input_file(encoded(file.path)) as stream,
            open_text(stream, "r", errors="replace", **how) as handles,
        ):
            yield handles.handle


def on_dates_without_rows(files: Sequence[Location]) -> str:
    """Return the advice where dates are wanted, but pandas has read no value to parse."""
    return (
        f"{files[0].path if files else 'The CSV'} has no rows, so nothing tells that a column has "
        "dates. Convert the column with astype('datetime64[us]') first."
    )


def _skip_to(line: int) -> str:
    return f"pass skiprows={line - 1}."


def _cure(label: Hashable, text: str) -> str:
    for spelling, arguments in _SPELLINGS.items():
        if re.fullmatch(rf"\s*[-+]?({spelling})\s*", text):
            return f"To read it as a number, pass {arguments}."
    if any(map(str.isdigit, text)) and not text.startswith("#"):  # as in a spreadsheet's #DIV/0!
        return f"To read it as a number, pass converters={{{label!r}: a_function}}."
    return f"If that means a missing value, pass na_values=[{text!r}]."


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()

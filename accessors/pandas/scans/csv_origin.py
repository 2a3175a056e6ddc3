"""The start of a pipeline from CSV files: a scan by our kernels, or else pandas' frame."""

import contextlib
import copy
import functools
import io
import os
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import pandas as pd
from pandas.errors import ParserWarning
from pyarrow import fs

from ....io.csv.reading.files import CsvFile
from ....io.csv.reading.inference import Survey
from ....io.csv.reading.reader import CsvReader, CsvTable, Verdict
from ....io.paths import Location, list_files
from ....runtime.errors import UnsupportedError, WrongAssumptionError
from ...dispatch.dispatcher import Call, dispatch
from ...dispatch.fallback import warn
from ...dispatch.thresholds import ALWAYS
from ..frames.frame import Frame
from ..groups.grouped import Grouped
from ..internals import compression_of
from ..output.destinations import is_stream
from ..pipelines.origins import Origin
from ..pipelines.planning import columns_read
from ..pipelines.steps import Step
from .csv_advice import Adviser, on_dates_without_rows
from .csv_arguments import given, layout_of, separator_of
from .csv_frame import frame_of
from .csv_in_pandas import as_one, frames_of

_CODECS = {None: None, "gzip": "gzip", "bz2": "bz2", "zstd": "zstd"}
_FEWEST_BYTES = 1 << 20  # pandas reads less in the time that it takes to plan a scan.
_ROW_BYTES = 100  # as a guess, for the size from which a hand-over warns


def start_of(source: Any, filesystem: Any, options: Mapping[str, Any]) -> Step:
    """Return the first step of a pipeline."""
    options = given(options)
    if callable(options.get("usecols")):  # pandas asks it once for each name.
        options["usecols"] = functools.cache(options["usecols"])
    if options.keys() & {"iterator", "chunksize"}:
        raise TypeError("scan_csv reads in pieces by itself, and takes no iterator or chunksize")
    origin, start = CsvOrigin(source, filesystem, options), Step(None)
    origin.start(start, origin.sampled)
    origin.adviser.check_start()
    return start


class CsvOrigin(Origin):
    """Files and the arguments to read them with."""

    def __init__(self, source: Any, filesystem: Any, options: dict[str, Any]) -> None:
        self._source, self._options = source, options
        self._files: list[Location] = []
        if not _only_pandas_opens(source, filesystem):
            storage_options = options.pop("storage_options", None)
            self._files = list_files(source, filesystem, storage_options, "CSV").files
        self._nbytes = sum(file.size for file in self._files)
        self._verdict = Verdict(holds=True)
        self._whole: Survey | str | None = None  # or the cause of a refusal
        self.adviser = Adviser(self._files, options, self._compression)

    def start(self, step: Step, scan: Callable[[], tuple[Frame, int]]) -> None:
        """Make a step start from the frame of a scan, unless that is refused."""
        cause = "the input is too small to gain"

        def native() -> None:
            nonlocal cause
            try:
                step.state, step.rows = scan()
            except UnsupportedError as refusal:
                cause = str(refusal)
                raise
            step.saving = ALWAYS

        def original() -> None:
            step.pin(frame := self._in_pandas())
            self.is_empty = not len(frame)  # Only pandas reads such files.
            step.remark = f"pandas has read the CSV: {cause}."

        saving = ALWAYS if self._nbytes >= _FEWEST_BYTES or not self._files else 0
        rows = 0 if "nrows" in self._options else self._nbytes // _ROW_BYTES
        dispatch(Call("scan_csv", "pandas", rows, native, original, saving))
        step.origins = frozenset([self])

    def sampled(self) -> tuple[Frame, int]:
        """Return the scan with the dtypes of the first rows, and about its size."""
        if not self._files:
            raise UnsupportedError("a source that is no file of pyarrow's")
        files = [CsvFile(each.filesystem, each.path, self._codec(each)) for each in self._files]
        self._layout = layout = layout_of(files[0], self._options)
        self._table = CsvTable(files, layout.dialect, layout.width, self._nbytes)
        self._sample = self._table.survey(layout.columns, is_whole=False)
        verdict = Verdict(holds=self._sample.is_whole or None)
        scan = self._scan(self._sample, verdict)
        self._verdict = verdict
        return scan

    def read(self) -> tuple[pd.DataFrame, int]:
        """Return all rows, and the number of fields in a line."""
        try:
            rows = self.sampled()[0].collect()
        except WrongAssumptionError:
            rows = self._scan(self._surveyed(), Verdict(holds=True))[0].collect()
        return rows, self._layout.width

    def holds(self) -> bool:
        if self._verdict.holds is None:
            try:
                types = _types(self._surveyed())
            except UnsupportedError:
                types = []
            self._verdict.holds = types == _types(self._sample)
        return self._verdict.holds

    def correct(self, start: Step) -> None:
        right = copy.copy(self)
        right._verdict = Verdict(holds=True)
        right.start(start, lambda: self._scan(self._surveyed(), right._verdict))

    def advise(self, step: Step, error: Exception | None) -> None:
        if isinstance(error, KeyError | NameError):
            advice = self.adviser.on_absent(error)
        elif isinstance(error, AttributeError) and ".dt accessor" in str(error):
            if self.is_empty:
                advice = on_dates_without_rows(self._files)
            else:
                advice = self.adviser.on_dates(_text_labels(step))
        elif isinstance(error, TypeError | ValueError) or (error is None and _adds_up(step)):
            advice = self.adviser.on_text(_text_labels(step))
        else:
            return
        if advice and error:
            _add_to(error, advice)
        elif advice:
            warn(advice, ParserWarning)

    def _surveyed(self) -> Survey:
        """Read all rows for their types, once."""
        if self._whole is None:
            try:
                self._whole = self._table.survey(self._layout.columns, is_whole=True)
            except UnsupportedError as refusal:
                self._whole = str(refusal)
        if isinstance(self._whole, str):
            raise UnsupportedError(self._whole)
        return self._whole

    def _scan(self, found: Survey, verdict: Verdict) -> tuple[Frame, int]:
        reader = CsvReader(self._table, found, verdict)
        return frame_of(reader, self._layout, found.columns), reader.expected_size

    def _compression(self, file: Location) -> Any:
        compression = self._options.get("compression", "infer")
        return compression_of(file.path, "infer")[0] if compression == "infer" else compression

    def _codec(self, file: Location) -> str | None:
        compression = self._compression(file)
        if isinstance(compression, dict) or compression not in _CODECS:
            raise UnsupportedError(f"the compression {compression!r}")
        return _CODECS[compression]

    def _in_pandas(self) -> pd.DataFrame:
        options = dict(self._options)
        # Without rows, pandas would call every column int64.
        if _is_for_c(options) and options.get("nrows") != 0:
            options["low_memory"] = False
        if not self._files:
            return pd.read_csv(self._source, **options)
        frames = list(frames_of(self._files, self._read, options))
        for file, frame in zip(self._files, frames, strict=False):
            if not frame.columns.equals(usual := frames[0].columns):
                self.adviser.check_other(file, usual)
        return as_one(frames, self._files, self._read, options)

    def _read(self, file: Location, options: Mapping[str, Any]) -> pd.DataFrame:
        with contextlib.ExitStack() as stack:
            source: Any = file.path
            if not isinstance(file.filesystem, fs.LocalFileSystem):
                source = stack.enter_context(_NamedStream(file))
            try:
                return pd.read_csv(source, **options)
            except Exception as error:
                advice = self.adviser.on_reading(file, error) or ""
                _add_to(error, f"The file is {file.path}. {advice}")
                raise


class _NamedStream(io.BufferedReader):
    """A remote file, from whose name pandas infers its compression."""

    def __init__(self, file: Location) -> None:
        super().__init__(file.filesystem.open_input_file(file.path))
        self._path = file.path

    def __fspath__(self) -> str:
        return self._path


def _only_pandas_opens(source: Any, filesystem: Any) -> bool:
    """Whether this is a file object, a pipe or on the web."""
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "read")
    path = os.fspath(source)
    return path.startswith(("http://", "https://", "ftp://")) or is_stream(path, filesystem)


def _types(found: Survey) -> list[Hashable]:
    return [(column.form, column.words) for column in found.columns]


def _add_to(error: Exception, advice: str) -> None:
    """Put advice into an error's message, where a note would not show."""
    if isinstance(error, UnicodeDecodeError):
        error.reason += f". {advice}".rstrip()
    elif isinstance(error, KeyError):
        error.args = (*error.args, advice)
    elif len(error.args) == 1 and isinstance(error.args[0], str):
        error.args = (f"{error.args[0].rstrip().rstrip('.')}. {advice}".rstrip(),)
    else:
        error.add_note(advice)


def _adds_up(step: Step) -> bool:
    """Whether pandas would join or repeat text in this step, where numbers would be computed."""
    is_sum = any(word in ("sum", "cumsum") for word in _words([step.name, *step.arguments]))
    return is_sum or step.name in ("__mul__", "__rmul__", "mul")


def _words(value: Any) -> list[str]:
    """Return the strings in an argument."""
    if isinstance(value, list | tuple | dict):
        parts = value.items() if isinstance(value, dict) else value
        return [word for part in parts for word in _words(part)]
    return [value] if isinstance(value, str) else []


def _text_labels(step: Step) -> list[Hashable]:
    """Return the labels of the columns of text that a step may compute with."""
    labels = []
    for each in step.inputs:
        state = each.state
        frame, keys = (state.frame, state.key_labels) if isinstance(state, Grouped) else (state, ())
        if isinstance(frame, Frame):
            names = [frame.name] if frame.columns is None else list(frame.columns)
            written = " ".join(_words(step.arguments))
            read = (each is step.receiver and columns_read(step)) or names
            read = [name for name in read if str(name) in written] or read
            labels += [
                name
                for name, field in zip(names, frame.fields, strict=True)
                if isinstance(field.dtype, pd.StringDtype) and name in read and name not in keys
            ]
    return labels


def _is_for_c(options: Mapping[str, Any]) -> bool:
    """Whether pandas uses its parser in C, which alone has the argument `low_memory`."""
    separator = separator_of(options)
    is_plain = separator == r"\s+" or (isinstance(separator, str) and len(separator.encode()) == 1)
    is_plain &= not options.get("skipfooter") and not callable(options.get("on_bad_lines"))
    return is_plain and options.get("engine", "c") == "c"

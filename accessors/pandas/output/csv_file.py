"""`to_csv`, with the keywords that pandas has."""

import codecs
import io
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any, BinaryIO, NamedTuple

from ....io.atomic import Transaction
from ....io.backlog import Backlog
from ....io.paths import encoded
from ..internals import compression_of, open_text
from .csv_frames import feed_frames
from .csv_text import Text, csv_text
from .destinations import is_stream, located, via_draft

_UNWRITTEN_BYTES = 96 << 20  # more than a batch, so that the next is made while one is written
# Under these arguments, each of these formats keeps the name of its file.
_NAME_ARGUMENTS = {"gzip": "filename", "zip": "archive_name", "tar": "name"}


class _Coding(NamedTuple):
    """The arguments that turn text into bytes."""

    encoding: str
    errors: str
    compression: Any


def to_csv(
    result: Any,
    path_or_buf: Any = None,
    *,
    mode: str = "w",
    encoding: str | None = None,
    errors: str = "strict",
    compression: Any = "infer",
    storage_options: Any = None,
    filesystem: Any = None,
    **options: Any,
) -> str | None:
    """Write what `to_table` takes, or return its text."""
    pieces: list[str] = []
    coding = _Coding(encoding or "utf-8", errors or "strict", compression)
    write: Callable[[Iterator[Text]], None] = partial(_into_list, pieces)
    if path_or_buf is not None:
        target, filesystem = located(path_or_buf, filesystem, storage_options)
        write = partial(_into_stream, target, mode, coding)
        if not is_stream(target, filesystem):
            coding = coding._replace(compression=_named(compression, path_or_buf))
            # Adding to an archive rewrites its end, which only its library can do, and in place.
            if "a" not in mode or coding.compression["method"] not in ("zip", "tar"):
                write = partial(_into_file, target, filesystem, mode, coding)
            elif filesystem is not None:
                raise ValueError("only a local archive can be appended to")
    feed_frames(result, options, lambda frames: write(csv_text(frames, options)))
    return "".join(pieces) if path_or_buf is None else None


def _named(compression: Any, path: Any) -> dict[str, Any]:
    """Return the compression that pandas picks for this path, to apply to a draft of it."""
    method, arguments = compression_of(path, compression)
    if method in _NAME_ARGUMENTS:
        name = os.path.basename(path).removesuffix(".zip" if method == "zip" else "")
        arguments.setdefault(_NAME_ARGUMENTS[method], name)
    return {"method": method, **arguments}


def _into_list(pieces: list[str], texts: Iterable[Text]) -> None:
    pieces[:] = map(_decoded, texts)


def _into_stream(target: Any, mode: str, coding: _Coding, texts: Iterable[Text]) -> None:
    spooled = _Coding("utf-8", "surrogatepass", None)

    def send(draft: BinaryIO) -> None:
        text = io.TextIOWrapper(draft, spooled.encoding, spooled.errors, newline="")
        with text, open_text(target, mode, **coding._asdict()) as opened:
            shutil.copyfileobj(text, opened.handle)

    via_draft(lambda draft: _write_behind(_encoded(texts, spooled), draft), send)


def _into_file(
    path: str, filesystem: Any, mode: str, coding: _Coding, texts: Iterable[Text]
) -> None:
    action = mode.strip("bt+")
    if action not in ("w", "a", "x"):
        raise ValueError(f"mode must be 'w', 'a' or 'x', not {mode!r}")
    with Transaction(filesystem) as transaction:
        size = transaction.filesystem.get_file_info(encoded(path)).size
        if action == "x" and size is not None:
            raise FileExistsError(f"cannot write {path}: it exists, and the mode is {mode!r}")
        with transaction.create(path, append=action == "a") as file:
            if coding.compression["method"] is None:
                _write_behind(_encoded(texts, coding, action == "a" and bool(size)), file)
            else:
                with open_text(file, "wb", **coding._asdict()) as opened:
                    _write_behind(map(_decoded, texts), opened.handle)


def _encoded(texts: Iterable[Text], coding: _Coding, is_appended: bool = False) -> Iterator[Any]:
    codec = codecs.lookup(coding.encoding)
    encoder, is_utf8 = codec.incrementalencoder(coding.errors), codec.name == "utf-8"
    if is_appended:
        encoder.setstate(0)  # no second byte order mark
    for text in texts:
        yield text if is_utf8 and not isinstance(text, str) else encoder.encode(_decoded(text))


def _write_behind(pieces: Iterable[Any], file: IO[Any]) -> None:
    """Write on another thread, while the next pieces are made."""
    with Backlog(1, _UNWRITTEN_BYTES) as backlog:
        for piece in pieces:
            backlog.submit(len(piece), file.writelines, [piece])


def _decoded(text: Text) -> str:
    return text if isinstance(text, str) else str(text.data, "utf-8")

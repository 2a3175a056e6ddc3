"""Which files a path, a folder, a pattern or a list of those stands for, and their partitions."""

import contextlib
import fnmatch
import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

Path = str | os.PathLike[str]

_HIDDEN = ("_", ".")  # Writers keep notes and unfinished files under such names.
_WILDCARD = re.compile(r"[*?\[]")
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Location(NamedTuple):
    """A path in a file system, and the bytes of the file if it is listed."""

    filesystem: fs.FileSystem
    path: str
    size: int = 0


class Listing(NamedTuple):
    """Files in order, and for each key in their folders' names its value for each file."""

    files: list[Location]
    partitions: dict[str, pa.DictionaryArray]


def encoded(path: str) -> bytes:
    """Return a path for pyarrow, which takes a name that is not UTF-8 only as bytes."""
    return path.encode(errors="surrogateescape")


def path_of(entry: fs.FileInfo) -> str:
    """Return an entry's path as Python spells it, even if it is not UTF-8."""
    try:
        return entry.path
    except UnicodeDecodeError as error:
        return error.object.decode(errors="surrogateescape")


def list_files(
    source: Path | Sequence[Path],
    filesystem: Any = None,
    storage_options: Mapping[str, Any] | None = None,
    kind: str = "Parquet",
) -> Listing:
    """Find the files. A name that starts with `_` or `.` counts only where it is spelled out."""
    if isinstance(source, bytes) or hasattr(source, "read"):
        raise TypeError(f"a scan takes paths, not a {type(source).__name__}")
    paths = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not paths:
        raise ValueError("the list of paths is empty")
    files, roots, is_one_name = [], [], isinstance(source, str | os.PathLike)
    for given in paths:
        system, path, _ = _located(os.fspath(given), filesystem, storage_options)
        entry = system.get_file_info(encoded(path))
        root, matches = (
            path if entry.type == fs.FileType.Directory else posixpath.dirname(path),
            [entry],
        )
        if entry.type == fs.FileType.NotFound and _WILDCARD.search(path):
            root, parts = _split_pattern(system, path)
            matches, is_one_name = list(_matches(system, root, parts)), False
        found = sorted({file for match in matches for file in _files_at(system, match)})
        if not found:
            raise FileNotFoundError(f"there is no {kind} file at {given}")
        files += [Location(system, *each) for each in found]
        roots.append(root.lstrip("/"))
    shared = posixpath.commonpath(roots)
    # pandas takes no column from the name of the one folder that it is given.
    while "=" in posixpath.basename(shared) and not is_one_name:
        shared = posixpath.dirname(shared)
    folders = [file.path.lstrip("/").removeprefix(shared).split("/")[:-1] for file in files]
    return Listing(files, _partitions(folders))


def _located(path: str, filesystem: Any, storage_options: Mapping[str, Any] | None) -> Location:
    if filesystem is None and "://" in path:
        filesystem, path = _from_uri(path, storage_options)
    elif storage_options:
        raise ValueError("storage_options is for a URI that is given without a filesystem")
    if filesystem is None:
        filesystem = fs.LocalFileSystem()
    elif hasattr(filesystem, "_strip_protocol"):  # fsspec's
        path = filesystem._strip_protocol(path)
        filesystem = fs.PyFileSystem(fs.FSSpecHandler(filesystem))
    elif not isinstance(filesystem, fs.FileSystem):
        raise TypeError(
            f"filesystem must be pyarrow's or fsspec's, not a {type(filesystem).__name__}"
        )
    if isinstance(filesystem, fs.LocalFileSystem):
        return Location(filesystem, os.path.abspath(os.path.expanduser(path)))
    return Location(filesystem, path.rstrip("/"))


def _from_uri(uri: str, storage_options: Mapping[str, Any] | None) -> tuple[Any, str]:
    """As in pandas, fsspec gets the URIs that have options, or that pyarrow does not know."""
    if not storage_options:
        with contextlib.suppress(pa.ArrowInvalid):
            return fs.FileSystem.from_uri(uri)
    import fsspec

    return fsspec.url_to_fs(uri, **storage_options or {})


def _split_pattern(system: fs.FileSystem, pattern: str) -> tuple[str, list[str]]:
    """Return the deepest folder that a pattern spells out, and the names after it."""
    root, name = posixpath.split(pattern)
    parts = [name]
    while (
        _WILDCARD.search(root) and system.get_file_info(encoded(root)).type != fs.FileType.Directory
    ):
        root, name = posixpath.split(root)
        parts.insert(0, name)
    return root, parts


def _matches(system: fs.FileSystem, folder: str, parts: Sequence[str]) -> Iterator[fs.FileInfo]:
    """Yield the files and folders below a folder that match the names of a pattern."""
    part, *rest = parts
    if part == "**" and rest:
        yield from _matches(system, folder, rest)
    if _WILDCARD.search(part):
        entries = [
            entry
            for entry in system.get_file_info(
                fs.FileSelector(encoded(folder), allow_not_found=True)
            )
            if fnmatch.fnmatchcase(name := posixpath.basename(path_of(entry)), part)
            and (part.startswith(_HIDDEN) or not name.startswith(_HIDDEN))
        ]
    else:
        entries = [system.get_file_info(encoded(posixpath.join(folder, part)))]
    for entry in entries:
        if not rest:
            yield entry
        elif entry.type == fs.FileType.Directory:
            yield from _matches(system, path_of(entry), parts if part == "**" else rest)


def _files_at(system: fs.FileSystem, entry: fs.FileInfo) -> Iterator[tuple[str, int]]:
    path = path_of(entry)
    if entry.type == fs.FileType.Directory:
        for each in system.get_file_info(fs.FileSelector(encoded(path), recursive=True)):
            names = path_of(each).removeprefix(path).split("/")
            if each.is_file and not any(name.startswith(_HIDDEN) for name in names):
                yield path_of(each), each.size
    elif entry.is_file:
        yield path, entry.size


def _partitions(folders: Sequence[Sequence[str]]) -> dict[str, pa.DictionaryArray]:
    """Return the column of each key, given the names of each file's folders."""
    for name in {name for names in folders for name in names if "=" in name}:
        if encoded(name).decode(errors="replace") != name:
            raise ValueError(f"the folder {name!r} names a partition, but not in UTF-8")
    split = ([each.partition("=") for each in names] for names in folders)
    pairs = [{unquote(key): unquote(text) for key, sign, text in each if sign} for each in split]
    columns = {}
    for key in dict.fromkeys(key for each in pairs for key in each):
        texts = [each.get(key, NULL_PARTITION) for each in pairs]
        values = pa.array([None if text == NULL_PARTITION else text for text in texts], pa.string())
        with contextlib.suppress(pa.ArrowInvalid):  # As in pyarrow, a key is int32 if it can be.
            values = values.cast(pa.int32())
        columns[key] = values.dictionary_encode()
    return columns

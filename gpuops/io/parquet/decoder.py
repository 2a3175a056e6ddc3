"""Choosing the columns of each run of row groups that our kernels decode, and starting on them."""

from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager
from functools import partial
from itertools import compress

import numpy as np

from ...runtime.memory.spaces import Space
from ..positional import side_streams_of
from ..reader import Loader, Target
from . import headers
from .fetch import ColumnChunks, Span
from .file import ParquetFile
from .page_index import PageIndex, index_pages
from .stored_types import Decoding
from .to_columns import start_decoding


class Decoder:
    """Decodes columns to their targets in a space, as far as each file allows."""

    def __init__(self, targets: Mapping[str, Target], space: Space) -> None:
        self._targets, self.space = targets, space
        self.room, self.is_abandoned = space.available_bytes(), False
        self.side_streams = side_streams_of(space, self.room)
        self._latest: tuple[ParquetFile, dict[str, Decoding]] | None = None

    def decodings(self, file: ParquetFile) -> dict[str, Decoding]:
        """Return how to decode each column whose type allows it. Most files are like the last."""
        latest = self._latest
        if latest is None or not (latest[0] is file or file.has_schema_of(latest[0])):
            found = {name: file.decoding(name, target) for name, target in self._targets.items()}
            latest = self._latest = file, {name: each for name, each in found.items() if each}
        return latest[1]

    def expected(self, files: Sequence[ParquetFile]) -> list[str]:
        """Return the columns of which the footers show nothing that is left to pyarrow."""
        first, *others = map(self.decodings, files)
        return [name for name in _shared(first, others) if all(f.is_usual(name) for f in files)]

    def start(self, parts: Sequence[tuple[ParquetFile, Sequence[int]]]) -> dict[str, Loader]:
        """Read some row groups of each file. Return what makes the columns that we decode."""
        if not self._targets:
            return {}
        first, *others = (self.decodings(file) for file, _ in parts)
        names = _shared(first, others)
        located = [file.locate(groups, names) for file, groups in parts]
        is_ours = np.concatenate(located, axis=1)[:, :, headers.CODEC].min(axis=1) >= 0
        if not is_ours.any():
            return {}
        spans = [
            Span(file.path, partial(self._open, file), chunks[is_ours])
            for (file, _), chunks in zip(parts, located, strict=True)
        ]
        size = sum(file.group_sizes[at] for file, groups in parts for at in groups)
        return self._started(size, spans, {name: first[name] for name in compress(names, is_ours)})

    def index(self, file: ParquetFile, group: int, longest: int) -> dict[str, PageIndex]:
        """Index the columns of a row group that we decode, and whose pages are at most so long."""
        found = {}
        for name, decoding in self.decodings(file).items():
            chunk = file.locate([group], [name])[0, 0]
            if chunk[headers.CODEC] >= 0 and not decoding.is_categorical:
                with file.descriptor() as descriptor:
                    index = index_pages(descriptor, chunk, decoding)
                if index and np.diff(index.rows).max() <= longest:
                    found[name] = index
        return found

    def start_part(
        self, file: ParquetFile, indexes: Mapping[str, PageIndex], start: int, size: int
    ) -> dict[str, Loader]:
        """`start` on some rows of an indexed row group."""
        if not indexes:
            return {}
        chunks = np.array([[each.covering(start, start + size)] for each in indexes.values()])
        decodings, span = self.decodings(file), Span(file.path, partial(self._open, file), chunks)
        loaders = self._started(size, [span], {name: decodings[name] for name in indexes})
        if len(loaders) < len(indexes):
            raise OSError(f"cannot read {file.path}: it has changed while it was read")
        return loaders

    def _open(self, file: ParquetFile) -> AbstractContextManager[int]:
        if self.is_abandoned:
            raise CancelledError
        return file.descriptor()

    def _started(
        self, size: int, spans: Sequence[Span], decodings: Mapping[str, Decoding]
    ) -> dict[str, Loader]:
        batch = ColumnChunks(size, spans, [*decodings], [*decodings.values()])
        return start_decoding(batch, self.space, self.side_streams)


def _shared(first: Mapping[str, Decoding], others: Sequence[Mapping[str, Decoding]]) -> list[str]:
    """Return the columns that are decoded in the same way in all files."""
    others = [other for other in others if other is not first]
    return [name for name in first if all(other.get(name) == first[name] for other in others)]

"""The other half of reading a batch: from fetched pages to columns, in either space."""

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...device.unchecked import backend
from ...runtime import options
from ...runtime.language.arrays import start_of
from ...runtime.language.core import static
from ...runtime.memory.gpu import SideStreams
from ...runtime.memory.spaces import HOST, Array, Space, absent, space_of, to_host
from ...table.columns.coded import CodedStrings, ranked
from ...table.columns.layouts import FixedColumn, Loaded, StringColumn
from ...table.columns.loading import load
from ...table.columns.strings import copy_strings
from ...thread.iterators import Strided
from ...thread.parquet import tables as t
from ...thread.strings import Strings
from ..arrow_columns import to_arrow
from ..reader import Loader, Target
from . import headers
from .fetch import ColumnChunks, Fetched, fetch
from .stored_types import BOUNDS

_FAULTS = {
    t.BAD_CODE: "a dictionary index is out of range",
    t.BAD_VALUES: "a page's values are damaged or cut short",
    t.BAD_LEVELS: "a page's definition levels are damaged or cut short",
    t.BAD_SNAPPY: "a page's Snappy data is damaged",
}
# Strings stay codes if a batch's dictionaries have at most this many entries and bytes together,
# and at most one entry for this many rows.
_CODED_ENTRIES, _CODED_BYTES, _ROWS_AN_ENTRY = 1 << 16, 1 << 22, 4
# So few always stay codes, for a join may repeat them. Python ranks them faster than pyarrow.
_FEW_ENTRIES = 32
_ALIGNMENT = 16
_FEWEST_GPU_BYTES = 4 << 20  # The host decodes less in the time that a GPU takes over one page.


class Codebook(NamedTuple):
    """A column's distinct strings in order, and the place there of each dictionary entry.

    A categorical column has no words here: its places are among its categories.
    """

    words: tuple[bytes, ...]
    codes: np.ndarray


def start_decoding(
    batch: ColumnChunks, space: Space, side_streams: SideStreams | None
) -> dict[str, Loader]:
    """Read a batch now, on any thread, and return what makes each column, once.

    With side streams, the GPU's part is done now too. Columns that turn out to have an encoding
    that we do not decode are left out.
    """
    columns, home = dict[int, Loaded](), HOST if batch.nbytes < _FEWEST_GPU_BYTES else space
    side_streams = side_streams if home.on_gpu else None
    with (side_streams or contextlib.nullcontext)():
        fetched = fetch(batch, space if side_streams else HOST)
        with options.options(cpu_threads=1):  # This is less work than to wait for the pool.
            pending = [(fetched, _codebooks(fetched), home)]
        if side_streams:
            columns.update(_decode(*pending.pop()))

    def take(at: int) -> Loaded:
        if pending:  # The first call decodes them all.
            columns.update(_decode(*pending.pop()))
        return columns.pop(at) if home is space else load(columns.pop(at), space)

    return {batch.names[at]: partial(take, at) for at in fetched.usual}


def _codebooks(fetched: Fetched) -> dict[int, Codebook]:
    """Join the dictionaries of each column that can stay codes."""
    chunks, columns = fetched.chunks, fetched.columns.copy()
    pages = fetched.pages.table[: fetched.pages.dictionaries]
    entries = chunks[:, :, headers.ENTRIES].sum(axis=1)
    nbytes = np.bincount(pages[:, t.COLUMN], pages[:, t.PLAIN_SIZE], len(columns))
    is_worthwhile = np.array([each.is_categorical for each in fetched.batch.decodings]) | (
        (entries > 0)
        & (entries <= min(_CODED_ENTRIES, max(fetched.batch.size // _ROWS_AN_ENTRY, _FEW_ENTRIES)))
        & (nbytes <= _CODED_BYTES)
    )
    has_only_codes = ~chunks[:, :, [headers.FAULT, headers.HAS_PLAIN_VALUES]].any(axis=(1, 2))
    is_coded = (columns[:, t.STORAGE] == t.STRINGS) & has_only_codes & is_worthwhile
    if not is_coded.any():
        return {}
    counts = entries[is_coded]
    firsts, bounds = counts.cumsum() - counts, space_of(fetched.data).empty(counts.sum(), BOUNDS)
    columns[is_coded, t.ENTRIES] = start_of(bounds) + BOUNDS.itemsize * firsts
    pages = pages[is_coded[pages[:, t.COLUMN]]]
    _, _held = _run(fetched.batch, fetched.data, pages, len(pages), columns)
    words = to_arrow(load(_strings(bounds, None), HOST), pa.large_binary()).chunk(0)
    parts = zip(np.flatnonzero(is_coded).tolist(), firsts.tolist(), counts.tolist(), strict=True)
    targets = [each.target for each in fetched.batch.decodings]
    return {at: _codebook(words.slice(first, count), targets[at]) for at, first, count in parts}


def _decode(fetched: Fetched, codebooks: dict[int, Codebook], space: Space) -> dict[int, Loaded]:
    data, columns, decodings = space.put(fetched.data), fetched.columns, fetched.batch.decodings
    fields = [headers.ENTRIES, headers.ROWS, headers.SKIPPED_ROWS]
    entries, rows, skipped = fetched.chunks[:, :, fields].sum(axis=1).T.tolist()
    arrays: dict[int, tuple[Array, Array | None, Array]] = {}
    for at in fetched.usual:
        book, decoding = codebooks.get(at), decodings[at]
        looked_up = space.put(book.codes) if book else space.empty(entries[at], decoding.dtype)
        validity = space.empty(rows[at], np.bool_) if decoding.is_optional else None
        arrays[at] = space.empty(rows[at], looked_up.dtype), validity, looked_up
        columns[at, t.VALUES : t.ENTRIES + 1] = [start_of(each) for each in arrays[at]]
        if book:
            columns[at, t.WIDTH] = book.codes.itemsize
        elif decoding.storage == t.STRINGS:
            columns[at, t.FILL] = start_of(data)  # an empty string that can be read past

    pages, dictionaries, _ = fetched.pages
    if codebooks:
        is_done = np.isin(pages[:dictionaries, t.COLUMN], list(codebooks))
        pages = np.concatenate([pages[:dictionaries][~is_done], pages[dictionaries:]])
        dictionaries -= int(is_done.sum())
    gapped, _held = _run(fetched.batch, data, pages, dictionaries, columns)

    results: dict[int, Loaded] = {}
    for at in list(arrays):
        values, validity, _ = arrays.pop(at)
        target = decodings[at].target
        if gapped[at] and target.is_filled:
            raise fetched.batch.damage(
                gapped[at] - 1, at, "it has nulls, though the footer says otherwise"
            )
        wanted = slice(skipped[at], skipped[at] + fetched.batch.size)
        is_masked = validity is not None and gapped[at] and not target.sentinel
        values, validity = values[wanted], validity[wanted] if is_masked else None  # type: ignore[index]
        if decodings[at].is_categorical:
            results[at] = FixedColumn(values, sentinel=True)
        elif at in codebooks:
            results[at] = CodedStrings(values, codebooks[at].words, validity)
        elif decodings[at].storage == t.STRINGS:
            results[at] = _strings(values, validity)
        else:
            results[at] = FixedColumn(values, validity, target.sentinel)
    return results


def _run(
    batch: ColumnChunks, data: Array, pages: np.ndarray, dictionaries: int, columns: np.ndarray
) -> tuple[Sequence[int], Array]:
    """Decode pages where `data` is.

    Returns:
        Each column's `GAPPED_FILE`, and the decompressed pages, which strings point into.
    """
    space = space_of(data)
    pages[:, t.LEVELS] += start_of(data)
    pages[:, t.AT] += start_of(data)
    plain = _place(pages, columns, space)
    placed = space.put(columns.ravel())
    backend("parquet", placed).decode(pages, dictionaries, placed)
    columns = to_host(placed).reshape(columns.shape)
    for at in np.flatnonzero(columns[:, t.FAULT])[:1]:
        fault, file = divmod(int(columns[at, t.FAULT]), 1 << 32)
        raise batch.damage(file, at, _FAULTS[fault])
    return columns[:, t.GAPPED_FILE].tolist(), plain


def _place(pages: np.ndarray, columns: np.ndarray, space: Space) -> Array:
    """Say where each page is decompressed to, and return the memory that this takes."""
    owners, sizes = pages[:, t.COLUMN], pages[:, t.PLAIN_SIZE]
    is_packed, is_dictionary = pages[:, t.CODEC] == t.SNAPPY, pages[:, t.KIND] == t.DICTIONARY
    widths = columns[owners, t.WIDTH]
    # A page that holds nothing but its decoded values goes straight to their place.
    is_final = (
        (columns[owners, t.STORAGE] == t.VERBATIM)
        & (pages[:, t.ENCODING] == t.PLAIN_VALUES)
        & (sizes == pages[:, t.COUNT] * widths)
        & ((pages[:, t.KIND] != t.DATA_V1) | (columns[owners, t.IS_OPTIONAL] == 0))
    )
    homes = columns[owners, np.where(is_dictionary, t.ENTRIES, t.VALUES)]
    rooms = np.where(is_packed & ~is_final, sizes + -sizes % _ALIGNMENT, 0)
    plain = space.empty(int(rooms.sum()) + t.PADDING, np.uint8)
    places = np.where(
        is_final, homes + pages[:, t.FIRST] * widths, start_of(plain) + rooms.cumsum() - rooms
    )
    pages[:, t.PLAIN] = np.where(is_packed, places, pages[:, t.AT])
    return plain


def _strings(bounds: Array, validity: Array | None) -> StringColumn:
    """Copy the strings between pairs of addresses, which are offsets from the null pointer."""
    starts, stops = (Strided(bounds.view(np.int64), at, static(2)) for at in (0, 1))
    return copy_strings(Strings(starts, stops, absent(np.uint8), 2**62), validity, len(bounds))


def _codebook(entries: pa.Array, target: Target) -> Codebook:
    if target.categories is not None:
        places = pc.index_in(entries, target.categories.cast(entries.type)).fill_null(-1)
        return Codebook((), places.to_numpy().astype(target.code_dtype))
    if len(entries) <= _FEW_ENTRIES:
        return Codebook(*ranked(entries.to_pylist()))
    encoded = entries.dictionary_encode()
    order = pc.array_sort_indices(encoded.dictionary)
    ranks = order.to_numpy().argsort().astype(np.min_scalar_type(len(order) - 1))
    words = tuple(encoded.dictionary.take(order).to_numpy(zero_copy_only=False))
    return Codebook(words, ranks[encoded.indices.to_numpy()])

"""Every use of pyarrow's private names. If a newer pyarrow lacks one, the import still works."""

import contextlib
import importlib
import struct
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from ..runtime.errors import UnsupportedError
from ..runtime.private_names import private

_FILE_MAGIC_BYTES = 8
_MESSAGE_HEADER = _SCHEMA_METADATA = 2  # their positions in Message.fbs and Schema.fbs


def description_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the `name`, `arity` and `options_class` of a function of pyarrow.compute."""
    return private(pa, function, "__arrow_compute_function__")


def tokens_of(expression: Any) -> list[tuple[str, Any]]:
    """Return an Expression in prefix order: "call", "field_ref", "literal", "options" and "end".

    It shows them only in its pickle, an Arrow file with the constants as columns and the tokens as
    metadata. pyarrow would make a dict of those, so they are read from the schema's flatbuffer.
    """
    try:
        _, (pickled,) = expression.__reduce__()
        constants = pa.ipc.open_file(pickled).get_batch(0)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise UnsupportedError(f"an expression that cannot be read: {error}") from None
    data = pa.ipc.read_message(pickled[_FILE_MAGIC_BYTES:]).metadata.to_pybytes()

    def number(kind: str, at: int) -> int:
        return struct.unpack_from(f"<{kind}", data, at)[0]

    def follow(at: int) -> int:
        return at + number("I", at)

    def member(table: int, position: int) -> int:
        return follow(table + number("H", table - number("i", table) + 4 + 2 * position))

    def text(at: int) -> str:
        return data[at + 4 : at + 4 + number("I", at)].decode()

    pairs = member(member(follow(0), _MESSAGE_HEADER), _SCHEMA_METADATA)
    tables = (follow(pairs + 4 + 4 * at) for at in range(number("I", pairs)))
    tokens = ((text(member(each, 0)), text(member(each, 1))) for each in tables)
    return [(k, constants[int(v)][0] if k in ("literal", "options") else v) for k, v in tokens]


def import_pandas_support() -> None:
    """pyarrow would import this at its first conversion, which fails once the main thread ends."""
    with contextlib.suppress(ImportError):
        importlib.import_module("pyarrow.pandas_compat")

"""A file's footer as plain Python values, and back. It is a struct in Thrift's compact protocol.

A struct is a dict from each field's number to its type and value, and a list is its items' type
and the items. Fields that are unknown here pass through. This is for footers that pyarrow has just
written, so nothing is checked.
"""

from typing import Any

Struct = dict[int, tuple[int, Any]]

MAGIC = b"PAR1"
TAIL_BYTES = 8  # the footer's length, and the magic

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, STRUCT = *range(1, 10), 12
_WIDTHS = {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8}  # A bool takes a byte only in a list.
_LONG_LIST = 15


def footer_size(tail: bytes | memoryview) -> int:
    """Return the bytes at the end of a file that come after its pages, given the last of them."""
    return int.from_bytes(tail[-TAIL_BYTES : -len(MAGIC)], "little") + TAIL_BYTES


def read_footer(tail: bytes | memoryview) -> Struct:
    """Parse the footer that these bytes end with."""
    return _read_struct(bytes(tail[-footer_size(tail) :]), 0)[0]


def footer_bytes(footer: Struct) -> bytes:
    """Return all that comes after the pages of a file. A struct in a list may be its bytes."""
    encoded = struct_bytes(footer)
    return encoded + len(encoded).to_bytes(4, "little") + MAGIC


def struct_bytes(fields: Struct) -> bytes:
    """Encode a struct."""
    out = bytearray()
    _write(out, STRUCT, fields)
    return bytes(out)


def _read_struct(data: bytes, at: int) -> tuple[Struct, int]:
    fields: Struct = {}
    number = 0
    while head := data[at]:
        kind, at = head & 15, at + 1
        if head >> 4:
            number += head >> 4
        else:
            number, at = _read(data, at, I16)
        value, at = (None, at) if kind <= FALSE else _read(data, at, kind)
        fields[number] = kind, value
    return fields, at + 1


def _read(data: bytes, at: int, kind: int) -> tuple[Any, int]:
    if I16 <= kind <= I64:
        zigzag, at = _read_varint(data, at)
        return (zigzag >> 1) ^ -(zigzag & 1), at
    if kind == STRUCT:
        return _read_struct(data, at)
    if kind == LIST:
        count, item_kind, at = data[at] >> 4, data[at] & 15, at + 1
        if count == _LONG_LIST:
            count, at = _read_varint(data, at)
        items = []
        for _ in range(count):
            item, at = _read(data, at, item_kind)
            items.append(item)
        return (item_kind, items), at
    size, at = _read_varint(data, at) if kind == BINARY else (_WIDTHS[kind], at)
    return data[at : at + size], at + size


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift, at = shift + 7, at + 1
    return value | byte << shift, at + 1


def _write(out: bytearray, kind: int, value: Any) -> None:
    if I16 <= kind <= I64:
        _write_varint(out, (value << 1) ^ (value >> 63))
    elif isinstance(value, bytes):
        if kind == BINARY:
            _write_varint(out, len(value))
        out += value
    elif kind == LIST:
        item_kind, items = value
        out.append(min(len(items), _LONG_LIST) << 4 | item_kind)
        if len(items) >= _LONG_LIST:
            _write_varint(out, len(items))
        for item in items:
            _write(out, item_kind, item)
    elif kind == STRUCT:
        last = 0
        for number, (field_kind, field) in value.items():
            if 0 < number - last < 16:
                out.append((number - last) << 4 | field_kind)
            else:
                out.append(field_kind)
                _write(out, I16, number)
            _write(out, field_kind, field)
            last = number
        out.append(0)


def _write_varint(out: bytearray, value: int) -> None:
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)

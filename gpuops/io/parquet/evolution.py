"""One schema for files whose columns were added or widened over time."""

from collections.abc import Sequence

import pyarrow as pa

from ..arrow_columns import as_type, is_bytes, plain_type
from .file import ParquetFile

_ANY_INTEGER = pa.decimal128(20, 0)


class CommonSchema:
    """Every column of some files, in a type that holds the values of them all.

    Attributes:
        origins: The first file that has values of each column.
        conflicts: Why there is no such type, for those columns. They keep their first type.
    """

    def __init__(self, files: Sequence[ParquetFile]) -> None:
        self.origins: dict[str, ParquetFile] = {}
        self.conflicts: dict[str, str] = {}
        self._types: dict[str, pa.DataType] = {}
        self._wideners: dict[str, ParquetFile] = {}
        for at, file in enumerate(files):
            if at and file.schema.equals(files[at - 1].schema):
                continue
            if len(file.types) < len(file.schema):
                raise ValueError(f"two columns of {file.path} have the same name")
            for name, kind in file.types.items():
                self._add(name, kind, file)
        self.schema = pa.schema(self._types, files[0].schema.metadata)

    @property
    def widened(self) -> list[str]:
        """The columns whose type is not the one that they have in their origin."""
        return [x for x, kind in self._types.items() if kind != self.origins[x].types[x]]

    def conformed(self, name: str, values: pa.ChunkedArray, file: ParquetFile) -> pa.ChunkedArray:
        """Return a file's values in the common type, or strings in any layout of it."""
        kind = self._types[name]
        if values.type == kind:
            return values
        kind = plain_type(kind)
        if is_bytes(kind) and plain_type(values.type) == kind:
            return values
        try:
            return as_type(values, kind)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise ValueError(f"{self._difference(name, file)}: {error}") from error

    def _add(self, name: str, kind: pa.DataType, file: ParquetFile) -> None:
        known = self._types.get(name)
        if known is None or pa.types.is_null(known):
            self._types[name], self.origins[name], self._wideners[name] = kind, file, file
        elif (wider := _wider(plain_type(known), plain_type(kind))) is None:
            self.conflicts.setdefault(name, self._difference(name, file))
            self._types[name] = plain_type(known)
        elif wider != plain_type(known):
            self._types[name], self._wideners[name] = wider, file

    def _difference(self, name: str, file: ParquetFile) -> str:
        other = self.origins[name] if self._wideners[name] is file else self._wideners[name]
        one, two = (f"{each.schema.field(name).type} in {each.path}" for each in (other, file))
        return f"the column {name!r} is {one}, but {two}"


def _wider(first: pa.DataType, second: pa.DataType) -> pa.DataType | None:
    """Return the type for the values of both, if there is one."""
    kinds = first, second
    if any(map(pa.types.is_decimal, kinds)) and any(map(pa.types.is_floating, kinds)):
        return None  # pyarrow would round the decimals.
    if any(map(pa.types.is_decimal, kinds)):  # pyarrow would leave an integer a digit short.
        first, second = (_ANY_INTEGER if pa.types.is_integer(kind) else kind for kind in kinds)
    if all(pa.types.is_timestamp(kind) and kind.tz for kind in kinds):
        second = pa.timestamp(second.unit, first.tz)  # A zone only says how to show an instant.
    schemas = [pa.schema({"": kind}) for kind in (first, second)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowTypeError, pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None

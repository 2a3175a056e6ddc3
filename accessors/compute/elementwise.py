"""The functions of one array, from the records in `table/scalar/` that have a name in Arrow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...io.arrow_columns import from_arrow, has_column, value_dtype
from ...plan.expressions import Reference, call
from ...runtime.errors import UnsupportedError
from ...table.columns.types import TEXT, type_of
from ...table.scalar.arithmetic import CAST
from ...table.scalar.function import Function, named_functions
from ...table.scalar.strings.padding import PAD, WIDEST, Side, centred
from ...table.scalar.strings.slices import SLICE, TO_THE_END
from ...table.scalar.strings.trimming import STRIPS
from ...table.scalar.text import SEARCHES
from . import gains
from .calls import never, replaces
from .inputs import Values, require_values, shaped_like
from .layouts import array_of
from .payload import computed

Options = Callable[..., tuple[Any, ...]]


def _serving(function: Function, name: str, options: Options = tuple) -> Callable[..., Values]:
    """Return the stand-in for `name`. `options` turns Arrow's settings into the function's."""

    @replaces(getattr(pc, name), gains.STREAMING, pyarrow_fails=never)
    def native(sample: Values, values: Values, **settings: Any) -> Values:
        column = from_arrow(values) if has_column(require_values(values).type) else None
        dtype = None if column is None else type_of(column).dtype
        if column is None or dtype is None or dtype.kind not in (function.takes or TEXT.kind):
            raise UnsupportedError(f"values of type {values.type}")
        result = call(function, Reference("values"), *options(**settings))
        if (numbers := value_dtype(sample.type)) is not None:
            result = call(CAST, result, numbers)
        (found,) = computed([result], {"values": column})
        return shaped_like(sample, [array_of(found, sample.type)])

    return native


def _slice(start: pa.Scalar, stop: int, step: int) -> tuple[Any, ...]:
    start = start.as_py()
    if step != 1 or min(start, stop) < -TO_THE_END:
        raise UnsupportedError("a slice of strings with a step, or with an extreme bound")
    return start, stop


def _padding(side: Side | None, width: int, padding: Any, **settings: bool) -> tuple[Any, ...]:
    fill = _bytes(padding)
    if not 0 <= width <= WIDEST or len(fill.decode(errors="replace")) != 1:
        raise UnsupportedError(f"a width above {WIDEST}, or no single character to fill in")
    return width, centred(settings["lean_left_on_odd_padding"]) if side is None else side, fill


def _affix(pattern: Any, ignore_case: bool) -> tuple[Any, ...]:
    if ignore_case:
        raise UnsupportedError("`ignore_case`")
    return (_bytes(pattern),)


def _bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _characters(characters: Any) -> tuple[Any, ...]:
    return (_bytes(characters).decode(),)


_WITH_OPTIONS: dict[str, tuple[Function, Options]] = {
    **{f"utf8_{side}trim": (STRIPS[f"{side}strip"], _characters) for side in ("", "l", "r")},
    "utf8_slice_codeunits": (SLICE, _slice),
    "utf8_lpad": (PAD, partial(_padding, Side.LEFT)),
    "utf8_rpad": (PAD, partial(_padding, Side.RIGHT)),
    "utf8_center": (PAD, partial(_padding, None)),
    "utf8_zero_fill": (PAD, partial(_padding, Side.AFTER_SIGN)),
    "starts_with": (SEARCHES["startswith"], _affix),
    "ends_with": (SEARCHES["endswith"], _affix),
}
ELEMENTWISE = {
    **{each.arrow: _serving(each, each.arrow) for each in named_functions() if each.arrow},
    **{name: _serving(each, name, options) for name, (each, options) in _WITH_OPTIONS.items()},
}

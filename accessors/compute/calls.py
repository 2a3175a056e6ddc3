"""Standing in for a function of pyarrow.compute: its signature, options and errors."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.errors import UnsupportedError
from ..fallback import Call, answer
from .inputs import Data, as_arrow, has_views, sample_of

Function = Callable[..., Any]

NEVER = 1 << 63  # The break-even size of work that pyarrow does as fast at any size.


def dispatch(
    name: str,
    inputs: Sequence[Any],
    min_rows: int,
    native: Function,
    original: Function,
    sample: Function | None = sample_of,
) -> Any:
    """Call `native(sample, *inputs)` or `original(*inputs)`.

    `sample` is the original's result on a row of nulls. So bad arguments and types raise
    pyarrow's own errors before any native work, and the result's names and types are known.
    """

    def run() -> Any:
        if not all(isinstance(each, Data) for each in inputs):
            raise UnsupportedError("an input that is neither an array nor a table")
        return native(original(*map(sample, inputs)) if sample else None, *inputs)

    def check() -> None:
        if not all(isinstance(each, Data) for each in inputs):
            original(*inputs)

    rows = max(len(each) if isinstance(each, Data) else 0 for each in inputs)
    hand_over = functools.partial(original, *inputs)
    return answer(Call(f"compute.{name}", "pyarrow", rows, min_rows, run, hand_over, check))


def break_even(min_rows: int, data: Any) -> int:
    """Return `min_rows`, or 0 for data with views, which pyarrow cannot move or sort at all."""
    return 0 if isinstance(data, Data) and has_views(data) else min_rows


def replaces(theirs: Any, min_rows: int, views: bool = False) -> Callable[[Function], Function]:
    """Give `native(sample, *inputs, **settings)` the signature of one of pyarrow's functions.

    Args:
        theirs: A function that pyarrow generates from its registry.
        min_rows: The size from which the native function is faster.
        views: Whether pyarrow refuses string views here, so that any size runs natively.
    """
    about = theirs.__arrow_compute_function__
    arity, options_class = about["arity"], getattr(pc, about["options_class"] or "", None)

    def decorate(native: Function) -> Function:
        @functools.wraps(theirs)
        def call(*args: Any, **kwargs: Any) -> Any:
            if len(args) < arity or isinstance(args[0], pc.Expression):
                return theirs(*args, **kwargs)
            inputs, pool = (
                [as_arrow(each) for each in args[:arity]],
                kwargs.pop("memory_pool", None),
            )
            given = _options(options_class, args[arity:], kwargs)

            def original(*data: Any) -> Any:
                return theirs(*data, *given[0], **given[1], memory_pool=pool)

            def run(sample: Any, *data: Any) -> Any:
                return native(sample, *data, **settings_of(given[1].get("options")))

            least = break_even(min_rows, inputs[0]) if views else min_rows
            return dispatch(about["name"], inputs, least, run, original)

        return call

    return decorate


def _options(options_class: Any, args: tuple, kwargs: dict[str, Any]) -> tuple[tuple, dict]:
    """Return the arguments as one options object, or as they are if pyarrow will refuse them."""
    rest = {key: value for key, value in kwargs.items() if key != "options"}
    options = kwargs.get("options")
    if options_class is None or (options is not None and (args or rest)):
        return args, kwargs
    if args or rest or isinstance(options, dict):
        options = options_class(*args, **(options or rest))
    return (), {"options": options}


def settings_of(options: pc.FunctionOptions | None) -> dict[str, Any]:
    """Return the fields of an options object, which shows them only in its serialised form."""
    if options is None:
        return {}
    fields = pa.ipc.open_file(options.serialize()).get_batch(0).column(0)[0]
    settings = {name: _setting(name, value) for name, value in fields.items() if name[0] != "_"}
    # Once serialised, a nested reference reads like a name with a dot in it.
    if "sort_keys" in settings and "FieldRef.Nested(" in repr(options):
        raise UnsupportedError("a nested field as a sort key")
    return settings


def _setting(name: str, value: pa.Scalar) -> Any:
    if name == "value_set":
        return value.values
    return value if name in ("start", "run_end_type") else value.as_py()

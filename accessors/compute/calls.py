"""Standing in for a function of pyarrow.compute: its signature, options and errors."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.errors import UnsupportedError
from ..dispatch.fallback import Call, answer, hand_over, takes_the_faster
from ..dispatch.pace import FEWEST_ROWS, UNRIVALLED, Pace
from .inputs import Data, as_arrow, has_views, sample_of
from .paces import Pacer, gain_of

Function = Callable[..., Any]


def dispatch(
    name: str,
    inputs: Sequence[Any],
    pace: Callable[[], Pace],
    native: Function,
    original: Function,
    *,
    sample: Function | None = sample_of,
    pyarrow_fails: Callable[[Any], bool] = has_views,
    rows: int | None = None,
) -> Any:
    """Call `native(sample, *inputs)` or `original(*inputs)`.

    Args:
        name: The function's.
        inputs: Its arrays and tables.
        pace: Returns the speeds of the two.
        native: Its first argument is the original's result on samples. So bad arguments and types
            raise pyarrow's own errors before any work, and the result's names and types are known.
        original: The call in pyarrow.
        sample: Draws the sample of an input. None if `native` does so itself.
        pyarrow_fails: Whether an input must run natively however small it is.
        rows: The size of the work, if not that of the longest input.
    """
    name, gain = f"compute.{name}", 0.0
    is_data = all(isinstance(each, Data) for each in inputs)
    if rows is None:
        rows = max(map(len, inputs)) if is_data else 0
    if is_data and any(map(pyarrow_fails, inputs)):
        gain = UNRIVALLED
    elif is_data and rows >= FEWEST_ROWS:
        gain = gain_of(pace(), rows, inputs)
    if gain <= 0 and takes_the_faster():
        return hand_over(name, "pyarrow", rows, original, *inputs)

    def run() -> Any:
        if not is_data:
            raise UnsupportedError("an input that is neither an array nor a table")
        return native(original(*map(sample, inputs)) if sample else None, *inputs)

    def check() -> None:
        if not is_data:
            original(*inputs)

    in_pyarrow = functools.partial(original, *inputs)
    return answer(Call(name, "pyarrow", rows, gain, run, in_pyarrow, check))


def replaces(
    theirs: Any, pacer: Pacer, pyarrow_fails: Callable[[Any], bool] = has_views
) -> Callable[[Function], Function]:
    """Give `native(sample, *inputs, **settings)` the signature of a function in pyarrow's registry.

    The settings are the fields of its options, if any were given. See `dispatch` for the rest.
    """
    about = theirs.__arrow_compute_function__
    arity, options_class = about["arity"], getattr(pc, about["options_class"] or "", None)

    def decorate(native: Function) -> Function:
        @functools.wraps(theirs)
        def call(*args: Any, memory_pool: pa.MemoryPool | None = None, **kwargs: Any) -> Any:
            if len(args) < arity or isinstance(args[0], pc.Expression):
                return theirs(*args, **kwargs)
            inputs = [as_arrow(each) for each in args[:arity]]
            rest, keywords = _options(options_class, args[arity:], kwargs)

            def original(*data: Any) -> Any:
                return theirs(*data, *rest, **keywords, memory_pool=memory_pool)

            def run(sample: Any, *data: Any) -> Any:
                return native(sample, *data, **settings_of(keywords.get("options")))

            pace = functools.partial(pacer, *inputs, *args[arity:], **kwargs)
            return dispatch(about["name"], inputs, pace, run, original, pyarrow_fails=pyarrow_fails)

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

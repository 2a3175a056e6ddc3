"""Standing in for a function of pyarrow.compute: its signature, options and errors."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from ...io.arrow_internals import description_of
from ...runtime.errors import MissingInternalError, UnsupportedError
from ..dispatch.dispatcher import Call, dispatch
from ..dispatch.thresholds import ALWAYS
from .gains import Family
from .inputs import Data, as_arrow, has_views, sample_of

Function = Callable[..., Any]


def arrow_call(
    name: str,
    inputs: Sequence[Any],
    family: Family,
    native: Function,
    original: Function,
    *,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] = {},
    sample: Function | None = sample_of,
    pyarrow_fails: Callable[[Any], bool] = has_views,
    rows: int | None = None,
) -> Call:
    """Describe a call that either `native(sample, *inputs)` or `original(*inputs)` answers.

    Args:
        name: The function's.
        inputs: Its arrays and tables.
        family: Judges what it gains.
        native: Its first argument is the original's result on samples. So bad arguments and types
            raise pyarrow's own errors before any work, and the result's names and types are known.
        original: The call in pyarrow.
        args: The further arguments that `family` judges by.
        kwargs: The keywords that it judges by.
        sample: Draws the sample of an input. None if `native` does so itself.
        pyarrow_fails: Whether an input must run natively however small it is.
        rows: The size of the work, if not that of the longest input.
    """
    name, in_pyarrow = f"compute.{name}", functools.partial(original, *inputs)
    if not all(isinstance(each, Data) for each in inputs):
        return Call(name, "pyarrow", 0, _decline_inputs, in_pyarrow, saving=0, check=in_pyarrow)

    def run() -> Any:
        return native(original(*map(sample, inputs)) if sample else None, *inputs)

    rows = max(map(len, inputs)) if rows is None else rows
    must_run = any(map(pyarrow_fails, inputs))
    saving = ALWAYS if must_run else family.saving(rows, *inputs, *args, **kwargs)
    return Call(name, "pyarrow", rows, run, in_pyarrow, saving)


def never(data: Any) -> bool:
    """The `pyarrow_fails` of a function that pyarrow can do for any input."""
    return False


def _decline_inputs() -> NoReturn:
    raise UnsupportedError("an input that is neither an array nor a table")


def replaces(
    theirs: Any, family: Family, pyarrow_fails: Callable[[Any], bool] = has_views
) -> Callable[[Function], Function]:
    """Give `native(sample, *inputs, **settings)` the signature of a function in pyarrow's registry.

    The settings are the fields of its options, if any were given. See `arrow_call` for the rest.
    """
    try:
        about = description_of(theirs)
    except MissingInternalError as lack:
        return functools.partial(_left_to_pyarrow, theirs, lack)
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

            return dispatch(
                arrow_call(
                    about["name"],
                    inputs,
                    family,
                    run,
                    original,
                    args=args[arity:],
                    kwargs=kwargs,
                    pyarrow_fails=pyarrow_fails,
                )
            )

        return call

    return decorate


def _left_to_pyarrow(theirs: Function, lack: MissingInternalError, native: Function) -> Function:
    def decline() -> NoReturn:
        raise lack.with_traceback(None)

    @functools.wraps(theirs)
    def call(*args: Any, **kwargs: Any) -> Any:
        original = functools.partial(theirs, *args, **kwargs)
        return dispatch(Call(f"compute.{theirs.__name__}", "pyarrow", 0, decline, original))

    return call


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
